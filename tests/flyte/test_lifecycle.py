"""From reports to statuses, with no cluster."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from tests.flyte import manifests
from trimtab.controllers.flyte import Phase, Report, TaskAction, lifecycle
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


def attempt(status=None):
    action = TaskAction.from_json(manifests.action(TASK) | {"status": status or {}})
    return Attempt(action, SETTINGS, max(action.status.attempts, 1))


def decide(current, report):
    return lifecycle.decide(current, "pod", State.of(current.action.status), report, NOW)


@given(st.lists(LIVE | FAILURES, max_size=30))
def test_any_run_of_reports_keeps_its_budgets_and_never_repeats_an_event(reports):
    current, sent = attempt(), []
    for report in reports:
        status, news, _ = decide(current, report)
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
    assert decide(stored, report) == (stored.action.status, None, "")


def test_a_task_that_finished_in_time_wins_however_late_we_look():
    def judged(report):
        return lifecycle.within_timeout(
            attempt(), State(running_since=NOW), report, NOW + timedelta(hours=1)
        )

    early = Report(Phase.SUCCESS, finished_at=NOW + timedelta(seconds=29))
    assert judged(early) == early
    assert judged(replace(early, finished_at=NOW + timedelta(seconds=31))).timed_out
    assert judged(Report(Phase.RUNNING)).timed_out


def test_a_huge_message_keeps_both_ends_and_fits_a_condition():
    message = Report.failure("Code", f"start{'🔥' * 100_000}end").message
    assert (message[:5], message[-3:], len(message.encode()) <= 32768) == ("start", "end", True)
