"""Status and explanations for people. No text of a user's can move the cursor or add a row."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from tabulate import tabulate

from trimtab.inspection.connections import Layer
from trimtab.inspection.explain import Account, Explanation
from trimtab.inspection.failures import Trouble
from trimtab.inspection.status import ControllerStatus, Status
from trimtab.inspection.units import duration, megabytes
from trimtab.kube.codec import JSON
from trimtab.logs.escapes import printable
from trimtab.store.history import Pass

NAMED_OBJECTS = 3
LONGEST_MESSAGE = 160


def show_status(status: Status) -> str:
    verdict = _lines(f"! {each}" for each in status.problems)
    if not verdict:
        verdict = "The fleet is working" + (
            ", but some objects are not." if status.troubles else "."
        )
    sections = [
        verdict,
        _table(["LAYER", "ADDRESS", "STATE"], _layers(status)),
        _table(
            ["ROLE", "NAME", "VERSION", "AGE", "CONTROLLERS"],
            (
                (p.role, p.name, p.version, _age(p.started_at), ",".join(p.controllers))
                for p in status.processes
            ),
        ),
        _table(
            ["CONTROLLER", "LEADER", "QUEUED", "OLDEST", "RUNNING", "FAILING"],
            [*map(_controller_row, status.controllers), *_fleet_row(status)],
        ),
        _table(["CONTROLLER", "LEASE", "HOLDER"], _leases(status)),
        _table(["CONTROLLER", "STREAM", "STATE", "OBJECTS", "BEHIND", "SILENT"], _streams(status)),
        _table(
            ["PAUSED", "NAMESPACE", "SINCE"],
            ((f"{p.resource}/{p.name}", p.namespace, p.since) for p in status.paused_objects),
        ),
        *map(_trouble, status.troubles),
    ]
    return "\n\n".join(filter(None, sections))


def _layers(status: Status) -> Iterator[Sequence[object]]:
    def state(layer: Layer) -> str:
        return "ok" if layer.ok else "BROKEN"

    used, limit = status.redis_memory_bytes, status.redis_memory_limit_bytes
    memory = f", {megabytes(used)}" + (f" of {megabytes(limit)}" if limit else "") if used else ""
    yield "API server", status.api_server.address, state(status.api_server)
    yield "Redis", status.redis.address, state(status.redis) + memory
    for each in status.webhooks:
        yield "webhook", each.address, f"ok, {each.detail}" if each.ok else each.detail


def _controller_row(each: ControllerStatus) -> Sequence[object]:
    name = f"{each.name} (paused)" if each.paused else each.name
    oldest = duration(each.longest_wait_seconds if each.queued else None)
    return name, each.leader, each.queued, oldest, f"{each.running}/{each.limit}", each.failing


def _fleet_row(status: Status) -> Iterator[Sequence[object]]:
    if status.controllers:
        queued = f"{sum(each.queued for each in status.controllers)}, {status.delayed} delayed"
        failing = sum(each.failing for each in status.controllers)
        yield "(fleet)", "", queued, "", f"{status.running}/{status.limit or '-'}", failing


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


def _trouble(trouble: Trouble) -> str:
    count, lasting = len(trouble.objects), trouble.seconds
    how = ("stuck" if trouble.stuck else "failing") + (
        f" for {duration(lasting)}" if lasting else ""
    )
    more = f" and {count - NAMED_OBJECTS} more" if count > NAMED_OBJECTS else ""
    heading = f"{trouble.controller}: {count} {how}: {trouble.reason}"
    named = ", ".join(trouble.objects[:NAMED_OBJECTS]) + more
    details = filter(None, [_shortened(trouble.message), named])
    return _lines([heading, *(f"  {each}" for each in details)])


def show_explanation(explanation: Explanation) -> str:
    where = f" in {explanation.namespace}" if explanation.namespace else ""
    heading = [f"{explanation.kind} {explanation.name}{where}"]
    heading += [f"Owned by {explanation.owner}"] if explanation.owner else []
    heading += ["It is paused."] if explanation.paused and not explanation.controllers else []
    heading += (f"! {each}" for each in explanation.problems)
    return "\n\n".join([_lines(heading), *map(_account, explanation.controllers)])


def _account(account: Account) -> str:
    summary = [f"{account.controller}: {account.state}: {account.why}."]
    summary += [f"It is stuck: {account.stuck}"] if account.stuck else []
    summary += [f"It says: {account.note}."] if account.note else []
    rows = (
        (_age(each.at), each.result, duration(each.seconds), each.worker, each.id, each.cause)
        for each in account.reconciles
    )
    header, *lines = _table(["AGE", "RESULT", "TOOK", "WORKER", "ID", "CAUSE"], rows).split("\n")
    passes = (
        text
        for line, each in zip(lines, account.reconciles, strict=True)
        for text in (line, *_details(each))
    )
    return _lines([*summary, *(["", header] if lines else []), *passes])


def _details(each: Pass) -> Iterator[str]:
    yield from (f"  {_write(write)}" for write in each.writes)
    if unlisted := each.write_count - len(each.writes):
        yield f"  {unlisted} more writes" if each.writes else f"  {unlisted} writes, sealed"
    if each.error or each.reason:
        named = each.error.startswith(each.reason)
        yield "  error: " + ": ".join(filter(None, ["" if named else each.reason, each.error]))


def _write(write: JSON) -> str:
    fields = f": {', '.join(write['fields'])}" if write.get("fields") else ""
    failed = f" (failed: {write['failed']})" if "failed" in write else ""
    return f"{write['verb']} {write['kind']} {write['object'].removeprefix('/')}{fields}{failed}"


def _age(since: datetime) -> str:
    return duration(max((datetime.now(UTC) - since).total_seconds(), 0))


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_MESSAGE else text[: LONGEST_MESSAGE - 3] + "..."


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [["-" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    return tabulate(cells, header, "plain", disable_numparse=True) if cells else ""


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))
