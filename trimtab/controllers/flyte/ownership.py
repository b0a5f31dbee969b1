"""Whose a child is, with or without an owner reference. Pure."""

from collections.abc import Iterator, Mapping

from trimtab import Key, View
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.models import TaskAction

OWNER = "trimtab/task-action"
"""`NAME/UID`, in place of a reference under `disable-inject-owner-references`."""
_IDENTITY = ("project", "domain", "run", "action", "attempt")


def mark_of(action: TaskAction) -> str:
    return f"{action.name}/{action.uid}"


def identity(labels: Mapping[str, str]) -> str:
    """Of the attempt that a child, or a pod that an operator made for it, says it belongs to."""
    return "/".join(labels.get(name, "") for name in _IDENTITY)


def belongs_to(child: View, attempt: Attempt) -> bool:
    """For an object that has the name of the attempt's child."""
    action = attempt.action
    if child.owner_uid:
        return child.owner_uid == action.uid
    if OWNER in child.annotations:
        return child.annotations[OWNER] == mark_of(action)
    # Flyte's executor leaves only labels. Its age tells the child of an earlier namesake apart.
    return (
        attempt.settings.plugins.k8s.disable_inject_owner_references
        and identity(child.labels) == identity(attempt.labels)
        and child.created_at >= action.created_at
    )


def action_of(child: View) -> Iterator[Key]:
    """Whom to wake. A wrong guess costs one pass."""
    if child.labels.get(keys.MANAGED) != "true":
        return
    references = child.metadata.get("ownerReferences") or []
    for each in references:
        if each["kind"] == TaskAction.kind.name:
            yield Key(child.namespace, each["name"])
    marked = child.annotations.get(OWNER, "").partition("/")[0]
    if not references and (name := marked or child.name.rpartition("-")[0]):
        yield Key(child.namespace, name)
