import pytest

from tests.engine.passes import Passes, install_gadgets


@pytest.fixture(scope="module")
def gadgets(control_plane):
    install_gadgets(control_plane.api)


@pytest.fixture
def passes(cluster):
    return Passes(cluster)
