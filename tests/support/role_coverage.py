"""A fleet kills its roles, and a killed process saves no coverage. `make coverage` loads this."""

from trimtab.sandbox.processes import stop_all
from trimtab.testing import Fleet


def pytest_configure():
    kill = Fleet.__exit__

    def stop_first(fleet, *exception):
        stop_all(fleet.roles.processes, grace=30)
        kill(fleet, *exception)

    Fleet.__exit__ = stop_first
