"""The one key that admits: observe every wrapper, decide, commit to the ledger, then write."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from trimtab import ApiError, Conflict, Context, Key, Node, NotFound, Pod, Requeue
from trimtab.controllers.codeflare.children import REFUSALS
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.ledger import ADMISSIONS, open_ledger
from trimtab.controllers.codeflare.models import AppWrapper, Status
from trimtab.controllers.codeflare.pods import ties_of
from trimtab.controllers.codeflare.queueing import status as statuses
from trimtab.controllers.codeflare.queueing.decision import Decision, Outcome, decide
from trimtab.controllers.codeflare.queueing.orders import Order, Orders, still_owed
from trimtab.controllers.codeflare.queueing.snapshot import Observation
from trimtab.controllers.codeflare.quota.models import QuotaSubtree
from trimtab.controllers.codeflare.settings import CodeFlareSettings, Queueing
from trimtab.controllers.codeflare.times import TICK

EVICTION_TRIES = 10
MAX_STATUS_WRITES = 500
"""Statuses of waiting wrappers that one pass writes. The next pass goes on."""

Change = tuple[AppWrapper, Status]


@wrappers.index(AppWrapper)
def wrappers_by_need(wrapper: AppWrapper) -> Iterable[str]:
    return ["admission"] if wrapper.waiting else []


@wrappers.sweep(every=60)
def admit(ctx: Context) -> Requeue | None:
    if not ctx.find(wrappers_by_need, "admission"):
        ctx.explain({})
        return None
    settings, now = ctx.settings(CodeFlareSettings), ctx.now.timestamp()
    ledger = open_ledger(ADMISSIONS, ctx)
    stored = ledger.read(Orders).entries
    everyone = ctx.list(AppWrapper, settings.selector, live=True)
    by_key, by_uid = {w.key: w for w in everyone}, {w.uid: w for w in everyone}
    orders = still_owed(stored, by_uid)
    observation = Observation.take(everyone, orders, ctx, now)

    decision = decide(observation.snapshot, settings.mcad)

    if decision.admitted:
        orders += (Order.to("evict", by_key[victim.key]) for victim in decision.victims)
        orders += (Order.to("admit", by_key[waiter.key]) for waiter in decision.admitted)
        ledger.commit(Orders(entries=orders))
    ctx.explain(dict(statuses.explanations(decision)))
    evicted = [by_uid[order.uid] for order in orders if order.action == "evict"]
    admitted = [by_uid[order.uid] for order in orders if order.action == "admit"]
    ctx.parallel(partial(_evict, ctx), evicted)
    changes = islice(
        _status_changes(observation, decision, by_key, settings.mcad), MAX_STATUS_WRITES
    )
    ctx.parallel(
        partial(_write_or_warn, observation, ctx), [*_admissions(admitted, observation), *changes]
    )
    return _next_look(decision, settings.mcad, now)


def _evict(ctx: Context, wrapper: AppWrapper) -> None:
    """A whole pass is slow enough that steady edits would put the eviction off for ever."""
    order = Order.to("evict", wrapper)
    for tries_left in reversed(range(EVICTION_TRIES)):
        try:
            ctx.set_status(wrapper, statuses.evicted_status(wrapper, ctx.now.timestamp()))
            return
        except NotFound:
            return
        except Conflict:
            live = ctx.get(AppWrapper, wrapper.name, namespace=wrapper.namespace, live=True)
            if not (tries_left and live and live.uid == wrapper.uid and order.is_owed_to(live)):
                raise
            wrapper = live


def _admissions(admitted: Sequence[AppWrapper], observation: Observation) -> Iterator[Change]:
    """Their times keep their order, from which the quota trees are filled again."""
    for turn, wrapper in enumerate(admitted):
        at = observation.snapshot.now + turn * TICK
        yield wrapper, statuses.admitted_status(wrapper, observation.rank_of(wrapper), at)


def _status_changes(
    observation: Observation, decision: Decision, by_key: dict[Key, AppWrapper], policy: Queueing
) -> Iterator[Change]:
    now = observation.snapshot.now
    for key, problem in observation.malformed.items():
        yield by_key[key], statuses.malformed_status(by_key[key], problem, now)
    for result in decision.results:
        if result.outcome is not Outcome.ADMITTED:
            wrapper = by_key[result.waiter.key]
            status = statuses.waiting_status(wrapper, result, policy, now)
            if status.to_json() != wrapper.status.to_json() or observation.missing_labels(wrapper):
                yield wrapper, status


def _write_or_warn(observation: Observation, ctx: Context, change: Change) -> None:
    """A wrapper that some policy keeps us from writing must not set back the whole queue."""
    wrapper, status = change
    try:
        with suppress(NotFound):
            if labels := observation.missing_labels(wrapper):
                ctx.patch(wrapper, {"metadata": {"labels": labels}})
            ctx.set_status(wrapper, status)
    except ApiError as error:
        if error.status not in REFUSALS:
            raise
        ctx.event(wrapper, "NotQueued", str(error), warning=True)


def _next_look(decision: Decision, policy: Queueing, now: float) -> Requeue:
    timers = [each.until - now for each in decision.results if each.until]
    return Requeue(after=min([*timers, max(policy.backoff_time, 1)]))


@wrappers.watch(AppWrapper)
def wrapper_changed(wrapper: AppWrapper) -> Iterator[Key]:
    if not wrapper.ended:
        yield wrappers.key_of(admit)


@wrappers.watch(
    Pod, changes=lambda pod: [pod.node_name, pod.phase, pod.spec.get("containers"), [*ties_of(pod)]]
)
def pod_changed(pod: Pod) -> Iterator[Key]:
    if pod.node_name:
        yield wrappers.key_of(admit)


@wrappers.watch(Node, changes=lambda node: [node.spec, node.status.get("allocatable")])
def node_changed(node: Node) -> Iterator[Key]:
    yield wrappers.key_of(admit)


@wrappers.watch(QuotaSubtree)
def quota_changed(subtree: QuotaSubtree) -> Iterator[Key]:
    yield wrappers.key_of(admit)
