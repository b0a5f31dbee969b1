"""An object that cannot be converted fails every list and watch of it, so none is stored."""

from collections.abc import Iterator

from trimtab.admission.handlers import ALLOWED
from trimtab.errors import Fault, Invalid
from trimtab.kube.codec import JSON, clone, encode
from trimtab.kube.crd import version_schema
from trimtab.kube.fields import steps_of
from trimtab.kube.structural.nodes import RULES, node_at
from trimtab.spec.round_trip import faults_of_storing
from trimtab.spec.versions import KEPT, ConversionFailed, Versions, kept_in

SHOWN_FAULTS = 10


def judge_conversions(versions: Versions, request: JSON) -> JSON:
    new, old = request["object"], request.get("oldObject") or {}
    if faults := list(_faults_of_kept_fields(versions, new, old)):
        raise _invalid(faults)
    # What was stored before must stay possible to release, to report on and to delete.
    is_the_same = bool(old) and _content(new) == _content(old)
    try:
        _require_convertible(versions, new)
    except (Invalid, ConversionFailed):
        if not is_the_same or _is_convertible(versions, old):
            raise
    return ALLOWED


def _content(body: JSON) -> JSON:
    return body | {"metadata": None, "status": None}


def _is_convertible(versions: Versions, body: JSON) -> bool:
    try:
        _require_convertible(versions, body)
    except (Invalid, ConversionFailed):
        return False
    return True


def _require_convertible(versions: Versions, body: JSON) -> None:
    if faults := list(faults_of_storing(versions, clone(body))):
        raise _invalid(faults)


def _faults_of_kept_fields(versions: Versions, new: JSON, old: JSON) -> Iterator[Fault]:
    """Their annotation must not be a way to lose them, or around the checks of their version."""
    for model in versions.models:
        version = model.kind.version
        before, after = kept_in(old, version), kept_in(new, version)
        for path in before | after:
            node = node_at(version_schema(model), path)
            if node is None:
                continue
            was, now = (each.get(path, node.get("default")) for each in (before, after))
            if was == now:
                continue
            advice = f"leave the annotation {KEPT}{version} as it is, or write {version}"
            if after.get(path) is None:
                yield Fault(path, f"would be lost; {advice}")
            elif steps_of(path)[0] == "status" or _has_rules(version_schema(model), path):
                yield Fault(path, f"can be set only in {version}; {advice}")


def _has_rules(schema: JSON, path: str) -> bool:
    for step in steps_of(path):
        if RULES in schema:
            return True
        schema = schema["properties"][step]
    return RULES.encode() in encode(schema)


def _invalid(faults: list[Fault]) -> Invalid:
    return Invalid(list(dict.fromkeys(faults))[:SHOWN_FAULTS])
