"""How an author declares a controller."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar
from wsgiref.types import WSGIApplication

from trimtab.engine.listers import Lister
from trimtab.errors import ConfigError
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.models import Resource
from trimtab.kube.names import is_dns_label
from trimtab.kube.objects import Object, ObjectT, View
from trimtab.kube.projection import Projection
from trimtab.kube.selectors import Selector
from trimtab.sdk.checks import Checks
from trimtab.sdk.context import Context
from trimtab.sdk.coroutines import on_event_loop
from trimtab.sdk.reader import Reader
from trimtab.sdk.review import Review
from trimtab.spec.declarations import (
    SWEEP_NAMESPACE,
    Authorization,
    Backoff,
    Conversion,
    Counter,
    Declaration,
    DynamicWatch,
    Finalizer,
    Gauge,
    Histogram,
    Hook,
    Index,
    Narrowing,
    Operation,
    Requeue,
    Source,
    Sweep,
    Total,
    UpstreamConfig,
)
from trimtab.spec.limits import Limit
from trimtab.spec.permissions import Permission, Permissions
from trimtab.spec.settings import Settings
from trimtab.spec.spec_changes import spec_and

T = TypeVar("T", bound=Object)
F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[F], F]
Next = Requeue | Awaitable[Requeue | None] | None
Reconciler = Callable[[ObjectT, Context], Next]
DevSettings = Callable[[Path, str], JSON]
DevService = Callable[[Path], WSGIApplication]
Sweeper = Callable[[Context], Next]
Sampler = Callable[[Reader], Iterable[tuple[Sequence[str], float]]]
Translator = Callable[[JSON | None, Mapping[str, str]], JSON]
Converter = Callable[[JSON], JSON | Resource]

PROMETHEUS_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Controller(Generic[ObjectT]):
    """Reconciles objects of one kind.

    Args:
        name: A DNS label. It names the queue, the config section and the field manager.
        primary: The kind to reconcile.
        owns: Kinds of children. An event on one reconciles its controlling owner. Give a
            mapping to narrow each by a label selector.
        selector: Watch only primary objects with these labels.
        when: Events on primary objects that fail this test are ignored.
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

    @property
    def name(self) -> str:
        """The name that it was given."""
        return self._declared.name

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
        self, kind: type[T], *, selector: str = "", changes: Callable[[T], object] | None = None
    ) -> Decorator[Callable[[T], Iterable[Key]]]:
        """Register a pure function from an object of another kind to the keys it concerns.

        When the object changes, the keys of both its old and its new state are reconciled.
        """
        self._check.kind(kind, "watch(kind)")

        def register(function: Callable[[T], Iterable[Key]]) -> Callable[[T], Iterable[Key]]:
            mapper = self._checked(function, "obj")
            source = Source(kind, Selector.of(selector), "mapped", mapper, changes=changes)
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

    def mutate(
        self,
        kind: type[T],
        name: str,
        *,
        operations: Sequence[Operation] = ("CREATE",),
        selector: str = "",
        permissions: Permissions = (),
        required: bool = True,
    ) -> Decorator[Callable[[T, Review[T]], T | Awaitable[T | None] | None]]:
        """Register an admission hook that returns the changed object, or `None` for no change.

        Unless it is `required`, requests go through unchanged while the webhook server is down.
        """
        return self._hook("mutate", kind, name, operations, selector, permissions, required)

    def validate(
        self,
        kind: type[T],
        name: str,
        *,
        operations: Sequence[Operation] = ("CREATE", "UPDATE"),
        selector: str = "",
        permissions: Permissions = (),
    ) -> Decorator[Callable[[T, Review[T]], Awaitable[None] | None]]:
        """Register an admission hook that raises `Invalid` or `Denied` to refuse a request."""
        return self._hook("validate", kind, name, operations, selector, permissions)

    def authorize(
        self,
        name: str,
        *,
        fields: Callable[[ObjectT], object],
        begun: Callable[[ObjectT], bool] = lambda _: False,
        describe: Callable[[ObjectT], str] = lambda _: "",
        inherits: Callable[[ObjectT, Reader], Object | None] = lambda _, __: None,
        enabled: Callable[[Any], bool] = lambda _: True,
        manual: bool = False,
        permissions: Permissions = (),
    ) -> Decorator[Callable[[ObjectT, Review[ObjectT]], Awaitable[None] | None]]:
        """Register `function(obj, review)`, which raises `Denied` if the author asks for too much.

        It runs at admission, whenever the checked fields are new or changed. They are then signed,
        with their author. An object without a valid signature is not reconciled, and says why.

        Args:
            name: Of the webhooks, as for `validate`.
            fields: The JSON that chooses how the controller uses its rights. `None` needs no check.
                A signature holds only while this gives the same value, in later versions too.
            begun: Unsigned objects that pass this when an installation first runs go on.
            describe: What an object asks for, in a line, for `trimtab approve`.
            inherits: Finds the object that an unsigned one was `relayed` from, and that asks for
                the same. Its author then counts.
            enabled: A function of the settings. If it is false, every object counts as approved.
            manual: Reconcile unsigned objects too, so that they can still be stopped. Call
                `ctx.author(obj)` before each step that uses the controller's rights.
        """

        def origin(obj: ObjectT, lister: Lister) -> Object | None:
            return inherits(obj, Reader(lister, obj.namespace))

        def register(function: F) -> F:
            self._check.first(self._declared.authorization, "authorize")
            kind: Any = self._declared.primary
            check = self._runnable(function, "obj", "review")
            self._set(
                authorization=Authorization(
                    kind, check, fields, begun, describe, origin, enabled, manual
                )
            )
            on: Sequence[Operation] = ("CREATE", "UPDATE")
            signs = Hook("sign", name, kind, on, Selector(()), check, permissions)
            self._add(hooks=signs)
            self._add(hooks=replace(signs, action="verify"))
            return function

        return register

    def convert(
        self, source: type[Resource], target: type[Resource], *, keep: Sequence[str] = ()
    ) -> Decorator[Converter]:
        """Register the pure `function(body)`, which turns one version's JSON into another's.

        Each version that differs from the stored one needs a function to it, and one from it.
        It gets JSON, which it may change, since server-side apply converts incomplete objects too.
        It returns JSON or a `target`. `apiVersion` and the object's identity are set for it.

        Args:
            keep: Fields that `target` has no place for, such as `"spec.backup"`. They travel in
                an annotation, and are put back on the way back.
        """
        self._check.versions(source, target, self._declared.defines)
        given = (keep,) if isinstance(keep, str) else keep
        paths = tuple(each.removeprefix(".") for each in given)

        def register(function: Converter) -> Converter:
            earlier = (source, target) in [(e.source, e.target) for e in self._declared.conversions]
            self._check.first(earlier, f"convert({source.__name__}, {target.__name__})")
            run = self._checked(function, "body")
            self._add(conversions=Conversion(source, target, run, paths))
            return function

        return register

    def installs(
        self, function: Callable[[Any], Iterable[View]]
    ) -> Callable[[Any], Iterable[View]]:
        """Register `function(settings)`, which yields more objects for `trimtab install`."""
        self._add(prerequisites=self._checked(function, "settings"))
        return function

    def command(self, function: F) -> F:
        """Register `trimtab NAME FUNCTION`. Its parameters, which need defaults, are options."""
        name = function.__name__.replace("_", "-")
        self._set(commands={**self._declared.commands, name: self._checked(function)})
        return function

    def counter(self, name: str, help: str, labels: Sequence[str] = ()) -> Counter:
        """Declare a Prometheus counter for the whole fleet, to pass to `ctx.count`."""
        counter = Counter(name, help, tuple(labels))
        self._add(counters=counter)
        return counter

    def histogram(
        self,
        name: str,
        help: str,
        labels: Sequence[str] = (),
        *,
        buckets: Iterable[float] = PROMETHEUS_BUCKETS,
    ) -> Histogram:
        """Declare a Prometheus histogram for the whole fleet, to pass to `ctx.observe`."""
        histogram = Histogram(name, help, tuple(labels), tuple(sorted(map(float, buckets))))
        self._add(histograms=histogram)
        return histogram

    def gauge(self, name: str, help: str, labels: Sequence[str] = ()) -> Decorator[Sampler]:
        """Register `function(reader)`, which yields label values and a number for each series.

        It runs at each scrape, in the leading watcher, and should read only watched kinds.
        """

        def register(function: Sampler) -> Sampler:
            self._add(gauges=Gauge(name, help, tuple(labels), self._checked(function, "reader")))
            return function

        return register

    def upstream_config(
        self,
        *flags: str,
        variables: Sequence[str] = (),
        file_silences_flags: bool = False,
        file_keys: Sequence[str] = (),
    ) -> Decorator[Translator]:
        """Register `function(document, flags)` to accept a replaced operator's configuration.

        It is called with that operator's file, if any, and then with those of `flags` and of the
        environment's `variables` that were given. It returns the same wishes in the shape of
        Trimtab's config file, or raises `Invalid`. `--config` knows the operator's file by its
        `kind` or `apiVersion`, or by any of `file_keys` at its top.
        """

        def register(function: Translator) -> Translator:
            translate = self._checked(function, "document", "flags")
            config = UpstreamConfig(flags, translate, variables, file_silences_flags, file_keys)
            self._set(upstream=config)
            return function

        return register

    def dev_settings(self, function: DevSettings) -> DevSettings:
        """Register `function(folder, url)`: defaults under `trimtab dev` and compose, only.

        Every role has the controller's `folder`, and pods may mount it as a `hostPath`. Workers
        reach its `dev_service` at `url`.
        """
        self._set(dev_defaults=self._checked(function, "folder", "url"))
        return function

    def dev_service(self, function: DevService) -> DevService:
        """Register `function(folder)`, whose WSGI application stands in there for other systems."""
        self._set(dev_application=self._checked(function, "folder"))
        return function

    def _hook(
        self,
        action: Literal["mutate", "validate"],
        kind: type[Object],
        name: str,
        operations: Sequence[Operation],
        selector: str,
        permissions: Permissions,
        required: bool = True,
    ) -> Decorator[Any]:
        self._check.kind(kind, f"{action}(kind, name)")

        def register(function: F) -> F:
            if (action, kind.kind) in [(e.action, e.type.kind) for e in self._declared.hooks]:
                raise ConfigError(f"controller {self.name}: two hooks {action} {kind.kind.name}")
            run = self._runnable(function, "obj", "review")
            labels = Selector.of(selector)
            self._add(
                hooks=Hook(action, name, kind, operations, labels, run, permissions, required)
            )
            return function

        return register

    def _set(self, **fields: Any) -> None:
        self._declared = replace(self._declared, **fields)

    def _add(self, **items: object) -> None:
        self._set(**{name: (*getattr(self._declared, name), item) for name, item in items.items()})

    def _checked(self, function: F, *parameters: str) -> F:
        self._check.plain(function, *parameters)
        return function

    def _runnable(self, function: Callable[..., Any], *parameters: str) -> Callable[..., Any]:
        self._check.signature(function, *parameters)
        return on_event_loop(function) if inspect.iscoroutinefunction(function) else function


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
