"""A write as a diff of the fields that it changes, with the values of Secrets masked."""

import difflib
from typing import Any

import yaml

from trimtab.kube.codec import JSON
from trimtab.kube.merge_patch import merged
from trimtab.kube.redaction import redacted
from trimtab.plan.recorder import Step

_SERVER_FIELDS = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_WHOLE = 1_000_000
"""Lines of context. What does not change has been taken out by then."""


def diff_of(step: Step) -> str:
    """Call it while `redacting`: a Secret's value may have been copied into another object."""
    if step.after is None:
        return ""
    before, after = _differences(_shown(step.before or {}), _shown(step.after))
    if step.kind.is_secret:
        before, after = _masked(before, "before"), _masked(after, "after")
    lines = difflib.unified_diff(_lines(before), _lines(after), n=_WHOLE, lineterm="")
    return "\n".join(list(lines)[3:])


def _shown(body: JSON) -> JSON:
    return merged(body, {"metadata": dict.fromkeys(_SERVER_FIELDS)}) if body else {}


def _differences(before: Any, after: Any) -> tuple[Any, Any]:
    """Of a list, the items that change, each with whatever tells it from the others."""
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        items = [_item(*pair) for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        return [old for old, _ in items], [new for _, new in items]
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return before, after
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    pairs = {name: _differences(before.get(name), after.get(name)) for name in changed}
    return (
        {name: old for name, (old, _) in pairs.items() if name in before},
        {name: new for name, (_, new) in pairs.items() if name in after},
    )


def _item(before: Any, after: Any) -> tuple[Any, Any]:
    old, new = _differences(before, after)
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return old, new
    identity = {name: before[name] for name in ("name", "type") if name in before.keys() & after}
    return identity | old, identity | new


def _masked(secret: JSON, when: str) -> JSON:
    """Annotations too: kubectl keeps a copy of the whole Secret in one."""
    mask = f"*** ({when})"
    metadata = secret.get("metadata", {})
    if "annotations" in metadata:
        annotations = dict.fromkeys(metadata["annotations"], mask)
        secret = secret | {"metadata": metadata | {"annotations": annotations}}
    return secret | ({"data": dict.fromkeys(secret["data"], mask)} if "data" in secret else {})


def _lines(body: JSON) -> list[str]:
    text = yaml.dump(_without_secrets(body), Dumper=_Dumper, width=_WHOLE) if body else ""
    return text.splitlines()


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_secrets(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_without_secrets(each) for each in value]
    return redacted(value) if isinstance(value, str) else value
