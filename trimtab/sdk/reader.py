"""Typed reads, for reconciles and admission hooks alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from trimtab.aio.portal import blocking
from trimtab.engine.listers import Lister, well_formed
from trimtab.errors import Fault
from trimtab.kube.builtin import NetworkPolicyPeer
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object, ObjectT, View, view_of
from trimtab.kube.selectors import Selector
from trimtab.kube.typos import faults_of, typos_in
from trimtab.sdk import clients
from trimtab.spec.declarations import Index, Total
from trimtab.spec.settings import Settings

SettingsT = TypeVar("SettingsT", bound=Settings)
T = TypeVar("T")


class Reader:
    """Reads come from the cache where it is sure to have the answer, and otherwise from the API.

    `namespace` defaults to that of the object at hand. Pass `""` for all namespaces.
    """

    def __init__(self, lister: Lister, namespace: str) -> None:
        self._lister = lister
        self._namespace = namespace

    def settings(self, model: type[SettingsT]) -> SettingsT:
        """The controller's settings. Name the model that it was declared with."""
        settings = self._lister.spec.settings
        if not isinstance(settings, model):
            raise TypeError(f"declare the controller with settings={model.__name__}")
        return settings

    def client(self, make: Callable[[SettingsT], T]) -> T:
        """What `make(settings)` returned when this process first asked. It is closed at exit.

        Threads and passes share it. If `make` is async, await the result.
        """
        return clients.client(make, self._lister.spec.settings)

    def workers(self) -> NetworkPolicyPeer:
        """Selects the pods that run this controller's reconciles, for a policy to let them in."""
        return self._lister.spec.home.workers(self._lister.spec.root)

    @blocking
    def kind(self, api_version: str, name: str) -> type[View]:
        """The class of any kind that the cluster serves. Raises `NotFound`."""
        return view_of(Discovery(self._lister.api).kind(api_version, name))

    @blocking
    def ask(self, question: ObjectT) -> ObjectT:
        """Post an object that is answered and not stored, such as a SubjectAccessReview."""
        if not question.kind.name.endswith("Review"):
            raise TypeError(f"{question.kind.name} is no review: use ctx.create")
        return question.from_json(self._lister.api.create(question.kind, question.to_json()))

    @blocking
    def get(
        self, kind: type[ObjectT], name: str, *, namespace: str | None = None, live: bool = False
    ) -> ObjectT | None:
        """The object of this name, or `None`. With `live`, the API server is always asked."""
        key = Key(self._scope(kind, namespace), name)
        body = (self._lister.live if live else self._lister).get(kind.kind, key)
        return None if body is None else kind.from_json(body)

    @blocking
    def list(
        self,
        kind: type[ObjectT],
        selector: str | Mapping[str, str] = "",
        *,
        namespace: str | None = None,
        live: bool = False,
    ) -> Sequence[ObjectT]:
        """Objects by label. Pass a mapping when a value comes from a user."""
        labels = Selector.of(selector)
        if not labels.is_satisfiable:
            return []
        source = self._lister.live if live else self._lister
        return well_formed(kind, source.select(kind.kind, self._scope(kind, namespace), labels))

    @blocking
    def find(
        self, index: Index[ObjectT], value: str, *, namespace: str | None = None
    ) -> Sequence[ObjectT]:
        """Watched objects for which the index gave this value."""
        scope = self._scope(index.type, namespace)
        return well_formed(index.type, self._lister.find(index.type.kind, scope, index.name, value))

    @blocking
    def sums(self, total: Total[Any]) -> Mapping[str, int]:
        """The total's sums that are not zero, by name. A write counts once its event arrives."""
        if not self._lister.spec.streams_summed_by(total):
            raise TypeError(f"{total.name} is not a total of controller {self._lister.spec.name}")
        return {name: amount for name, amount in self._lister.sums(total).items() if amount}

    @blocking
    def unknown_fields(self, obj: Object) -> Sequence[Fault]:
        """The first few that a write would be refused for. Only built-in kinds and parts count."""
        return faults_of(typos_in(self._lister.api, type(obj), obj.to_json()))

    def _scope(self, kind: type[Object], namespace: str | None) -> str:
        if not kind.kind.namespaced:
            return ""
        return self._namespace if namespace is None else namespace
