"""Whether we installed a CRD. Pure.

Our label survives `kubectl apply` of another CRD over ours, so it matters who wrote the schema.
"""

from collections.abc import Sequence
from contextlib import suppress

from trimtab.install.labels import MANAGED_BY, MANAGER
from trimtab.kube.codec import JSON, decode

INSTALLED_BY = "trimtab/installed-by"
"""An annotation that says what the label says, in case someone changes that."""
CHART = "trimtab/chart"
"""The annotation of a CRD from one of our charts, since Helm overwrites the label."""

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_GENERATED_FROM_GO = "controller-gen.kubebuilder.io/version"
# Replacing ours with another CRD leaves neither label nor annotation.
_EDITORS = ("kubectl-patch", "kubectl-edit", "kubectl-replace")


def is_ours(crd: JSON) -> bool:
    is_annotated = _annotations(crd).get(INSTALLED_BY) == MANAGER or _is_from_chart(crd)
    if not (_is_labelled(crd) or is_annotated or _last_applied_ours(crd)):
        return False
    writers = [each for each in _entries(crd) if _owns(each, "spec", "versions")]
    if authors := [e for e in writers if e["manager"] not in _EDITORS or _wrote_ours(e, crd)]:
        return all(_wrote_ours(each, crd) for each in authors)
    # The versions are one field, so an edit hides who wrote them before.
    return not (_others_entries(crd) or _others_annotations(crd))


def claim(crd: JSON) -> JSON:
    """A merge patch of the metadata. It removes what an earlier owner left to mislead `is_ours`."""
    annotations = {INSTALLED_BY: MANAGER} | dict.fromkeys(_others_annotations(crd))
    patch: JSON = {"labels": {MANAGED_BY: MANAGER}, "annotations": annotations}
    if stale := _others_entries(crd):
        patch["managedFields"] = [each for each in _entries(crd) if each not in stale]
    return patch


def _wrote_ours(entry: JSON, crd: JSON) -> bool:
    """We did, or it applied the output of `trimtab manifests`."""
    return (
        entry["manager"] == MANAGER
        or (_owns(entry, "metadata", "labels", MANAGED_BY) and _is_labelled(crd))
        or (_owns(entry, "metadata", "annotations", _LAST_APPLIED) and _last_applied_ours(crd))
        or (_owns(entry, "metadata", "annotations", CHART) and _is_from_chart(crd))
    )


def _is_from_chart(crd: JSON) -> bool:
    """An operator's chart that took it over writes as `helm` too, and leaves our annotation."""
    return CHART in _annotations(crd) and _GENERATED_FROM_GO not in _annotations(crd)


def _others_entries(crd: JSON) -> list[JSON]:
    """Only whoever writes a whole CRD writes its group."""
    return [e for e in _entries(crd) if _owns(e, "spec", "group") and not _wrote_ours(e, crd)]


def _others_annotations(crd: JSON) -> list[str]:
    signs = [_GENERATED_FROM_GO, *([] if _last_applied_ours(crd) else [_LAST_APPLIED])]
    return [each for each in signs if each in _annotations(crd)]


def _last_applied_ours(crd: JSON) -> bool:
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        return _is_labelled(decode(_annotations(crd)[_LAST_APPLIED].encode()))
    return False


def _is_labelled(crd: JSON) -> bool:
    return (crd["metadata"].get("labels") or {}).get(MANAGED_BY) == MANAGER


def _annotations(crd: JSON) -> JSON:
    return crd["metadata"].get("annotations") or {}


def _entries(crd: JSON) -> Sequence[JSON]:
    return crd["metadata"].get("managedFields") or []


def _owns(entry: JSON, *path: str) -> bool:
    fields = entry.get("fieldsV1", {})
    for step in path[:-1]:
        fields = fields.get(f"f:{step}", {})
    return f"f:{path[-1]}" in fields
