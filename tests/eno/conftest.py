from contextlib import ExitStack, closing

import pytest

from tests.eno import manifests
from tests.eno.driver import Eno
from tests.eno.stage import IMPATIENT, IN_PLACE, Fleets, running_plane
from trimtab.testing import Cluster


@pytest.fixture(scope="module")
def crds():
    """A module overrides this to run under someone else's CRDs."""
    return []


@pytest.fixture(scope="module")
def executor():
    return IN_PLACE


@pytest.fixture(scope="module")
def plane(crds, tmp_path_factory):
    with running_plane(tmp_path_factory.mktemp("logs")) as plane:
        for each in crds:
            Cluster(plane.api, "").create(each)
        yield plane


@pytest.fixture(scope="module")
def fleets(plane, executor, tmp_path_factory):
    with closing(Fleets(plane, tmp_path_factory, IMPATIENT | executor)) as fleets:
        yield fleets


@pytest.fixture
def eno_with(plane, fleets):
    """A new namespace, under a fleet with these settings."""
    with ExitStack() as made:

        def eno_with(**settings):
            fleet = fleets.with_settings(**settings)
            eno = Eno(Cluster.in_new_namespace(plane.api), fleet, fleets.proxy)
            made.callback(lambda: print(*eno.fleet.log("worker").splitlines()[-15:], sep="\n"))
            made.callback(eno.clean_up)
            return eno

        yield eno_with


@pytest.fixture
def eno(eno_with):
    return eno_with()


@pytest.fixture
def sample():
    return manifests.our_sample
