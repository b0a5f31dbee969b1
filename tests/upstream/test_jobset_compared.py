"""Each sample goes through the same steps under JobSet's operator and under Trimtab."""

from pathlib import Path

import pytest

from tests.jobset import manifests
from tests.upstream.differences import ABSENT, Deliberate, assert_alike, undocumented
from tests.upstream.jobset_operator import JobSetOperator, await_admission, jobset_plane
from tests.upstream.jobset_stories import NEED_ALPHA_GATES, STORIES, WATCHED, describe
from tests.upstream.stories import lasting_namespace, record, told
from trimtab import ApiError
from trimtab.testing import Fleet

pytestmark = pytest.mark.timeout(1200)

DELIBERATE = [
    Deliberate(
        "adds no empty `metadata`, `resources` or `status`",
        r".*\.JobSet/[^.]*\.spec\..*\.(metadata|resources|status)",
        lambda theirs, ours: (theirs, ours) == ({}, ABSENT),
    ),
    Deliberate(
        "is not left `Suspended` or `StartupPolicyInProgress`",
        r"(failed once|.* completed)\.JobSet/.*\[StartupPolicyInProgress\]\.status",
        lambda theirs, ours: ours == "False",
    ),
    Deliberate(
        "is not left `Suspended` or `StartupPolicyInProgress`",
        r"(failed once|.* completed)\.JobSet/.*\[StartupPolicyCompleted\]\.status",
        lambda theirs, ours: ours == "True",
    ),
    Deliberate(
        "no `JobCreationFailed` Event for a Job that it has just made",
        r".*\.Events\.Warning JobCreationFailed",
        lambda theirs, ours: ours == ABSENT and theirs.endswith("already exists"),
    ),
]


def play_all(plane):
    await_admission(plane)
    records = record(plane.api, STORIES, WATCHED, describe)
    return records | {"refusals": {sample: refusal(plane, sample) for sample in NEED_ALPHA_GATES}}


def refusal(plane, sample):
    try:
        lasting_namespace(plane.api).create(manifests.upstream(sample))
    except ApiError as error:
        return str(error)


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("theirs")
    with jobset_plane(folder) as plane, JobSetOperator(plane, folder) as operator:
        operator.start().await_working()
        operator.register_webhooks()
        return play_all(plane)


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ours")
    with jobset_plane(folder) as plane, Fleet(plane, folder, controllers=["jobset"]) as fleet:
        fleet.install()
        fleet.start("watch", "worker", "webhook")
        fleet.await_serving()
        return play_all(plane)


@pytest.mark.slow
@manifests.needs_upstream
@pytest.mark.parametrize("story", STORIES)
def test_children_status_and_events_are_alike(theirs, ours, story):
    assert_alike(told(theirs, story), told(ours, story), DELIBERATE)


@pytest.mark.slow
@manifests.needs_upstream
@pytest.mark.parametrize(("sample", "gate"), NEED_ALPHA_GATES.items())
def test_both_refuse_a_sample_that_needs_an_alpha_gate(theirs, ours, sample, gate):
    assert gate in theirs["refusals"][sample]
    assert gate in ours["refusals"][sample]


def test_each_deliberate_difference_is_documented():
    assert undocumented(DELIBERATE, Path(__file__).parents[2] / "docs" / "jobset.md") == []
