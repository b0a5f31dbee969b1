"""Writes that all three reconciles make, with the Events that users know."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

from trimtab import (
    AlreadyExists,
    ApiError,
    Conflict,
    Context,
    Object,
    Resource,
    Service,
    Unapproved,
    View,
)
from trimtab.controllers.ray.authorization import is_exposed
from trimtab.controllers.ray.networking import selected_cluster
from trimtab.controllers.ray.ownership import taken

Verb = Literal["Create", "Update", "Delete"]
ViewT = TypeVar("ViewT", bound=View)

WARN_AGAIN_SECONDS = 60


class Writes:
    def __init__(self, owner: Resource, ctx: Context) -> None:
        self._owner = owner
        self._ctx = ctx
        self.failed = ""
        """What could not be done, such as `CreateWorkerPod`."""

    @contextmanager
    def reported(self, verb: Verb, what: str, names: Sequence[str]) -> Iterator[None]:
        """One Event for the block. `names` is read at its end, so the block may fill it."""
        try:
            with self._ctx.warn_on_error(self._owner, f"FailedTo{verb}{what}", unless=Conflict):
                yield
        except Conflict:
            raise
        except ApiError:
            self.failed = f"{verb}{what}"
            raise
        if names:
            self._ctx.event(self._owner, f"{verb}d{what}", f"{verb}d {', '.join(names)}")

    def create(self, child: Object, what: str = "") -> None:
        self._ctx.confirm_wanted()
        with self.reported("Create", what or child.kind.name, [child.name]):
            self._ctx.create(child)

    def own(self, wanted: ViewT) -> ViewT | None:
        """The owner's child of that name. Raises `AlreadyExists` if someone else has the name."""
        live = self._ctx.get(type(wanted), wanted.name)
        if live is None or live.owner_uid == self._owner.uid:
            return live
        if live.is_leftover_of(self._owner):
            raise Conflict(f"the former {live.kind.name} {live.name} has yet to be collected")
        self.warn_throttled(f"FailedToCreate{live.kind.name}", taken(live, self._owner))
        raise AlreadyExists(taken(live, self._owner), 409)

    def ensure(self, child: View, *, privileged: bool = False) -> None:
        """Once it exists, it is the user's to edit. A `privileged` one needs a checked author."""
        if self.own(child) is None:
            if privileged or (isinstance(child, Service) and is_exposed(child.spec)):
                self._ctx.author(self._owner)
            self.create(child)

    def delete(self, children: Sequence[Object], what: str) -> None:
        remaining = [child for child in children if not child.terminating]
        with self.reported("Delete", what, [child.name for child in remaining]):
            self._ctx.parallel(self._ctx.delete, remaining)

    def point(self, wanted: Service, cluster: Resource) -> bool:
        """Create a stable Service, or move it to this cluster, if we may. Its address stays."""
        try:
            live = self.own(wanted)
            if live and selected_cluster(live) == selected_cluster(wanted):
                return True
            for asking in (self._owner, cluster) if is_exposed(wanted.spec) else ():
                self._ctx.author(asking)
        except AlreadyExists:
            return False
        except Unapproved as refusal:
            self.warn_throttled(refusal.reason, str(refusal))
            return False
        if live is None:
            self.create(wanted)
            return True
        spec = {name: value for name, value in wanted.spec.items() if name != "clusterIP"}
        spec["selector"] = {
            **dict.fromkeys(live.spec.get("selector", {})),
            **wanted.spec["selector"],
        }
        with self.reported("Update", "Service", [live.name]):
            self._ctx.patch(live, {"spec": spec})
        return True

    def warn_throttled(self, reason: str, note: str) -> None:
        """For a failure that every poll would report again."""
        self._ctx.event(self._owner, reason, note, warning=True, once_per=WARN_AGAIN_SECONDS)
