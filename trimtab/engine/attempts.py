"""How often in a row a key's passes have failed, for `ctx.attempt` and a controller's backoff."""

from typing import NamedTuple

from trimtab.kube.codec import JSON
from trimtab.kube.objects import Object
from trimtab.spec.spec_changes import spec_version


class Attempts(NamedTuple):
    failed: int = 0
    task: str = ""
    """A digest of `task_of`. With another task, the count starts again."""

    def next_number(self, task: str) -> int:
        return self.failed + 1 if task == self.task else 1


def task_of(kind: type[Object], body: JSON | None) -> object:
    """What a pass is asked to bring about. A sweep has no body."""
    if body is None:
        return None
    metadata = body["metadata"]
    return [metadata["uid"], metadata.get("deletionTimestamp"), spec_version(kind, body)]
