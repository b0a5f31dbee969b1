"""How an author declares a controller."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from trimtab.errors import ConfigError
from trimtab.kube.kinds import Key
from trimtab.kube.models import Resource
from trimtab.kube.names import is_dns_label
from trimtab.kube.objects import Object, ObjectT, View
from trimtab.kube.projection import Projection
from trimtab.kube.selectors import Selector
from trimtab.sdk.checks import Checks
from trimtab.sdk.context import Context
from trimtab.sdk.declaring import Decorator, F
from trimtab.sdk.operating import Operating
from trimtab.sdk.webhooks import Webhooks
from trimtab.spec.declarations import (
    SWEEP_NAMESPACE,
    Backoff,
    Declaration,
    DynamicWatch,
    Finalizer,
    Index,
    Narrowing,
    Requeue,
    Source,
    Sweep,
    Total,
)
from trimtab.spec.limits import Limit
from trimtab.spec.permissions import Permission, Permissions
from trimtab.spec.settings import Settings
from trimtab.spec.spec_changes import spec_and

T = TypeVar("T", bound=Object)
Next = Requeue | Awaitable[Requeue | None] | None
Reconciler = Callable[[ObjectT, Context], Next]
Sweeper = Callable[[Context], Next]


class Controller(Webhooks[ObjectT], Operating):
    """Reconciles objects of one kind.

    Args:
        name: A DNS label. It names the queue, the config section and the field manager.
        primary: The kind to reconcile.
        owns: Kinds of children. An event on one reconciles its controlling owner. Give a
            mapping to narrow each by a label selector.
        selector: Watch only primary objects with these labels.
        when: Events on primary objects that fail this test are ignored. A `Requeue` that is
            already set still runs.
        changes: Ignore updates of a primary object that leave this JSON value as it was.
        spec_only: Ignore updates of a primary object's status and metadata, apart from those that
            `changes` names. A pass that wrote is then not followed by another.
        concurrency: The most reconciles at once, in the whole fleet.
        backoff: The pauses after errors, in place of the fleet's.
        limits: Those that it passes to `ctx.limit`.
        settings: The model of the controller's config section.
        defines: The resources whose CRDs `trimtab install` writes; by default, the primary.
            Of several versions of one kind, the first is stored; see `convert`.
        permissions: What its workers need beyond reading the watched kinds, writing the owned
            ones, Events and the primary's status. May be a function of the settings.
        manual_finalizers: Those that reconciles add and remove themselves, by kind, so that
            `trimtab uninstall` can list them.
        parent: Makes this part of another controller: enabled with it, under its settings.
        demo: An object for `trimtab dev` to create, and to report on.
    """

    def __init__(
        self,
        name: str,
        primary: type[ObjectT],
        *,
        owns: Sequence[type[Object]] | Mapping[type[Object], str] = (),
        selector: str = "",
        when: Callable[[ObjectT], bool] | None = None,
        changes: Callable[[ObjectT], object] | None = None,
        spec_only: bool = False,
        concurrency: int = 20,
        backoff: Backoff | None = None,
        limits: Sequence[Limit] = (),
        settings: type[Settings] = Settings,
        defines: Sequence[type[Resource]] | None = None,
        parent: "Controller[Any] | None" = None,
        demo: ObjectT | None = None,
        permissions: Permissions = (),
        manual_finalizers: Mapping[type[Object], str] | None = None,
    ) -> None:
        if not is_dns_label(name):
            raise ConfigError(f"controller {name!r}: use lower-case letters, digits and hyphens")
        self._check = Checks(name)
        self._check.kind(primary, "Controller(name, primary)")
        if not isinstance(owns, Iterable):
            raise ConfigError(f"controller {name}: `owns` takes a list, as in owns=[ConfigMap]")
        for kind in owns:
            self._check.kind(kind, "`owns`")
        for kind in manual_finalizers or ():
            self._check.kind(kind, "`manual_finalizers`")
        self._check.backoff(backoff)
        self._check.limits(limits)
        if spec_only:
            changes = spec_and(changes)
        if defines is None:
            defines = [primary] if issubclass(primary, Resource) else []
        owned = owns if isinstance(owns, Mapping) else dict.fromkeys(owns, "")
        self._declared = Declaration(
            name=name,
            primary=primary,
            sources=(
                Source(primary, Selector.of(selector), "primary", when=when, changes=changes),
                *(Source(kind, Selector.of(labels), "owned") for kind, labels in owned.items()),
            ),
            concurrency=concurrency,
            settings=settings,
            defines=tuple(defines),
            permissions=permissions,
            manual_finalizers=dict(manual_finalizers or {}),
            demo=demo,
            spec_only=spec_only,
            backoff=backoff,
            limits=tuple(limits),
        )
        self._parent = parent
        self._parts: list[Controller[Any]] = []
        if parent:
            parent._parts.append(self)

    def reconcile(self, function: Reconciler[ObjectT]) -> Reconciler[ObjectT]:
        """Register `function(obj, ctx)`, which runs for objects that are not being deleted.

        Return `None` to wait for the next change, or `Requeue`. A pass that wrote is followed by
        one more. `TerminalError` waits for a change; any other exception backs off and retries.
        It may be `async def`, as may clean-ups, sweeps and admission hooks.
        """
        self._check.first(self._declared.reconciler, "reconcile")
        self._set(reconciler=_given_context(self._runnable(function, "obj", "ctx")))
        return function

    def finalize(
        self,
        name: str,
        *,
        when: Callable[[ObjectT, Context], bool] | None = None,
        replaces: Sequence[str] = (),
    ) -> Decorator[Reconciler[ObjectT]]:
        """Register clean-up. The finalizer `name` is added before an object's first reconcile.

        It is removed once the function returns `None`; `Requeue` means "not done yet".
        With `when(obj, ctx)`, only objects that pass that test are given the finalizer.
        The finalizers in `replaces`, which an earlier operator left, are treated as this one.
        """
        former = (replaces,) if isinstance(replaces, str) else tuple(replaces)
        for each in (name, *former):
            self._check.finalizer(each)

        def register(function: Reconciler[ObjectT]) -> Reconciler[ObjectT]:
            self._check.first(self._declared.finalizer, "finalize")
            run = _given_context(self._runnable(function, "obj", "ctx"))
            self._set(finalizer=Finalizer(name, run, when and _given_context(when), former))
            return function

        return register

    def watch(
        self,
        kind: type[T],
        *,
        selector: str = "",
        changes: Callable[[T], object] | None = None,
        enabled: Callable[[Any], bool] | None = None,
    ) -> Decorator[Callable[[T], Iterable[Key]]]:
        """Register a pure function from an object of another kind to the keys it concerns.

        When the object changes, the keys of both its old and its new state are reconciled.
        Unless `enabled(settings)` holds, the kind is not watched, and no right to it is installed.
        """
        self._check.kind(kind, "watch(kind)")

        def register(function: Callable[[T], Iterable[Key]]) -> Callable[[T], Iterable[Key]]:
            mapper = self._checked(function, "obj")
            labels = Selector.of(selector)
            source = Source(kind, labels, "mapped", mapper, changes=changes, enabled=enabled)
            self._add(sources=source)
            return function

        return register

    def watch_kinds_in(
        self, index: Index[Any], *, permissions: Callable[[Any], Iterable[Permission]]
    ) -> Decorator[Callable[[View], Iterable[Key]]]:
        """Like `watch`, for each kind while the index holds it, written as `apps/v1/Deployment`.

        The function sees only metadata. Nothing is cached, so reconciles read these kinds live.
        `permissions(settings)` is what watchers need in order to list and watch them.
        """

        def register(function: Callable[[View], Iterable[Key]]) -> Callable[[View], Iterable[Key]]:
            mapper = self._checked(function, "obj")
            self._add(dynamic_watches=DynamicWatch(index, mapper, permissions))
            return function

        return register

    def source(self, function: F) -> F:
        """Register the generator `function(reader, stop)`, which yields keys to reconcile.

        It is for events from outside Kubernetes, and may be async. The leading watcher runs it, and
        starts it again, with backoff, if it raises or ends. It resumes once its key is queued.
        `stop` is a `threading.Event`, which is set when this watcher no longer leads.
        """
        self._check.generator(function, "reader", "stop")
        earlier = self._declared.outside_sources
        self._check.unique(function.__name__, earlier, "sources")
        self._set(outside_sources={**earlier, function.__name__: function})
        return function

    def index(self, kind: type[T]) -> Callable[[Callable[[T], Iterable[str]]], Index[T]]:
        """Turn a pure function into an index of a watched kind. Redis sees the values."""
        self._check.kind(kind, "index(kind)")

        def register(function: Callable[[T], Iterable[str]]) -> Index[T]:
            taken = [each.name for each in self._declared.indexes]
            self._check.unique(function.__name__, taken, "indexes")
            index = Index(function.__name__, kind, self._checked(function, "obj"))
            self._add(indexes=index)
            return index

        return register

    def total(self, kind: type[T]) -> Callable[[Callable[[T], Mapping[str, int]]], Total[T]]:
        """Turn a pure function into sums over a watched kind, for `ctx.sums`. Redis sees them.

        It returns the whole numbers that one object adds, by the name of each sum.
        """
        self._check.kind(kind, "total(kind)")

        def register(function: Callable[[T], Mapping[str, int]]) -> Total[T]:
            taken = [each.name for each in self._declared.totals]
            self._check.unique(function.__name__, taken, "totals")
            total = Total(function.__name__, kind, self._checked(function, "obj"))
            self._add(totals=total)
            return total

        return register

    def cache(
        self,
        kind: type[T],
        *,
        when: Callable[[T], bool] | None = None,
        fields: Sequence[str] | None = None,
    ) -> None:
        """Keep less of a watched kind in Redis.

        Args:
            when: Cache only the objects that pass this test. `find` and `owned` see no others, and
                `get` and `list` ask the API server. All still reach `watch` and `total` functions.
            fields: Cache only these dotted paths, beside the metadata that identifies an object.
                The controller's functions and reads see no others, unless a read is `live`.
        """
        self._check.kind(kind, "cache(kind)")
        self._check.paths(fields or ())
        narrowed = [each.type.kind for each in self._declared.narrowings]
        self._check.once(kind.kind in narrowed, f"cache({kind.kind.name})")
        test = when and self._checked(when, "obj")
        self._add(narrowings=Narrowing(kind, test, None if fields is None else Projection(fields)))

    def sweep(self, *, every: float | Callable[[Any], float]) -> Decorator[Sweeper]:
        """Register `function(ctx)` to run from beat, under a claim like any reconcile.

        `every` is seconds, or a function of the settings that gives them. With 0, beat leaves it.
        """

        def register(function: Sweeper) -> Sweeper:
            name = function.__name__
            self._check.unique(name, self._declared.sweeps, "sweeps")
            sweep = Sweep(name, every, _given_context(self._runnable(function, "ctx")))
            self._set(sweeps={**self._declared.sweeps, name: sweep})
            return function

        return register

    def key_of(self, sweep: Sweeper) -> Key:
        """For a `watch` function to return, so that events run this sweep too."""
        if sweep.__name__ not in self._declared.sweeps:
            raise TypeError(f"{sweep.__name__} is not a sweep of controller {self.name}")
        return Key(SWEEP_NAMESPACE, sweep.__name__)

    def stuck(self, function: Callable[[ObjectT], str | None]) -> Callable[[ObjectT], str | None]:
        """Register a test that says why an object is stuck, for the watchdog to report."""
        self._set(stuck_test=self._checked(function, "obj"))
        return function


def declaration_of(controller: Controller[Any]) -> Declaration:
    """What has been declared by now. For a part, that is its parent's, which lists it."""
    root = controller._parent or controller
    return replace(root._declared, parts=tuple(part._declared for part in root._parts))


def _given_context(function: Callable[..., Any]) -> Callable[..., Any]:
    """The engine passes its `PassState` last, where an author's function takes a `Context`."""

    def call(*arguments: Any) -> Any:
        __tracebackhide__ = True
        return function(*arguments[:-1], Context(arguments[-1]))

    return call
