"""RayServices that upgrade through a Gateway, from end to end."""

import pytest

from tests.ray.fleets import ray_fleet
from tests.ray.gateways import gateway_crds
from tests.upstream.ray_service_stories import IN_FLIGHT, STORIES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fleet(control_plane, tmp_path_factory):
    with ray_fleet(control_plane, tmp_path_factory.mktemp("fleet"), gateway_crds()) as fleet:
        yield fleet


@pytest.mark.parametrize("story", STORIES)
def test_a_story_that_is_compared_with_kuberay_holds_without_it(run, story):
    assert list(STORIES[story](run))


@pytest.mark.parametrize("begin", IN_FLIGHT)
def test_what_is_in_flight_ends(run, begin):
    begin(run)()
