"""The annotations of ours that wake a reconcile, whatever its predicates say."""

from trimtab.kube.codec import JSON

APPROVAL_ANNOTATION = "trimtab/approval"
"""Holds the signature that `authorize` makes. Do not copy it to a child."""
PAUSED_ANNOTATION = "trimtab/paused"
"""Shows on an object that it is paused. Up to 0.1.0, this annotation was the pause."""


def is_marked_paused(body: JSON) -> bool:
    return (body["metadata"].get("annotations") or {}).get(PAUSED_ANNOTATION) == "true"
