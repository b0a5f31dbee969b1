"""The fleet for people: one screen by default, and everything under `-o wide`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from trimtab.inspection.connections import Layer
from trimtab.inspection.failures import Trouble
from trimtab.inspection.limits import constraint, label
from trimtab.inspection.status import ControllerStatus, Status
from trimtab.inspection.text import LOOP_ADVICE, first_few, lines, shortened, table
from trimtab.inspection.units import age, counted, duration, megabytes

MOST_PROBLEMS = 8
MOST_TROUBLES = 4
MOST_LIMITS = 3
MOST_ROWS = 14
"""For controllers and limits together."""
_QUEUE_COLUMNS = ("QUEUED", "OLDEST", "RUNNING", "WAITING", "FAILING")


def show_status(status: Status) -> str:
    """What is wrong comes first, since `--watch` cuts off what does not fit a terminal."""
    limits = list(_longest_lines(status))
    sections = [
        _verdict(status, _first_problems(status)),
        *map(_trouble, status.troubles[:MOST_TROUBLES]),
        _other_troubles(status.troubles[MOST_TROUBLES:]),
        lines([*_overview(status), *limits]),
        _busiest(status, MOST_ROWS - len(limits)),
    ]
    return "\n\n".join(filter(None, sections))


def show_wide_status(status: Status) -> str:
    sections = [
        _verdict(status, status.problems),
        *map(_trouble, status.troubles),
        table(["LAYER", "ADDRESS", "STATE"], _layers(status)),
        table(
            ["ROLE", "NAME", "VERSION", "AGE", "CONTROLLERS"],
            (
                (p.role, p.name, p.version, age(p.started_at), ",".join(p.controllers))
                for p in status.processes
            ),
        ),
        table(
            ["CONTROLLER", "LEADER", *_QUEUE_COLUMNS],
            [
                *((_name(each), each.leader, *_queue(each)) for each in status.controllers),
                *([("(fleet)", "", *_fleet_queue(status))] if status.controllers else []),
            ],
        ),
        table(["LIMIT", "KEY", "QPS", "IN USE", "HELD OFF", "WAITING", "FIRST"], _limits(status)),
        table(["CONTROLLER", "LEASE", "HOLDER"], _leases(status)),
        table(["CONTROLLER", "STREAM", "STATE", "OBJECTS", "BEHIND", "SILENT"], _streams(status)),
        table(
            ["PAUSED", "NAMESPACE", "SINCE"],
            ((f"{p.resource}/{p.name}", p.namespace, p.since) for p in status.paused_objects),
        ),
    ]
    return "\n\n".join(filter(None, sections))


def _verdict(status: Status, problems: Sequence[str]) -> str:
    if problems:
        return lines(f"! {each}" for each in problems)
    return "The fleet is working" + (", but some objects are not." if status.troubles else ".")


def _first_problems(status: Status) -> list[str]:
    """A problem that several controllers share is said once."""
    names = {each.name for each in status.controllers}
    names.update(name for each in status.processes for name in each.controllers)
    sharing: dict[str, list[str]] = defaultdict(list)
    for problem in status.problems:
        name, _, rest = problem.partition(": ")
        sharing[rest if name in names else problem] += [name] if name in names else []
    merged = [f"{first_few(who)}: {what}" if who else what for what, who in sharing.items()]
    if others := merged[MOST_PROBLEMS:]:
        return [*merged[:MOST_PROBLEMS], f"-o wide shows {counted(len(others), 'more problem')}."]
    return merged


def _trouble(trouble: Trouble) -> str:
    lasting = f" for {duration(trouble.seconds)}" if trouble.seconds else ""
    how = "looping" if trouble.looping else "stuck" if trouble.stuck else "failing"
    heading = f"{trouble.controller}: {len(trouble.objects)} {how}{lasting}: {trouble.reason}"
    details = [
        # The end of a loop's message is the field.
        trouble.message if trouble.looping else shortened(trouble.message),
        trouble.location and f"at {trouble.location}",
        first_few(trouble.objects),
        LOOP_ADVICE if trouble.looping else "",
    ]
    return lines([heading, *(f"  {each}" for each in details if each)])


def _other_troubles(troubles: Sequence[Trouble]) -> str:
    if not troubles:
        return ""
    objects = counted(sum(len(each.objects) for each in troubles), "object")
    where = first_few(sorted({each.controller for each in troubles}))
    return lines([f"-o wide shows {counted(len(troubles), 'more cause')}: {objects} of {where}."])


def _overview(status: Status) -> Iterator[str]:
    layers = [f"API server {_state(status.api_server)}", f"Redis {_redis_state(status)}"]
    if status.webhooks:
        layers.append("webhook " + ("ok" if all(e.ok for e in status.webhooks) else "BROKEN"))
    yield "Layers:  " + "; ".join(layers)
    if roles := Counter(each.role for each in status.processes):
        versions = first_few(sorted({each.version for each in status.processes}))
        counts = ", ".join(f"{count} {role}" for role, count in roles.items())
        yield f"Roles:   {counts}; version {versions}"
    if paused := status.paused_objects:
        where = ((each, f" -n {each.namespace}" if each.namespace else "") for each in paused)
        yield "Paused:  " + first_few([f"{each.resource}/{each.name}{n}" for each, n in where])


def _longest_lines(status: Status) -> Iterator[str]:
    shown = status.outside_limits[:MOST_LIMITS]
    for each in shown:
        yield f"Limit:   {label(each)}: {each.waiting} waiting; {constraint(each)}"
    if more := status.outside_limit_count - len(shown):
        yield f"Limit:   and {more} more"


def _limits(status: Status) -> Iterator[Sequence[object]]:
    for each in status.outside_limits:
        qps = f"{each.qps:g}, burst {each.burst}" if each.qps else None
        in_use = f"{each.in_use}/{each.concurrency or '-'}"
        first = ", ".join(f"{waiter.controller} {waiter.object}" for waiter in each.first)
        held_off = duration(each.held_for or None)
        yield each.name, each.key or None, qps, in_use, held_off, each.waiting, first or None
    if more := status.outside_limit_count - len(status.outside_limits):
        yield (f"({more} more)",)


def _busiest(status: Status, most: int) -> str:
    def urgency(each: ControllerStatus) -> tuple[int, ...]:
        return each.failing + each.looping, each.paused, each.queued + _waiting(each), each.running

    if not status.controllers:
        return ""
    ranked = sorted(status.controllers, key=urgency, reverse=True)
    shown = sorted(ranked[:most], key=lambda each: each.name)
    rows = [*((_name(each), *_queue(each)) for each in shown), ("(fleet)", *_fleet_queue(status))]
    hidden = len(ranked) - len(shown)
    more = f"{counted(hidden, 'quieter controller')}, and " if hidden else ""
    hint = f"-o wide adds {more}each process, Lease and stream."
    return f"{table(['CONTROLLER', *_QUEUE_COLUMNS], rows)}\n\n{hint}"


def _state(layer: Layer) -> str:
    return "ok" if layer.ok else "BROKEN"


def _redis_state(status: Status) -> str:
    used, limit = status.redis_memory_bytes, status.redis_memory_limit_bytes
    memory = f", {megabytes(used)}" + (f" of {megabytes(limit)}" if limit else "") if used else ""
    return _state(status.redis) + memory


def _layers(status: Status) -> Iterator[Sequence[object]]:
    yield "API server", status.api_server.address, _state(status.api_server)
    yield "Redis", status.redis.address, _redis_state(status)
    for each in status.webhooks:
        yield "webhook", each.address, f"ok, {each.detail}" if each.ok else each.detail


def _name(each: ControllerStatus) -> str:
    return f"{each.name} (paused)" if each.paused else each.name


def _waiting(each: ControllerStatus) -> int:
    return sum(each.waiting.values())


def _queue(each: ControllerStatus) -> Sequence[object]:
    oldest = duration(each.longest_wait_seconds if each.queued else None)
    return each.queued, oldest, f"{each.running}/{each.limit}", _waiting(each), each.failing


def _fleet_queue(status: Status) -> Sequence[object]:
    queued = f"{sum(each.queued for each in status.controllers)}, {status.delayed} delayed"
    failing = sum(each.failing for each in status.controllers)
    waiting = sum(map(_waiting, status.controllers))
    return queued, "", f"{status.running}/{status.limit or '-'}", waiting, failing


def _leases(status: Status) -> Iterator[Sequence[object]]:
    for controller in status.controllers:
        for lease, holder in controller.lease.holders.items() if controller.lease else ():
            yield controller.name, lease, holder


def _streams(status: Status) -> Iterator[Sequence[object]]:
    for controller in status.controllers:
        for each in controller.streams:
            scope = [
                each.namespace and f"-n {each.namespace}",
                each.selector and f"-l {each.selector}",
            ]
            stream = " ".join(filter(None, [each.resource, *scope]))
            lag = each.events_behind, duration(each.silent_seconds)
            yield controller.name, stream, each.state, each.objects, *lag
