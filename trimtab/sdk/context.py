"""What a reconcile reads and writes through."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from trimtab.aio.portal import blocking, blocking_long
from trimtab.engine import children, events, explanations
from trimtab.engine.approval.author import Author
from trimtab.engine.approval.signatures import relayed
from trimtab.engine.backend import Change
from trimtab.engine.convergence import is_other_status
from trimtab.engine.pass_state import PassState
from trimtab.errors import (
    AlreadyExists,
    ApiError,
    ConfigError,
    Conflict,
    Interrupted,
    NotFound,
    Unapproved,
)
from trimtab.kube import drift
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged
from trimtab.kube.model_schema import schema_of
from trimtab.kube.models import Model
from trimtab.kube.objects import Object, ObjectT, as_json
from trimtab.kube.proxy import proxied
from trimtab.kube.schema import UNKNOWN, Schema
from trimtab.logs import log
from trimtab.sdk.limits import LimitedCall, Waiters
from trimtab.sdk.parallel import in_parallel
from trimtab.sdk.reader import Reader
from trimtab.spec.annotations import APPROVAL_ANNOTATION
from trimtab.spec.declarations import Counter, Histogram
from trimtab.spec.limits import Limit, undeclared
from trimtab.spec.remote import RemoteCluster
from trimtab.spec.streams import OWNER_INDEX

Item = TypeVar("Item")
Result = TypeVar("Result")
Errors = type[Exception] | tuple[type[Exception], ...]

_NO_SUBRESOURCE = "the CRD of {} has no status subresource: give its class status_subresource=False"
_STATUS_IGNORED = (
    "the status of {} was not stored: declare its fields in the CRD, or if that has a status "
    "subresource, take status_subresource=False off its class"
)


class Context(Reader):
    """Lives for one pass. Reads see every write of this pass and of earlier passes of its key.

    A call that writes an object returns it as it was stored.
    A write to an existing object raises `Conflict` if someone else changed it since it was read.
    One with a field that its kind lacks raises `UnknownField`, unless it is part of a deletion.
    """

    def __init__(self, state: PassState) -> None:
        super().__init__(state.backend.lister, state.namespace)
        self._state = state
        self._backend = state.backend
        self._writer = state.writer
        self._convergence = state.convergence
        self._subject = state.subject
        self._waiters: dict[tuple[str, str], Waiters] = {}
        self.now = state.began
        """When the pass began. Hand it to pure functions in place of a clock."""
        self.log = log
        """A structlog logger that names the controller and the object."""

    @property
    def attempt(self) -> int:
        """1, and one more for each pass in a row that has failed on this version of the spec."""
        return self._state.attempt

    @blocking
    def remote(self, cluster: RemoteCluster | None) -> "Context":
        """This pass's context in a cluster that the settings name, or this one for `None`.

        Reads there are live, and nothing there has an owner here, so write with `owned=False`.
        """
        return self if cluster is None else Context(self._state.remote(cluster))

    @blocking
    def owned(self, kind: type[ObjectT]) -> Sequence[ObjectT]:
        """The watched objects of this kind that the reconciled object controls, by name."""
        scope = self._scope(kind, None)
        if not self._backend.spec.streams_for(kind.kind):
            raise TypeError(f"add {kind.kind.name} to the controller's `owns` to use ctx.owned")
        bodies = self._lister.find(kind.kind, scope, OWNER_INDEX, self._owner().uid)
        return [kind.from_json(body) for body in bodies]

    @blocking
    def author(self, obj: Object) -> Author:
        """Who wrote the fields that `authorize` checks. Raises `Unapproved` if nobody knows."""
        return self._state.author_of(obj)

    @blocking
    def is_approved(self, obj: Object) -> bool:
        """Whether `author` would answer."""
        try:
            self._state.author_of(obj)
        except Unapproved:
            return False
        return True

    @blocking
    def for_author(self, child: ObjectT) -> ObjectT:
        """`child`, to be created now with the approval of the reconciled object's author.

        Unlike with `inherits`, the approval outlasts edits of the owner. A child whose checked
        fields differ from the owner's gets none. Raises `Unapproved` if the owner has none.
        """
        body = relayed(self._as_child(child, owned=False))
        if signature := self._state.signature_for(child.from_json(body), self._owner()):
            body = children.annotated(body, APPROVAL_ANNOTATION, signature)
        return child.from_json(body)

    @blocking
    def is_paused(self, obj: Object) -> bool:
        """Whether `trimtab pause` holds it. A sweep should leave such an object alone."""
        return self._backend.is_paused({"metadata": obj.metadata})

    @blocking
    def create(self, obj: ObjectT, *, owned: bool = True, strict: bool = True) -> ObjectT:
        """Create a named child, by default in the owner's namespace. Raises `AlreadyExists`.

        Without `strict`, an unknown field is dropped, and the owner gets a Warning Event. That is
        for making again what has run without the field before.
        """
        if not obj.name:
            raise TypeError("give the object a name, or use ctx.fill_slot for generateName")
        lenient_for = None if strict else (self._owner().kind, self._owner().stored_json())
        return obj.from_json(self._writer.create(obj.kind, self._as_child(obj, owned), lenient_for))

    @blocking
    def ensure(self, obj: ObjectT, *, owned: bool = True) -> ObjectT:
        """Create `obj` if it is absent, and otherwise return what is there, whoever made it."""
        key = Key.of(self._as_child(obj, owned))
        found = self._lister.get(obj.kind, key)
        if found is None:
            try:
                return self.create(obj, owned=owned)
            except AlreadyExists:
                found = self._backend.api.get(obj.kind, key)
        if found is None:
            raise Conflict(f"{obj.kind.name} {obj.name} went away while it was checked", 409)
        live = obj.from_json(found)
        if self._subject and live.is_leftover_of(self._subject):
            raise Conflict(f"the former {obj.kind.name} {obj.name} has yet to be collected", 409)
        return live

    @blocking
    def confirm_wanted(self) -> None:
        """Raise `Conflict` if the object was deleted since it was read. One live read in a pass.

        A child's deletion can reach the cache before its owner's. Call this before making it again.
        """
        owner = self._owner()
        if self._state.is_subject_confirmed or owner.terminating:
            return
        live = self.get(type(owner), owner.name, live=True)
        if live is None or live.uid != owner.uid or live.terminating:
            raise Conflict(f"{owner.kind.name} {owner.key} has been deleted", 409)
        self._state.is_subject_confirmed = True

    @blocking
    def confirm_current(self, obj: Object) -> None:
        """Raise `Conflict` if someone else has changed or deleted `obj`. Always a live read.

        Call this before a write to another object that an outdated `obj` would make harmful.
        """
        live = self.get(type(obj), obj.name, namespace=obj.namespace, live=True)
        known = self._writer.latest(obj.stored_json())["metadata"].get("resourceVersion")
        if live is None or live.resource_version != known:
            raise Conflict(f"{obj.kind.name} {obj.key} has changed since it was read", 409)
        if self._subject and live.uid == self._subject.uid and not live.terminating:
            self._state.is_subject_confirmed = True

    @blocking
    def apply(self, obj: ObjectT, *, owned: bool = True, adopt: bool = False) -> ObjectT:
        """Make a child match `obj` by server-side apply. Writes nothing if it already does.

        Raises `AlreadyExists` if someone else made an object of that name. With `adopt`, it is
        taken over instead, unless it has another owner.
        """
        intent = children.as_intent(obj.kind, self._as_child(obj, owned))
        schema = _declared_schema(obj)
        lister = self._lister.live if self._backend.spec.trims(obj.kind) else self._lister
        live = lister.get(obj.kind, Key.of(intent))
        if live is None:
            try:
                return obj.from_json(self._convergence.apply(obj.kind, None, intent, schema))
            except Conflict:  # It is newer than the cache.
                if (live := self._backend.api.get(obj.kind, Key.of(intent))) is None:
                    raise
        if not (found := drift.from_intent(live, intent, schema)):
            return obj.from_json(live)
        children.check_ours(live, self._owner() if owned else None, adopt=adopt)
        return obj.from_json(self._convergence.repair(obj.kind, live, intent, schema, found))

    @blocking
    def impose(
        self, obj: ObjectT, live: ObjectT | None, *, manager: str, replace: bool = False
    ) -> ObjectT:
        """Write someone else's manifest as it is: with no owner or mark, as this field manager.

        It is applied, or with `replace` put, over `live`, unless a dry run shows no change.
        """
        before = self._whole(live) if live else None
        after = self._convergence.impose(obj.kind, before, obj.to_json(), manager, replace)
        return obj.from_json(after)

    @blocking
    def patch(
        self, obj: ObjectT, changes: Mapping[str, Any] | Sequence[Mapping[str, Any]]
    ) -> ObjectT:
        """Send a JSON merge patch, in which `None` removes a field, unless it changes nothing.

        A list is a JSON Patch (RFC 6902), and is always sent.
        """
        before = self._whole(obj)
        if not isinstance(changes, Mapping):
            operations = [as_json(dict(each)) for each in changes]
            return obj.from_json(self._writer.edit(obj.kind, before, operations))
        return obj.from_json(self._convergence.patch(obj.kind, before, as_json(dict(changes))))

    @blocking
    def set_status(self, obj: ObjectT, status: Model | Mapping[str, Any]) -> ObjectT:
        """Replace the status, unless it is the same as the stored one.

        A field that the model declares and an older CRD lacks is dropped, with a Warning Event.
        """
        before = self._whole(obj)
        wanted = as_json(status if isinstance(status, Model) else dict(status))
        subresource = "status" if obj.has_status_subresource else ""

        def write(changes: JSON) -> JSON:
            patch, declared = {"status": changes}, _declared_schema(obj)
            try:
                after = self._writer.patch(obj.kind, before, patch, subresource, declared)
            except NotFound:
                if subresource and self._lacks_status_subresource(obj):
                    raise ConfigError(_NO_SUBRESOURCE.format(obj.kind.name)) from None
                raise
            is_ignored = not subresource and after.get("status") == before.get("status")
            if is_ignored and not self._writer.dropped and is_other_status(after, wanted):
                raise ConfigError(_STATUS_IGNORED.format(obj.kind.name))
            return after

        return obj.from_json(self._convergence.set_status(obj.kind, before, wanted, write))

    @blocking
    def delete(
        self,
        obj: Object,
        *,
        propagation: Literal["Background", "Foreground", "Orphan"] = "Background",
    ) -> None:
        """Delete exactly this object, unless it is terminating or gone."""
        before = self._writer.latest(obj.stored_json())
        if not before["metadata"].get("deletionTimestamp"):
            self._writer.delete(obj.kind, before, propagation)

    @blocking
    def add_finalizer(self, obj: ObjectT, name: str) -> ObjectT:
        """Add a finalizer, unless the object has it. Declare it in `manual_finalizers`.

        For clean-up of the reconciled object itself, `Controller.finalize` does this for you.
        """
        latest = obj.from_json(self._writer.latest(obj.stored_json()))
        if name in latest.finalizers:
            return latest
        return self.patch(latest, {"metadata": {"finalizers": [*latest.finalizers, name]}})

    @blocking
    def remove_finalizer(self, obj: ObjectT, name: str) -> ObjectT:
        """Remove a finalizer, if the object has it. The others stay, in their order."""
        latest = obj.from_json(self._writer.latest(obj.stored_json()))
        if name not in latest.finalizers:
            return latest
        others = [each for each in latest.finalizers if each != name]
        return self.patch(latest, {"metadata": {"finalizers": others}})

    @blocking
    def slots(self, kind: type[ObjectT]) -> dict[str, ObjectT]:
        """The children made by `fill_slot` that are not terminating, by slot.

        If a slot has several, the oldest is kept and the others are deleted.
        """
        filled: dict[str, ObjectT] = {}
        for child in sorted(self.owned(kind), key=lambda each: (each.created_at, each.name)):
            slot = child.annotations.get(children.SLOT)
            if slot is None or child.terminating:
                continue
            if filled.setdefault(slot, child) is not child:
                self.delete(child)
        return filled

    @blocking
    def fill_slot(self, slot: str, obj: ObjectT, *, avoid: Collection[str] = ()) -> ObjectT:
        """Create a child that has `generateName`, under a name derived from the owner and `slot`.

        A repeated call finds the first one's child. Names in `avoid` are never used.
        """
        owner = self._owner()
        body = children.annotated(self._as_child(obj, owned=True), children.SLOT, slot)
        for name in children.names_for_slot(body["metadata"]["generateName"], owner.uid, slot):
            if name in avoid:
                continue
            named = merged(body, {"metadata": {"name": name}})
            try:
                return obj.from_json(self._writer.create(obj.kind, named))
            except AlreadyExists:
                found = self._backend.api.get(obj.kind, Key.of(named))
            if found is None:
                raise Conflict(f"{obj.kind.name} {name} went away while it was checked", 409)
            holder = obj.from_json(found)
            fills_it = (
                holder.owner_uid == owner.uid and holder.annotations.get(children.SLOT) == slot
            )
            if fills_it and not holder.terminating:
                self._backend.record(Change(obj.kind, None, found, ours=False))
                return holder
        raise AlreadyExists(f"every name for slot {slot!r} is taken", 409)

    @blocking_long
    def parallel(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `function` on every item, up to 50 at once, then raise the first error, if any."""
        work = list(items)
        return in_parallel(function, work) if len(work) > 1 else [function(item) for item in work]

    @blocking
    def may(self, action: str = "") -> bool:
        """Ask before each change outside Kubernetes: `if ctx.may("delete the bucket"): ...`.

        Under `trimtab plan` the answer is no, and `action`, if given, is listed. A worker that has
        lost its claim is stopped here, as it is before any write.
        """
        return self._backend.may(action)

    def limit(self, limit: Limit, key: str = "") -> LimitedCall:
        """Make one outside call within a limit: `with ctx.limit(VENDOR):`, or `async with`.

        Each `key`, such as an account, has the whole limit to itself. A long wait ends the pass
        with `Limited`, and it is run again from the top when its turn comes.
        """
        spec = self._backend.spec
        if not (isinstance(limit, Limit) and limit.name in spec.limits):
            raise undeclared(spec.name, limit)
        if not isinstance(key, str):
            raise TypeError(f"the key of limit {limit.name} is text, not {type(key).__name__}")
        waiters = Waiters(self._backend, spec.limits[limit.name], key)
        return LimitedCall(self._waiters.setdefault((limit.name, key), waiters))

    @blocking
    def event(
        self,
        obj: Object,
        reason: str,
        note: str,
        *,
        warning: bool = False,
        once_per: float = 0,
        topic: str = "",
    ) -> None:
        """Record an Event, at once and best effort. It does not count as a write.

        Args:
            once_per: Seconds for which the whole fleet then records no other Event with this
                reason on this object. Use it for what every pass would report again.
            topic: Events of one reason are throttled apart if their topics differ.
        """
        about = self._writer.latest(obj.stored_json())
        if once_per:
            throttle = events.Throttle(f"{obj.uid} {reason} {topic}".rstrip(), once_per)
            events.emit_throttled(self._backend, throttle, about, reason, note, warning=warning)
        else:
            reporter = self._backend.spec.root
            events.emit(self._backend.api, reporter, about, reason, note, warning=warning)

    @contextmanager
    def warn_on_error(
        self,
        about: Object | Sequence[Object],
        reason: str,
        *,
        errors: Errors = ApiError,
        unless: Errors = (),
    ) -> Iterator[None]:
        """If the `with` block raises one of `errors`, record it as a Warning Event and re-raise it.

        The error's text is the Event's note, on one object or on each of several. Errors in
        `unless`, and `Interrupted`, pass through without an Event.
        """
        try:
            yield
        except errors as error:
            if not isinstance(error, (Interrupted, unless)):
                for obj in about if isinstance(about, Sequence) else [about]:
                    self.event(obj, reason, str(error), warning=True)
            raise

    @blocking
    def count(self, counter: Counter, **labels: str) -> None:
        """Add one to a counter. Call it after the write that it counts."""
        self._backend.count(counter, _fitting(counter, labels))

    @blocking
    def observe(self, histogram: Histogram, value: float, **labels: str) -> None:
        """Add a sample to a histogram."""
        self._backend.observe(histogram, value, _fitting(histogram, labels))

    @blocking
    def share(self, name: str, value: object, *, seconds: float) -> None:
        """Keep up to 1 MiB of JSON, sealed in Redis. It may be lost at any time.

        Later passes of the controller and of its parts read it with `shared`, on any worker.
        """
        self._backend.share(name, value, seconds)

    @blocking
    def shared(self, name: str) -> Any:
        """What `share` kept, or `None`."""
        return self._backend.shared(name)

    @blocking
    def explain(self, why: Mapping[Key, str]) -> None:
        """Give `trimtab explain` a sentence on each of these objects, in place of all earlier.

        Each sentence is sealed, cut to 500 characters, and kept for an hour.
        """
        for name, page in explanations.pages_of(self._backend.spec.name, why):
            self.share(name, page, seconds=explanations.KEPT_SECONDS)

    @blocking_long
    def proxy(
        self,
        to: Object,
        port: int | str,
        method: str,
        path: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes = b"",
        seconds: float = 10,
    ) -> tuple[int, bytes]:
        """Call a Pod or a Service through the API server, for the status and body of its reply.

        Any method but GET and HEAD asks `may` first, and is answered with an empty 202 if refused.
        A reply may have up to 8 MiB.
        """
        if method not in ("GET", "HEAD") and not self.may(f"{method} {path} on {to.name}"):
            return 202, b""
        base = to.kind.path(to.namespace or self._namespace, f"{to.name}:{port}", "proxy")
        return proxied(self._backend.api, method, base + path, headers or {}, body, seconds)

    def _whole(self, obj: Object) -> JSON:
        """Its latest version in this pass. A write is compared with all fields, cached or not."""
        body = self._writer.latest(obj.stored_json())
        if not self._backend.spec.trims(obj.kind) or "managedFields" in body["metadata"]:
            return body
        live = self._backend.api.get(obj.kind, obj.key)
        if not live or live["metadata"]["resourceVersion"] != body["metadata"].get(
            "resourceVersion"
        ):
            raise Conflict(f"{obj.kind.name} {obj.key} has changed since it was read", 409)
        return live

    def _lacks_status_subresource(self, obj: Object) -> bool:
        live = self._backend.api.get(obj.kind, obj.key)
        return live is not None and live["metadata"]["uid"] == obj.uid

    def _owner(self) -> Object:
        if self._backend.context:
            raise TypeError("nothing in a remote cluster has an owner here: pass owned=False")
        if self._subject is None:
            raise TypeError("a sweep has no object to own children: pass owned=False")
        return self._subject

    def _as_child(self, obj: Object, owned: bool) -> JSON:
        body = obj.to_json()
        if obj.kind.namespaced and not obj.namespace:
            body = merged(body, {"metadata": {"namespace": self._namespace}})
        if not owned:
            return body
        owner = self._owner()
        if owner.namespace and owner.namespace != body["metadata"].get("namespace"):
            # The garbage collector would take such a child for an orphan, and delete it.
            raise TypeError(f"{obj.kind.name} {obj.name} is outside its owner's namespace")
        return children.owned_by(body, owner)


def _declared_schema(obj: Object) -> Schema:
    """What the controller's own model says of it. A built-in kind is known by its name."""
    return schema_of(type(obj)) if isinstance(obj, Model) else UNKNOWN


def _fitting(metric: Counter | Histogram, labels: Mapping[str, str]) -> Mapping[str, str]:
    if set(labels) != set(metric.labels):
        raise TypeError(f"{metric.name} takes the labels {', '.join(metric.labels)}")
    return labels
