"""Each story under KubeRay's operator and under Trimtab, with the same children and status."""

from pathlib import Path

import pytest

from tests.ray import manifests
from tests.ray.driver import World
from tests.ray.fake import Heads
from tests.ray.fleets import ray_fleet
from tests.upstream.differences import assert_alike, undocumented
from tests.upstream.kuberay import POLLS, kuberay, ray_plane
from tests.upstream.ray_differences import DELIBERATE
from tests.upstream.ray_snapshots import WATCHED, describe
from tests.upstream.ray_stories import STORIES
from tests.upstream.stories import record, told

pytestmark = pytest.mark.timeout(1200)


def play_all(plane, heads):
    def in_world(story):
        return lambda cluster: story(World(None, cluster, heads))

    stories = {name: in_world(story) for name, story in STORIES.items()}
    return record(plane.api, stories, WATCHED, describe)


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder, heads = tmp_path_factory.mktemp("theirs"), Heads()
    with ray_plane(folder) as plane, kuberay(plane, folder, heads) as operator:
        operator.start().await_working()
        return play_all(plane, heads)


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ours")
    with ray_plane(folder) as plane, ray_fleet(plane, folder, settings=POLLS) as fleet:
        return play_all(plane, fleet.proxy.pods)


@pytest.mark.slow
@manifests.needs_upstream
@pytest.mark.parametrize("story", STORIES)
def test_children_status_and_events_are_alike(theirs, ours, story):
    assert_alike(told(theirs, story), told(ours, story), DELIBERATE)


def test_each_deliberate_difference_is_documented():
    assert undocumented(DELIBERATE, Path(__file__).parents[2] / "docs" / "ray.md") == []
