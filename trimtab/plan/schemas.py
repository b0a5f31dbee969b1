"""The fields that an installed CRD would drop from our writes, without a word. Pure."""

from collections.abc import Iterable

from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.kube.structural.crds import root_of, served_versions, versions_of
from trimtab.kube.structural.narrowing import narrowings
from trimtab.kube.structural.validation import DROPPED, violations
from trimtab.plan.report import Gap


def gaps_in(installed: JSON | None, ours: JSON, kind: Kind, written: Iterable[JSON]) -> list[Gap]:
    """We may write any field of the status that we define. `written` adds the plan's own."""
    theirs, wanted = _version(installed, kind), _version(ours, kind)
    if not theirs:
        problem = f"does not serve {kind.version}" if installed else "is not installed"
        return [Gap(crd=kind.resource, problem=problem)]
    gaps = []
    if _has_status(wanted) and not _has_status(theirs):
        gaps.append(Gap(crd=kind.resource, problem="has no status subresource"))
    schema = root_of(theirs)
    narrowed = narrowings(root_of(wanted), schema)
    lacking = {e.field for e in narrowed if e.how == "dropped" and _is_in_status(e.field)}
    for change in written:
        lacking |= {each.field for each in violations(change, schema) if each.problem == DROPPED}
    if lacking:
        problem = "would drop fields that we write"
        gaps.append(Gap(crd=kind.resource, problem=problem, fields=sorted(lacking)))
    return gaps


def _version(crd: JSON | None, kind: Kind) -> JSON:
    return versions_of(crd)[kind.version] if crd and kind.version in served_versions(crd) else {}


def _is_in_status(field: str) -> bool:
    return field.partition(".")[0] == "status"


def _has_status(version: JSON) -> bool:
    return "status" in version.get("subresources", {})
