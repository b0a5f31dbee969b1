"""The TaskAction reconcile: step the plugin, decide, tell Flyte, save."""

from contextlib import suppress

from trimtab import ApiError, Conflict, Context, Requeue
from trimtab.controllers.flyte import keys, lifecycle, metrics, timeouts
from trimtab.controllers.flyte.authorization import may_report, require_checked
from trimtab.controllers.flyte.cache import Cache
from trimtab.controllers.flyte.controller import actions
from trimtab.controllers.flyte.errors import (
    UNSUPPORTED,
    BadTask,
    PluginError,
    Unreachable,
    Unsupported,
)
from trimtab.controllers.flyte.events import announce
from trimtab.controllers.flyte.lifecycle import Decision
from trimtab.controllers.flyte.locations import ERROR
from trimtab.controllers.flyte.models import TaskAction, TaskActionStatus
from trimtab.controllers.flyte.plugins.base import Plugin
from trimtab.controllers.flyte.plugins.child import ChildPlugin
from trimtab.controllers.flyte.plugins.registry import Registry
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.secrets.delivery import withdraw_secrets
from trimtab.controllers.flyte.signals import await_signal
from trimtab.controllers.flyte.state import Leftover, State
from trimtab.controllers.flyte.status import ended, final_labels
from trimtab.controllers.flyte.task import Task


@actions.reconcile
def reconcile(action: TaskAction, ctx: Context) -> Requeue | None:
    if action.ending:
        _label_ended(action, final_labels(action, action.ending, ctx.now), ctx)
    elif action.is_condition:
        status, seconds_left = await_signal(action, ctx.now)
        _save(action, status, ctx)
        return Requeue(after=seconds_left) if seconds_left else None
    elif empty := action.spec.empty_fields:
        problem = f"required spec fields are empty: [{' '.join(empty)}]"
        _save(action, ended(action.status, "Failed", "InvalidSpec", problem, ctx.now), ctx)
        ctx.event(action, "FailedValidation", problem, warning=True)
        return None
    else:
        require_checked(action, ctx)

    task, plugin = Task.of(action, ctx), ctx.client(Registry).plugin_for(action)
    try:
        if task.state.leftover:
            return _remove_leftover(task.state.leftover, task, plugin)
        return None if action.ending else _advance(task, plugin)
    except Unreachable as error:
        return _wait_for_service(error, task)


@actions.finalize(keys.FINALIZER, when=lambda action, _: action.is_runnable and not action.ending)
def abort(action: TaskAction, ctx: Context) -> Requeue | None:
    task, plugin = Task.of(action, ctx), ctx.client(Registry).plugin_for(action)
    is_checked = may_report(action, ctx)
    if not (is_checked or task.memory or task.state.leftover):
        return None
    try:
        if task.state.leftover:
            plugin.abort(_task_of(task.state.leftover, task))
        plugin.abort(task)
        withdraw_secrets(task, ctx)
        if is_checked:
            Cache(task).release()
    except BadTask as error:
        ctx.event(action, "FinalizationSkipped", str(error), warning=True)
    except (Unreachable, PluginError) as error:
        return _wait_for_service(error, task)
    if is_checked and not announce(task, action.status, Report(Phase.ABORTED, "aborted")):
        return _later(task)
    return None


def _advance(task: Task, plugin: Plugin) -> Requeue:
    ctx, resting_until = task.ctx, task.state.resting_until
    if resting_until and ctx.now < resting_until:
        return Requeue(after=(resting_until - ctx.now).total_seconds())
    task.state = task.state.but(runs_as_child=isinstance(plugin, ChildPlugin))
    try:
        report = _step(task, plugin)
    except PluginError as error:
        decision = lifecycle.after_plugin_error(task, plugin.id, task.state, str(error), ctx.now)
        return _apply(decision, task)
    decision = lifecycle.decide(task, plugin.id, task.state, report, ctx.now)
    return _apply(decision, task, report.look_again_in)


def _step(task: Task, plugin: Plugin) -> Report:
    try:
        if overdue := timeouts.after_resting(task, task.state):
            return overdue
        cache = Cache(task)
        if answer := cache.in_place_of_running():
            return timeouts.within_timeout(task, task.state, answer, task.ctx.now)
        report = plugin.step(task)
        return cache.after_running(timeouts.within_timeout(task, task.state, report, task.ctx.now))
    except BadTask as error:
        if isinstance(error, Unsupported):
            task.ctx.event(task.action, UNSUPPORTED, str(error), warning=True)
        return Report.failure(error.code, str(error), retryable=False)
    except ApiError as error:
        if isinstance(error, Conflict) or error.outcome_unknown or error.status in (401, 429):
            raise  # No fault of the task's, so the engine retries it uncounted.
        raise PluginError(str(error)) from None


def _apply(decision: Decision, task: Task, look_again_in: float | None = None) -> Requeue:
    if decision.warning:
        task.ctx.event(task.action, "FailedPluginHandle", decision.warning, warning=True)
    if decision.news and not announce(task, decision.status, decision.news, decision.retried):
        return _later(task)
    _save(task.action, decision.status, task.ctx)
    time_left = None
    with suppress(BadTask):
        state, phase = State.of(decision.status), decision.status.plugin_phase
        time_left = timeouts.time_left(task, state, phase, task.ctx.now)
    return _later(task, look_again_in, time_left)


def _remove_leftover(leftover: Leftover, task: Task, plugin: Plugin) -> Requeue | None:
    """A relaunch takes over the name and the folder of the child before it, and so must wait."""
    relaunching = leftover.attempt == task.number and not task.action.ending
    try:
        is_gone = plugin.abort(_task_of(leftover, task))
        if relaunching and not is_gone:
            return _later(task)
        if relaunching:
            task.store.remove(task.output_folder / ERROR)
    except (PluginError, BadTask) as error:
        task.ctx.event(task.action, "FailedPluginHandle", str(error), warning=True)
    _save(task.action, task.state.but(leftover=None).stored_in(task.action.status), task.ctx)
    return None


def _task_of(leftover: Leftover, task: Task) -> Task:
    state = State(memory=leftover.memory)
    return Task(task.action, task.settings, leftover.attempt, task.ctx, state)


def _wait_for_service(error: Exception, task: Task) -> Requeue:
    task.ctx.log.warning("waiting for a service", error=str(error))
    task.ctx.event(task.action, "FailedPluginHandle", str(error), warning=True)
    return _later(task)


def _later(task: Task, *sooner: float | None) -> Requeue:
    waits = (seconds for seconds in sooner if seconds is not None and seconds > 0)
    return Requeue(after=min([task.settings.executor.requeue_duration, *waits]))


def _save(action: TaskAction, status: TaskActionStatus, ctx: Context) -> None:
    if status != action.status:
        with metrics.API_DURATION.timing(ctx, op="status_update"):
            saved = ctx.set_status(action, status)
        metrics.SIZE.record(ctx, len(saved.model_dump_json()))


def _label_ended(action: TaskAction, labels: dict[str, str], ctx: Context) -> None:
    if not labels.items() <= action.labels.items():
        withdraw_secrets(Task.of(action, ctx), ctx)
        with metrics.API_DURATION.timing(ctx, op="update"):
            ctx.patch(action, {"metadata": {"labels": labels}})
