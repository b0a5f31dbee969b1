"""From reports to statuses, with no cluster."""

import base64
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from tests.flyte import manifests
from tests.flyte.test_pod_manifest import container
from trimtab import parse_quantity
from trimtab.controllers.flyte import Phase, Report, TaskAction, lifecycle, timeouts
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.state import State

NOW = datetime(2026, 1, 1, tzinfo=UTC)
TASK = manifests.template(metadata={"timeout": "30s", **manifests.retries(2)})
SETTINGS = FlyteSettings()
LIVE = st.builds(
    Report,
    st.sampled_from([Phase.QUEUED, Phase.INITIALIZING, Phase.RUNNING]),
    st.sampled_from(["", "why"]),
)
FAILURES = st.builds(
    Report.failure, st.just("Code"), st.just("no"), kind=st.sampled_from(["USER", "SYSTEM"])
)


def attempt(status=None, task=TASK):
    born = {"creationTimestamp": NOW.isoformat()}
    action = TaskAction.from_json(manifests.action(task, metadata=born) | {"status": status or {}})
    return Attempt(action, SETTINGS, max(action.status.attempts, 1))


def decide(current, report):
    return lifecycle.decide(current, "pod", State.of(current.action.status), report, NOW)


@given(st.lists(LIVE | FAILURES, max_size=30))
def test_any_run_of_reports_keeps_its_budgets_and_never_repeats_an_event(reports):
    current, sent = attempt(), []
    for report in reports:
        status, news, *_ = decide(current, report)
        if news:
            sent.append((status.attempts, news.phase, status.plugin_phase_version))
        current = attempt(status.to_json())
        assert status.attempts <= 3
        assert status.system_failures <= 3 or current.action.ending
        if current.action.ending:
            break
    assert len(sent) == len(set(sent))


@given(LIVE)
def test_a_report_that_repeats_changes_nothing(report):
    stored = attempt(decide(attempt(), report).status.to_json())
    assert decide(stored, report) == lifecycle.Decision(stored.action.status)


def test_a_task_that_finished_in_time_wins_however_late_we_look():
    def judged(report):
        return timeouts.within_timeout(
            attempt(), State(running_since=NOW), report, NOW + timedelta(hours=1)
        )

    early = Report(Phase.SUCCESS, finished_at=NOW + timedelta(seconds=29))
    assert judged(early) == early
    assert judged(replace(early, finished_at=NOW + timedelta(seconds=31))).timed_out
    assert judged(Report(Phase.RUNNING)).timed_out


def later(seconds):
    return NOW + timedelta(seconds=seconds)


def test_only_waiting_counts_towards_the_queued_timeout_and_each_attempt_has_its_own():
    task = manifests.template(
        metadata={"timeouts": {"queued_timeout": "10s"}, **manifests.retries(1)}
    )

    def judged(current, phase, seconds):
        state = State.of(current.action.status)
        return timeouts.within_timeout(current, state, Report(phase), later(seconds))

    first = attempt(task=task)
    assert not judged(first, Phase.WAITING_FOR_RESOURCES, 9).timed_out
    assert not judged(first, Phase.INITIALIZING, 11).timed_out
    overdue = judged(first, Phase.WAITING_FOR_RESOURCES, 11)
    assert overdue.timed_out
    second = attempt(
        lifecycle.decide(first, "pod", State(), overdue, later(11)).status.to_json(), task
    )
    assert [judged(second, Phase.QUEUED, each).timed_out for each in (20, 21)] == [False, True]


def test_retries_back_off_up_to_the_cap_and_never_past_the_deadline():
    def delays(backoff, **metadata):
        task = manifests.template(metadata={"retries": {"backoff": backoff}, **metadata})
        moments = (timeouts.retry_at(attempt({"attempts": n}, task), NOW) for n in (1, 2, 3, 9999))
        return [(each - NOW).total_seconds() for each in moments]

    assert delays({"base": "2s", "factor": 3, "cap": "30s"}) == [2, 6, 18, 30]
    assert delays({"base": "2s", "factor": "NaN"}) == [2, 2, 2, 2]
    assert delays({"base": "2s", "factor": 1e300}, timeouts={"deadline": "9s"}) == [2, 9, 9, 9]
    assert delays({}) == [0, 0, 0, 0]


def test_memory_grows_only_after_an_oom_kill_and_only_up_to_its_limit():
    k8s, current = {"oom-memory-factor": 2, "oom-memory-limit": "3Gi"}, attempt()

    def memory_after(code, kind="USER", k8s=k8s):
        nonlocal current
        current = attempt(decide(current, Report.failure(code, "", kind=kind)).status.to_json())
        resources = container(TASK, k8s=k8s, status=current.action.status.to_json())["resources"]
        assert resources["requests"] == resources["limits"]
        return parse_quantity(resources["limits"]["memory"]) / 2**30

    assert memory_after("Interrupted", "SYSTEM") == 1
    assert memory_after("OOMKilled") == 2
    assert memory_after("Interrupted", "SYSTEM") == 2
    assert memory_after("OOMKilled") == 3
    assert memory_after("Interrupted", "SYSTEM", k8s={}) == 1
    assert memory_after("Interrupted", "SYSTEM", k8s | {"oom-memory-limit": "1Mi"}) == 1


@given(st.booleans(), st.sampled_from([{}, {"seen": []}]))
def test_state_opens_as_it_was_stored_and_only_a_childs_is_offered_to_go(is_child, memory):
    state = State(memory=memory, relaunches=1, runs_as_child=is_child)
    status = state.stored_in(attempt().action.status)
    assert State.of(status) == state
    stored = base64.b64decode(status.plugin_state)
    assert stored.startswith(b"{") != is_child
    assert (b"\x05\xff\x82\x01\x01\x00{" in stored) == bool(is_child and memory)


def test_a_huge_message_keeps_both_ends_and_fits_a_condition():
    message = Report.failure("Code", f"start{'🔥' * 100_000}end").message
    assert (message[:5], message[-3:], len(message.encode()) <= 32768) == ("start", "end", True)
