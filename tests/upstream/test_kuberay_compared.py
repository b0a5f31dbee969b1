"""Each story under KubeRay's operator and under Trimtab, with the same children and status."""

from functools import cache, partial
from pathlib import Path

import pytest

from tests.ray import manifests
from tests.ray.driver import World
from tests.ray.fake import Heads
from tests.ray.fleets import ray_fleet
from tests.upstream.differences import assert_alike, undocumented
from tests.upstream.kuberay import POLLS, kuberay, ray_plane
from tests.upstream.ray_setups import DELIBERATE, SETUPS
from tests.upstream.ray_snapshots import WATCHED, describe
from tests.upstream.stories import record, told

pytestmark = pytest.mark.timeout(1800)


def play_all(setup, plane, heads):
    def in_world(story):
        return lambda cluster: story(World(None, cluster, heads))

    stories = {name: in_world(story) for name, story in setup.stories.items()}
    return record(plane.api, stories, {*WATCHED, *setup.children}, describe)


def under_kuberay(setup, folder):
    heads = Heads()
    with ray_plane(folder, setup) as plane, kuberay(plane, folder, heads, setup) as operator:
        operator.start().await_working()
        return play_all(setup, plane, heads)


def under_trimtab(setup, folder):
    with (
        ray_plane(folder, setup) as plane,
        ray_fleet(plane, folder, settings=POLLS | setup.settings) as fleet,
    ):
        return play_all(setup, plane, fleet.proxy.pods)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Upstream's records and ours. A setup is played once, when a test first needs it."""

    @cache
    def both(name):
        folder = partial(tmp_path_factory.mktemp, name)
        return under_kuberay(SETUPS[name], folder()), under_trimtab(SETUPS[name], folder())

    return both


@pytest.mark.slow
@manifests.needs_upstream
@pytest.mark.parametrize(
    ("setup", "story"), [(name, story) for name, each in SETUPS.items() for story in each.stories]
)
def test_children_status_and_events_are_alike(played, setup, story):
    theirs, ours = played(setup)
    assert_alike(told(theirs, story), told(ours, story), DELIBERATE)


def test_each_deliberate_difference_is_documented():
    assert undocumented(DELIBERATE, Path(__file__).parents[2] / "docs" / "ray.md") == []
