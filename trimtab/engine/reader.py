"""Typed reads, for reconciles and admission hooks alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from trimtab.engine import clients
from trimtab.engine.author import Author
from trimtab.engine.backend import Backend
from trimtab.engine.declarations import Index
from trimtab.engine.settings import Settings
from trimtab.errors import Fault, Invalid, Unapproved
from trimtab.kube.codec import JSON
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object, ObjectT, View, view_of
from trimtab.kube.selectors import Selector
from trimtab.kube.typos import as_written, faults_of, typos_in
from trimtab.logs import log

SettingsT = TypeVar("SettingsT", bound=Settings)
T = TypeVar("T")


class Reader:
    """Reads come from the cache where it is sure to have the answer, and otherwise from the API.

    `namespace` defaults to that of the object at hand. Pass `""` for all namespaces.
    """

    def __init__(self, backend: Backend, namespace: str) -> None:
        self._backend = backend
        self._namespace = namespace

    def settings(self, model: type[SettingsT]) -> SettingsT:
        """The controller's settings. Name the model that it was declared with."""
        settings = self._backend.enabled.settings
        if not isinstance(settings, model):
            raise TypeError(f"declare the controller with settings={model.__name__}")
        return settings

    def client(self, make: Callable[[SettingsT], T]) -> T:
        """What `make(settings)` returned when this process first asked. Threads share it."""
        return clients.client(make, self._backend.enabled.settings)

    def kind(self, api_version: str, name: str) -> type[View]:
        """The class of any kind that the cluster serves. Raises `NotFound`."""
        return view_of(Discovery(self._backend.api).kind(api_version, name))

    def ask(self, question: ObjectT) -> ObjectT:
        """Post an object that is answered and not stored, such as a SubjectAccessReview."""
        if not question.kind.name.endswith("Review"):
            raise TypeError(f"{question.kind.name} is no review: use ctx.create")
        return question.from_json(self._backend.api.create(question.kind, question.to_json()))

    def get(
        self, kind: type[ObjectT], name: str, *, namespace: str | None = None, live: bool = False
    ) -> ObjectT | None:
        key = Key(self._scope(kind, namespace), name)
        body = (self._backend.api if live else self._backend).get(kind.kind, key)
        return None if body is None else kind.from_json(body)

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
        source = Backend(self._backend.enabled, self._backend.api) if live else self._backend
        return _well_formed(kind, source.select(kind.kind, self._scope(kind, namespace), labels))

    def find(
        self, index: Index[ObjectT], value: str, *, namespace: str | None = None
    ) -> Sequence[ObjectT]:
        """Watched objects for which the index gave this value."""
        scope = self._scope(index.type, namespace)
        return _well_formed(
            index.type, self._backend.find(index.type.kind, scope, index.name, value)
        )

    def unknown_fields(self, obj: Object) -> Sequence[Fault]:
        """The first few that a write would be refused for. Only built-in kinds and parts count."""
        return faults_of(typos_in(self._backend.api, type(obj), obj.to_json()))

    def _author_of(self, obj: Object) -> Author:
        backend, family = self._backend, self._backend.enabled.family
        known = backend.enabled.authorizations
        declared = next((each for each in known if each.type.kind == obj.kind), None)
        if declared is None:
            raise TypeError(f"no part of controller {family} authorizes a {obj.kind.name}")
        is_checked = declared.enabled(backend.enabled.settings)
        fields = declared.fields(as_written(obj)) if is_checked else None
        if fields is None:
            return Author(backend.api, None)
        if author := backend.approvals.author_of(declared, obj, fields):
            return author
        if origin := declared.inherits(obj, self):
            return self._author_of(origin)
        options = f"-n {obj.namespace} " * bool(obj.namespace) + f"--controllers {family}"
        raise Unapproved(
            f"{obj.kind.name} {obj.name} waits, because admission has not checked its author's "
            "rights. Create it again while Trimtab's webhook is on, or have an administrator run "
            f"`trimtab approve {obj.kind.name.lower()}/{obj.name} {options}`"
        )

    def _scope(self, kind: type[Object], namespace: str | None) -> str:
        if not kind.kind.namespaced:
            return ""
        return self._namespace if namespace is None else namespace


def _well_formed(kind: type[ObjectT], bodies: Iterable[JSON]) -> list[ObjectT]:
    """One malformed object must not stop the reconciles of all that list it."""
    objects = []
    for body in bodies:
        try:
            objects.append(kind.from_json(body))
        except Invalid as error:
            log.warning("left a malformed object out of a list", error=str(error))
    return objects
