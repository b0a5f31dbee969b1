import pytest

from tests.codeflare import manifests
from tests.codeflare.scenarios.everything import *  # noqa: F403
from trimtab.install import install

pytestmark = [pytest.mark.slow, manifests.needs_upstream]


@pytest.fixture(scope="module")
def crds():
    return manifests.upstream_crds()


@pytest.fixture
def samples():
    return manifests.upstream


def test_install_keeps_the_crds(site):
    lines = list(install(site.api, site.fleet.setup, crds_only=True))
    assert [line.endswith("kept: someone else installed it") for line in lines] == [True] * 3
