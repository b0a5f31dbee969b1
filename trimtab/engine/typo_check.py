"""What a pass does about misspelt fields in its object's templates."""

from collections.abc import Iterator
from contextlib import contextmanager

from trimtab.engine import events
from trimtab.engine.backend import Backend
from trimtab.errors import Invalid
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.models import Resource
from trimtab.kube.typos import faults_of, overlooking, typos_in
from trimtab.spec.streams import OWNER_INDEX

WARN_AGAIN_SECONDS = 3600


@contextmanager
def typos_checked(backend: Backend, body: JSON) -> Iterator[None]:
    """Raises `Invalid` for an object that has yet to start.

    One that runs already must go on running, and stay possible to suspend and delete. So it gets
    a warning, and within the block its typos are left out of every model that is read.
    """
    kind, metadata = backend.spec.controller.primary, body["metadata"]
    typos = typos_in(backend.api, kind, body) if issubclass(kind, Resource) else []
    if typos and not metadata.get("deletionTimestamp"):
        refusal = Invalid(faults_of(typos), subject=f'{kind.kind.name} "{metadata["name"]}"')
        if not _has_started(backend, body):
            raise refusal
        _warn(backend, body, "; ".join(map(str, refusal.faults)))
    with overlooking(typos):
        yield


def _has_started(backend: Backend, body: JSON) -> bool:
    sources, namespace = backend.spec.controller.sources, Key.of(body).namespace
    owned = (each.type.kind for each in sources if each.relation == "owned")
    return bool(body.get("status")) or any(
        backend.lister.find(kind, namespace, OWNER_INDEX, body["metadata"]["uid"]) for kind in owned
    )


def _warn(backend: Backend, body: JSON, faults: str) -> None:
    throttle = events.Throttle(f"typos {body['metadata']['uid']}", WARN_AGAIN_SECONDS, faults)
    note = f"It runs without these fields: {faults}"
    events.emit_throttled(backend, throttle, body, "UnknownField", note, warning=True)
