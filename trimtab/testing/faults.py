"""`check_faults`: run a test again for each thing that can go wrong in it."""

import inspect
import textwrap
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial, wraps
from typing import Any, NamedTuple, get_args, overload

from structlog.testing import capture_logs

from trimtab.errors import ConfigError
from trimtab.kube.client import Api
from trimtab.testing import quiescence
from trimtab.testing.cluster import Cluster
from trimtab.testing.fault_runs import (
    AtWrite,
    Differs,
    Expected,
    FaultKind,
    FaultRun,
    Hurried,
    Repeating,
    Replay,
)
from trimtab.testing.state_diff import ExpectedState, Unrepeatable
from trimtab.testing.workqueue import NeverQuiet

MOST_CLEAN_RUNS = 4
SHOWN_LINES = 6

Test = Callable[..., None]


@overload
def check_faults(test: Test, /, *, ignore: Sequence[str] = (), only: str = "") -> Test: ...
@overload
def check_faults(*, ignore: Sequence[str] = (), only: str = "") -> Callable[[Test], Test]: ...
def check_faults(
    test: Test | None = None, /, *, ignore: Sequence[str] = (), only: str = ""
) -> Test | Callable[[Test], Test]:
    """Decorate a test that takes `cluster`, makes a `Harness` on it, and calls `settle()`.

    The test is replayed with one fault at a time, and fails if a replay ends differently, never
    goes quiet, or breaks one of the test's own assertions.

    Args:
        ignore: Fields that may differ, such as `status.history` or `Job.metadata.labels.*`, and
            whole objects, such as `ConfigMap/ledger`.
        only: Try just the faults whose names begin with these words.
    """
    if test is None:
        return lambda test: check_faults(test, ignore=ignore, only=only)
    if "cluster" not in inspect.signature(test).parameters:
        raise ConfigError(f"check_faults: {test.__name__} must take the fixture `cluster`")

    @wraps(test)
    def checked(*arguments: Any, **fixtures: Any) -> None:
        __tracebackhide__ = True
        call = inspect.signature(test).bind(*arguments, **fixtures)

        def play(cluster: Cluster) -> None:
            __tracebackhide__ = True
            call.arguments["cluster"] = cluster
            test(*call.args, **call.kwargs)

        patterns = [ignore] if isinstance(ignore, str) else ignore
        _Check(call.arguments["cluster"].api, play, patterns).run(only)

    return checked


class _Fault(NamedTuple):
    name: str
    replay: Callable[..., Replay]
    """Takes what is expected of each step."""


