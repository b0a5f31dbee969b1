"""The part of `Controller` whose functions run in the webhook server."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack, overload

from trimtab.engine.listers import Lister
from trimtab.kube.codec import JSON
from trimtab.kube.models import Resource
from trimtab.kube.objects import Object, ObjectT, View
from trimtab.sdk import hook_checks
from trimtab.sdk.declaring import Declaring, Decorator, F
from trimtab.sdk.reader import Reader
from trimtab.sdk.review import Review
from trimtab.spec.declarations import (
    Authorization,
    Conversion,
)
from trimtab.spec.hooks import DEFAULT_TIMEOUT, Hook, Operation, usual_operations
from trimtab.spec.permissions import Permissions

T = TypeVar("T", bound=Object)
Mutator = Callable[[T, Review[T]], T | Awaitable[T | None] | None]
Validator = Callable[[T, Review[T]], Awaitable[None] | None]
Converter = Callable[[JSON], JSON | Resource]

# For type checkers: whether a subresource's requests hold the object itself, or another kind.
_Itself = Literal["", "status", "ephemeralcontainers", "resize", "finalize", "approval"]
_Another = Literal["scale", "eviction", "binding", "token", "exec", "attach", "portforward"]


class _Options(TypedDict, total=False):
    operations: Sequence[Operation]
    selector: str
    namespace_selector: str
    required: bool
    timeout: int
    permissions: Permissions


class Webhooks(Declaring, Generic[ObjectT]):
    @overload
    def mutate(
        self, kind: type[T], name: str, *, subresource: _Itself = "", **options: Unpack[_Options]
    ) -> Decorator[Mutator[T]]: ...

    @overload
    def mutate(
        self, kind: type[T], name: str, *, subresource: _Another, **options: Unpack[_Options]
    ) -> Decorator[Mutator[View]]: ...

    def mutate(
        self,
        kind: type[Object],
        name: str,
        *,
        operations: Sequence[Operation] | None = None,
        subresource: str = "",
        selector: str = "",
        namespace_selector: str = "",
        required: bool = True,
        timeout: int = DEFAULT_TIMEOUT,
        permissions: Permissions = (),
        **unknown: object,
    ) -> Decorator[Any]:
        """Register an admission hook that returns the changed object, or `None` for no change.

        It takes the options of `validate`, but by default it sees only CREATE.
        """
        terms = operations, subresource, selector, namespace_selector, required, timeout
        return self._hook("mutate", kind, name, *terms, permissions, unknown)

    @overload
    def validate(
        self, kind: type[T], name: str, *, subresource: _Itself = "", **options: Unpack[_Options]
    ) -> Decorator[Validator[T]]: ...

    @overload
    def validate(
        self, kind: type[T], name: str, *, subresource: _Another, **options: Unpack[_Options]
    ) -> Decorator[Validator[View]]: ...

    def validate(
        self,
        kind: type[Object],
        name: str,
        *,
        operations: Sequence[Operation] | None = None,
        subresource: str = "",
        selector: str = "",
        namespace_selector: str = "",
        required: bool = True,
        timeout: int = DEFAULT_TIMEOUT,
        permissions: Permissions = (),
        **unknown: object,
    ) -> Decorator[Any]:
        """Register an admission hook that raises `Invalid` or `Denied` to refuse a request.

        Args:
            name: Of the webhook, such as `size.example.com`.
            operations: By default, CREATE and UPDATE. For a DELETE it gets the stored object.
            subresource: Judge this instead. With `scale`, `eviction`, `exec` and the like, it gets
                a `View` of the request's own kind, and `review.name` names the object.
            selector: Only for objects with these labels.
            namespace_selector: Only in namespaces with these labels.
            required: The `failurePolicy`. If false, a request goes on when the hook raises
                something else, runs out of time, or cannot be reached.
            timeout: Seconds, up to 30, that the API server waits.
            permissions: For what it reads.
        """
        terms = operations, subresource, selector, namespace_selector, required, timeout
        return self._hook("validate", kind, name, *terms, permissions, unknown)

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
    ) -> Decorator[Validator[ObjectT]]:
        """Register `function(obj, review)`, which raises `Denied` if the author asks for too much.

        It runs at admission, whenever the checked fields are new or changed. They are then signed,
        with their author. An object without a valid signature is not reconciled, and says why.

        Args:
            name: Of the webhooks, as for `validate`.
            fields: The JSON that chooses how the controller uses its rights. `None` needs no check.
                A signature holds only while this gives the same value, in later versions too.
            begun: Unsigned objects that pass this when an installation first runs go on.
                Judge by the status.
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
            signs = Hook("sign", name, kind, on, check, permissions)
            with self._check.within(f"hook {name!r}"):
                hook_checks.check(signs, self._declared.hooks)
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

    def _hook(
        self,
        action: Literal["mutate", "validate"],
        kind: type[Object],
        name: str,
        operations: Sequence[Operation] | None,
        subresource: str,
        selector: str,
        namespace_selector: str,
        required: bool,
        timeout: int,
        permissions: Permissions,
        unknown: Iterable[str],
    ) -> Decorator[Any]:
        self._check.kind(kind, f"{action}(kind, name)")

        def register(function: F) -> F:
            run = self._runnable(function, "obj", "review")
            with self._check.within(f"hook {name!r}"):
                hook_checks.refuse_options(unknown)
                hook = Hook(
                    action,
                    name,
                    kind,
                    usual_operations(action, subresource) if operations is None else operations,
                    run,
                    permissions,
                    selector=hook_checks.selector(selector),
                    namespace_selector=hook_checks.selector(namespace_selector),
                    subresource=subresource,
                    is_required=required,
                    timeout=timeout,
                )
                hook_checks.check(hook, self._declared.hooks)
            self._add(hooks=hook)
            return function

        return register
