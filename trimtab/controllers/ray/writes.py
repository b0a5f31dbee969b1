"""Writes that all three reconciles make, with the Events that users know."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from trimtab import ApiError, Conflict, Context, Resource, Service, View, same_meaning
from trimtab.controllers.ray.kinds import PodGroup
from trimtab.controllers.ray.networking import selected_cluster

Verb = Literal["Create", "Update", "Delete"]
Child = Resource | View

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
            yield
        except Conflict:
            raise
        except ApiError as error:
            self.failed = f"{verb}{what}"
            self._ctx.event(self._owner, f"FailedTo{verb}{what}", str(error), warning=True)
            raise
        if names:
            self._ctx.event(self._owner, f"{verb}d{what}", f"{verb}d {', '.join(names)}")

    def create(self, child: Child, what: str = "") -> None:
        self._ctx.confirm_wanted()
        with self.reported("Create", what or child.kind.name, [child.name]):
            self._ctx.create(child)

    def ensure(self, child: Child) -> None:
        """Once it exists, it is the user's to edit."""
        live = self._ctx.get(type(child), child.name)
        if live is None:
            self.create(child)
        elif live.is_leftover_of(self._owner):
            raise Conflict(f"the former {child.kind.name} {child.name} has yet to be collected")

    def delete(self, children: Sequence[Child], what: str) -> None:
        remaining = [child for child in children if not child.terminating]
        with self.reported("Delete", what, [child.name for child in remaining]):
            self._ctx.parallel(self._ctx.delete, remaining)

    def point(self, wanted: Service) -> None:
        """Create a stable Service, or move it to another cluster. Its address stays."""
        live = self._ctx.get(Service, wanted.name)
        if live is None:
            self.create(wanted)
        elif selected_cluster(live) != selected_cluster(wanted):
            spec = {name: value for name, value in wanted.spec.items() if name != "clusterIP"}
            spec["selector"] = dict.fromkeys(live.spec.get("selector", {})) | spec["selector"]
            with self.reported("Update", "Service", [live.name]):
                self._ctx.patch(live, {"spec": spec})

    def size_gang(self, wanted: PodGroup, *, create: bool = True) -> None:
        live = self._ctx.get(PodGroup, wanted.name)
        if live is None:
            if create:
                self.create(wanted)
            return
        members, needs = wanted.spec["minMember"], wanted.spec["minResources"]
        had = live.spec.get("minResources") or {}
        same_needs = same_meaning({"requests": had}, {"requests": needs})
        if live.spec.get("minMember", 0) != members or not same_needs:
            size = {"minMember": members, "minResources": dict.fromkeys(had) | needs}
            self._ctx.patch(live, {"spec": size})

    def warn_now_and_then(self, reason: str, note: str) -> None:
        """For trouble that every poll would report again."""
        name = f"{self._owner.uid} {reason}"
        if not self._ctx.shared(name):
            self._ctx.event(self._owner, reason, note, warning=True)
            self._ctx.share(name, True, seconds=WARN_AGAIN_SECONDS)
