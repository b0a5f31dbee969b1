"""When a cluster counts as idle."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.ray.building import running, stored
from tests.ray.manifests import C, annotated, ray_cluster, ray_job, ray_service
from tests.ray.test_pods import head
from tests.ray.test_validation import rejection
from trimtab import Invalid
from trimtab.controllers.ray import authorization, idleness
from trimtab.controllers.ray.idleness import ACTION, TIMEOUT, Activity, Tally

POLL = 60
IDLE, BUSY, SILENT = Activity(False, "0"), Activity(True), None
HEAD = running(head(ray_cluster()), "h", metadata={"uid": "first"})
QUEUED = {"labels": {"kueue.x-k8s.io/queue-name": "q"}}
ADMITTED = {"headGroupSpec": {"template": {"metadata": {"labels": {"kueue.x-k8s.io/podset": "h"}}}}}


def policy(timeout, action=None, **changes):
    manifest = annotated(ray_cluster(), {TIMEOUT: timeout, ACTION: action})
    return idleness.policy_of(stored(manifest, **changes))


def after(*answers, tally=None, pod=HEAD, every=POLL):
    tally = tally or Tally(asked_at=1e9)
    for each in answers:
        tally = idleness.tallied(tally, pod, each, tally.asked_at + every, POLL)
    return tally


def test_it_is_opt_in_and_suspends_by_default():
    assert policy(None) is None
    assert policy(" 1h30m\n") == (5400, "suspend")
    assert policy("90", "Delete", metadata=QUEUED) == (90, "delete")


@pytest.mark.parametrize(
    ("arguments", "changes", "words"),
    [
        *(([text], {}, "a duration") for text in ("", "0", "-5m", "1h30", "soon", "nan", "999w")),
        ([None, "Delete"], {}, "a duration"),
        (["1h", "Remove"], {}, "Suspend or Delete"),
        (["1h"], {"metadata": QUEUED}, "Kueue"),
        (["1h"], {"spec": ADMITTED}, "Kueue"),
        (["1h"], {"metadata": {"labels": {"ray.io/originated-from-crd": "RayJob"}}}, "an owner"),
        (["1h"], {"metadata": {"ownerReferences": [{"uid": "o", "controller": True}]}}, "an owner"),
    ],
)
def test_annotations_that_cannot_be_followed_are_refused(arguments, changes, words):
    with pytest.raises(Invalid, match=words):
        policy(*arguments, **changes)


@pytest.mark.parametrize("manifest", [ray_job(), ray_service()], ids=["job", "service"])
def test_a_job_or_a_service_cannot_have_the_annotation(manifest):
    assert "only for a RayCluster" in str(rejection(annotated(manifest, {TIMEOUT: "1h"})))


def test_g10_deleting_needs_a_checked_author_and_so_does_another_timeout():
    def asked(timeout, action):
        manifest = annotated(ray_cluster(), {TIMEOUT: timeout, ACTION: action})
        return authorization.asked_by(stored(manifest))

    assert asked("1h", "Suspend") is None
    assert asked("1h", " DELETE") not in (None, asked("1s", " DELETE"))


@pytest.mark.parametrize(
    ("answers", "polls"),
    [
        ([IDLE], 0),
        ([IDLE] * 4, 3),
        ([IDLE, IDLE, BUSY, IDLE], 0),
        ([IDLE, IDLE, Activity(False, "a job came and went")], 0),
        ([IDLE, IDLE, SILENT, IDLE, IDLE], 2),
        ([IDLE, IDLE, SILENT, SILENT, SILENT, IDLE], 0),
        ([SILENT] * 9, 0),
    ],
)
def test_only_the_time_between_two_idle_answers_counts(answers, polls):
    assert after(*answers).idle_seconds == polls * POLL


def test_the_count_starts_anew_with_another_head_or_after_trimtab_was_away():
    long = after(*[IDLE] * 9)
    resumed = running(HEAD, "h", metadata={"uid": "second"})
    restarted = running(HEAD, "h", status={"containerStatuses": [{"restartCount": 1}]})
    for change in ({"pod": resumed}, {"pod": restarted}, {"every": 3600}, {"every": -5}):
        assert after(IDLE, tally=long, **change).idle_seconds == 0


@seed(1)
@settings(max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([IDLE, IDLE, BUSY, SILENT]), st.integers(1, 300))))
def test_the_count_never_exceeds_the_answered_time_since_ray_was_busy(steps):
    tally, bound, previous = None, 0, BUSY
    for answer, seconds in steps:
        tally = after(answer, tally=tally, every=seconds)
        bound = 0 if answer == BUSY else bound + seconds * (answer == previous == IDLE)
        previous = answer
        assert tally.idle_seconds <= bound


@pytest.mark.parametrize(
    ("name", "state", "awaited"),
    [(C, "", True), (C, "Waiting", True), (C, "Complete", False), ("other", "Running", False)],
)
def test_a_job_that_has_chosen_the_cluster_keeps_it(name, state, awaited):
    manifest = ray_job(clusterSelector={"ray.io/cluster": name})
    job = stored(manifest, status={"jobDeploymentStatus": state})
    assert idleness.is_awaited(stored(ray_cluster()), [job]) == awaited
