"""A fleet kills its roles, and a killed process saves no coverage, so they are stopped first."""

from coverage import Coverage

from trimtab.sandbox.processes import stop_all
from trimtab.testing import Fleet

_kill = Fleet.__exit__


def pytest_configure():
    if Coverage.current():
        Fleet.__exit__ = _stop_and_kill


def _stop_and_kill(fleet, *exception):
    stop_all(fleet.roles.processes, grace=30)
    _kill(fleet, *exception)