class _Check:
    def __init__(self, api: Api, test: Callable[[Cluster], None], ignore: Sequence[str]) -> None:
        self._api = api
        self._test = test
        self._ignore = ignore
        self._clean: list[FaultRun] = []
        self._expected_states: list[ExpectedState] = []

    def run(self, only: str) -> None:
        __tracebackhide__ = True
        began = time.monotonic()
        self._learn()
        self._learn()
        faults = [
            each for each in self._faults() if f"{each.name} ".startswith(f"{only} ".lstrip())
        ]
        if not faults:
            names = "\n".join(each.name for each in self._faults())
            raise ConfigError(f"check_faults: only={only!r} begins none of these:\n{names}")
        findings, untried, causes = [], [], []
        for fault in faults:
            replay, error = self._judge(fault)
            if error:
                findings.append(f"{fault.name}\n{_account(replay, error)}")
                causes.append(error)
            elif not replay.struck:
                untried.append(fault.name)
        tried = len(faults) - len(untried)
        print(f"check_faults: {tried} faults tried in {time.monotonic() - began:.0f} s")
        print(*(f"  could not be tried: {name}" for name in untried), sep="\n")
        if findings:
            report = "\n\n".join([f"{len(findings)} of {tried} faults did harm:", *findings])
            raise AssertionError(report) from (causes[0] if only else None)

    def _learn(self) -> None:
        __tracebackhide__ = True
        fault_run = FaultRun(self._api, self._ignore, is_first=not self._clean)
        try:
            fault_run.play(self._test)
        except Exception as error:
            if self._clean:
                error.add_note(
                    "This was a second run with no fault. check_faults runs the test many times "
                    "with the same fixtures: reset, in the test, whatever it keeps outside."
                )
            raise
        fault_run.steps.pop()
        if not fault_run.steps:
            raise ConfigError(
                "check_faults: in the test itself, make a Harness on `cluster` and call settle()"
            )
        self._clean.append(fault_run)
        if len(fault_run.steps) != len(self._clean[0].steps):
            raise AssertionError("two runs with no fault call settle() a different number of times")
        self._expected_states = []
        for steps in zip(*(each.steps for each in self._clean), strict=True):
            try:
                self._expected_states.append(ExpectedState(*(each.state for each in steps)))
            except Unrepeatable as error:
                problem = f"two runs with no fault differ at {steps[0].where}: {error}"
                raise AssertionError(problem) from None

    def _faults(self) -> Iterator[_Fault]:
        # Not the first run, which may have waited for its CRDs.
        clean = self._clean[1]

        def replay(kind: type[Replay], expected: Sequence[Expected], **fields: object) -> Replay:
            made = kind(self._api, self._ignore, expected)
            vars(made).update(fields)
            return made

        for number, (spot, write) in enumerate(clean.writes.items(), 1):
            for fault in get_args(FaultKind):
                if fault != "missed events after" or quiescence.runs_pods(write.kind):
                    name = f"{fault} write {number} ({write}, at {clean.steps[spot.step].where})"
                    yield _Fault(name, partial(replay, AtWrite, fault=fault, spot=spot))
        yield _Fault("repeated reconciles", partial(replay, Repeating))
        for index, step in enumerate(clean.steps[:-1]):
            if step.changes and clean.steps[index + 1].changes:
                name = f"missed events of step {index + 1} (before {step.where})"
                yield _Fault(name, partial(replay, Hurried, step=index, clean=clean))

    def _judge(self, fault: _Fault) -> tuple[Replay, Exception | None]:
        """Harm is believed only if it is done again, with more time and one more clean run."""
        replay, error = self._try(fault, slack=1)
        if error is None:
            return replay, None
        if len(self._clean) < MOST_CLEAN_RUNS:
            with capture_logs():
                self._learn()
        if isinstance(replay, Hurried):
            control, failed = self._try(fault, slack=1, is_control=True)
            if failed or not control.struck:
                replay.struck = ""
                return replay, None
        return self._try(fault, slack=3)

    def _try(self, fault: _Fault, slack: int, **fields: object) -> tuple[Replay, Exception | None]:
        steps = zip(*(each.steps for each in self._clean), strict=True)
        seconds = (min(each.seconds for each in step) for step in steps)
        expected = [
            Expected(expected_state, slack * 1.5 * usual)
            for expected_state, usual in zip(self._expected_states, seconds, strict=True)
        ]
        replay = fault.replay(expected, **fields)
        try:
            with capture_logs():
                replay.play(self._test)
        except Exception as error:
            return replay, error
        except BaseException as error:
            error.add_note(f"The fault was: {fault.name}")
            raise
        return replay, None


def _account(replay: Replay, error: Exception) -> str:
    where = next((step.where for step in reversed(replay.steps) if step.where), "the start")
    lines = str(error).splitlines()
    if isinstance(error, Differs):
        verdict = f"ends differently at {where}"
    elif isinstance(error, NeverQuiet):
        verdict = f"never goes quiet at {where}"
    else:
        verdict = f"fails the test at or after {where}"
        lines = "".join(traceback.format_exception_only(error)).splitlines()
    if len(lines) > SHOWN_LINES:
        lines[SHOWN_LINES:] = [f"and {len(lines) - SHOWN_LINES} more lines"]
    return f"  {verdict}:\n" + textwrap.indent("\n".join(lines), "    ")
