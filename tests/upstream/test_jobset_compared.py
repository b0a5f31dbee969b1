"""Each sample goes through the same steps under JobSet's operator and under Trimtab."""

from pathlib import Path

import pytest

from tests.jobset import manifests
from tests.upstream.differences import ABSENT, Deliberate, assert_alike, undocumented
from tests.upstream.jobset_gate_stories import STORIES as GATE_STORIES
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
    Deliberate(
        "gets its `ttlSecondsAfterFinished` only once",
        r"started\.Job/[^.]*\.spec\.ttlSecondsAfterFinished",
        lambda theirs, ours: ours == ABSENT,
    ),
    Deliberate(
        "the condition `trimtab/JobsSucceeded`",
        r".*\.JobSet/[^.]*\.status\.conditions\[trimtab/JobsSucceeded\]",
        lambda theirs, ours: theirs == ABSENT,
    ),
]


def play_samples(plane):
    await_admission(plane)
    records = record(plane.api, STORIES, WATCHED, describe)
    return records | {"refusals": {sample: refusal(plane, sample) for sample in NEED_ALPHA_GATES}}


def play_gates(plane):
    await_admission(plane)
    return record(plane.api, GATE_STORIES, WATCHED, describe)


def refusal(plane, sample):
    try:
        lasting_namespace(plane.api).create(manifests.upstream(sample))
    except ApiError as error:
        return str(error)


def under_the_operator(folder, play, gates):
    with jobset_plane(folder) as plane, JobSetOperator(plane, folder, gates) as operator:
        operator.start().await_working()
        operator.register_webhooks()
        return play(plane)


def under_trimtab(folder, play, gates):
    config = {"controllers": {"jobset": {"feature_gates": gates}}}
    with (
        jobset_plane(folder) as plane,
        Fleet(plane, folder, controllers=["jobset"], config=config) as fleet,
    ):
        fleet.install()
        fleet.start("watch", "worker", "webhook")
        fleet.await_serving()
        return play(plane)


def under_both(folders, play, gates):
    return [run(folders.mktemp("run"), play, gates) for run in (under_the_operator, under_trimtab)]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return under_both(tmp_path_factory, play_samples, {})


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    return under_both(tmp_path_factory, play_gates, manifests.ALL_GATES)


@pytest.mark.slow
@manifests.needs_upstream
@pytest.mark.parametrize("story", STORIES)
def test_children_status_and_events_are_alike(samples, story):
    assert_alike(*(told(records, story) for records in samples), DELIBERATE)


@pytest.mark.slow
@manifests.needs_upstream
@pytest.mark.parametrize("story", GATE_STORIES)
def test_they_are_alike_with_the_gates_on(gated, story):
    assert_alike(*(told(records, story) for records in gated), DELIBERATE)


@pytest.mark.slow
@manifests.needs_upstream
@pytest.mark.parametrize(("sample", "gate"), NEED_ALPHA_GATES.items())
def test_both_refuse_a_sample_that_needs_an_alpha_gate(samples, sample, gate):
    assert all(gate in records["refusals"][sample] for records in samples)


def test_each_deliberate_difference_is_documented():
    assert undocumented(DELIBERATE, Path(__file__).parents[2] / "docs" / "jobset.md") == []
