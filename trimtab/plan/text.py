"""A plan for people to read: the diffs, then what needs attention, then one line."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import click

from trimtab.logs.escapes import printable
from trimtab.plan.report import Denial, Plan, Trouble

_COLOURS = {"+": "green", "-": "red"}


def lines_of(plan: Plan) -> Iterator[str]:
    for write in plan.writes:
        heading = f"{write.verb} {write.target} ({write.controller}, for {write.reconciling})"
        yield click.style(printable(heading), bold=True)
        for line in write.diff.splitlines():
            yield click.style(line, fg=_COLOURS[line[0]]) if line[0] in _COLOURS else line
        yield ""
    yield from _section(
        "Changes outside Kubernetes", (f"{each.reconciling}: {each.action}" for each in plan.calls)
    )
    for reason, alike in groupby(sorted(plan.warnings, key=_reason), _reason):
        yield from _section(f"Warning: {reason}", map(_described, alike))
    yield from _section(
        "CRDs",
        (": ".join(filter(None, (f"{g.crd} {g.problem}", ", ".join(g.fields)))) for g in plan.crds),
    )
    notes = (f"{e.crd}: {e.message}" for e in plan.crd_updates if e.outcome != "refused")
    yield from _section("CRD updates", notes)
    harms = (f"{each.crd}: {each.message}" for each in plan.refused_updates)
    yield from _section("CRD updates that install would refuse", harms, "red")
    refusals = (f"{each.reconciling}: {each.reason}" for each in plan.unserved)
    yield from _section("Would not be served", refusals, "red")
    yield from _section("Could not be planned", map(_described, plan.errors))
    yield from _section("Missing permissions", _denials(plan.missing_permissions))
    yield from _section("Skipped for lack of them", plan.skipped_controllers)
    deletions = (f"{w.target}, for {w.reconciling}" for w in plan.writes if w.verb == "delete")
    yield from _section("DELETIONS", deletions, "red")
    yield _verdict(plan)


def _section(title: str, entries: Iterable[str], colour: str | None = None) -> list[str]:
    lines = [f"  {printable(each)}" for each in entries]
    return [click.style(printable(title), fg=colour, bold=True), *lines, ""] if lines else []


def _reason(trouble: Trouble) -> str:
    return trouble.reason


def _described(trouble: Trouble) -> str:
    return f"{trouble.reconciling}: {trouble.message}"


def _denials(denials: Iterable[Denial]) -> Iterator[str]:
    for (verb, resource), alike in groupby(denials, lambda each: (each.verb, each.resource)):
        namespaces = [each.namespace for each in alike]
        yield f"{verb} {resource}" + ("" if "" in namespaces else f" in {', '.join(namespaces)}")


def _verdict(plan: Plan) -> str:
    changes = [f"{count:,} to {verb}" for verb, count in plan.summary.items() if plan.writes]
    changes += [f"{len(plan.calls):,} outside Kubernetes"] if plan.calls else []
    remarks = [
        _counted(len(plan.warnings), "warning"),
        _counted(len(plan.crds), "CRD problem"),
        f"{plan.paused:,} paused" if plan.paused else "",
        f"{len(plan.unserved):,} would NOT be served" if plan.unserved else "",
        "install would be REFUSED" if plan.refused_updates else "",
        "" if plan.is_complete else "the plan is INCOMPLETE",
    ]
    objects = _counted(plan.objects, "object") or "0 objects"
    return "; ".join([", ".join([objects, *(changes or ["no changes"])]), *filter(None, remarks)])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}" if count else ""
