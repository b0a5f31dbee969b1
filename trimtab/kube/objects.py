"""What every Kubernetes object has, and typed views over plain JSON."""

import operator
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from types import new_class
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from trimtab.kube.codec import JSON, decode, encode_to_keep
from trimtab.kube.kinds import Key, Kind

T = TypeVar("T")


class Object:
    """The base of both custom resources (`Resource`) and built-in kinds (`View`)."""

    kind: ClassVar[Kind]
    has_status_subresource: ClassVar[bool] = True
    if TYPE_CHECKING:
        metadata: JSON

    @classmethod
    def from_json(cls, body: JSON) -> Self:
        """From a body as the API server sends it. A `Resource` raises `Invalid` for a bad one."""
        raise NotImplementedError

    @classmethod
    def _for_reading(cls, body: JSON) -> Self:
        """For a pure function, which changes nothing, so what was stored needs no copy."""
        return cls.from_json(body)

    def to_json(self) -> JSON:
        """The body to send, in Kubernetes' spelling."""
        raise NotImplementedError

    def stored_json(self) -> JSON:
        """The object as it was read, whatever has been done to this copy since."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        """Empty if it has only a `generateName` so far."""
        return str(self.metadata.get("name", ""))

    @property
    def namespace(self) -> str:
        """Empty if it is cluster-scoped, or has not been given one."""
        return str(self.metadata.get("namespace", ""))

    @property
    def key(self) -> Key:
        """Its namespace and name."""
        return Key(self.namespace, self.name)

    @property
    def uid(self) -> str:
        """Empty until it has been created."""
        return str(self.metadata.get("uid", ""))

    @property
    def resource_version(self) -> str:
        """Empty until it has been created."""
        return str(self.metadata.get("resourceVersion", ""))

    @property
    def generation(self) -> int:
        """The server raises it when the spec changes. 0 if there is none."""
        return int(self.metadata.get("generation", 0))

    @property
    def labels(self) -> Mapping[str, str]:
        """Empty if it has none."""
        return self.metadata.get("labels") or {}

    @property
    def annotations(self) -> Mapping[str, str]:
        """Empty if it has none."""
        return self.metadata.get("annotations") or {}

    @property
    def finalizers(self) -> Sequence[str]:
        """Empty if it has none."""
        return self.metadata.get("finalizers") or []

    @property
    def created_at(self) -> datetime:
        """Raises `KeyError` until it has been created."""
        return datetime.fromisoformat(self.metadata["creationTimestamp"])

    @property
    def terminating(self) -> bool:
        """Deleted, but still held by a finalizer or a grace period."""
        return bool(self.metadata.get("deletionTimestamp"))

    @property
    def owner_uid(self) -> str | None:
        """The UID of the controlling owner."""
        owner = controlling_owner(self.metadata)
        return owner["uid"] if owner else None

    def is_controlled_by(self, kind: "type[Object]") -> bool:
        """Whether its controlling owner is of this kind, in any version."""
        return controlling_owner_of_kind(self.metadata, kind.kind) is not None

    def is_leftover_of(self, owner: "Object") -> bool:
        """Whether it belongs to a deleted object that had this owner's name."""
        return any(
            (each["kind"], each["name"]) == (owner.kind.name, owner.name)
            and each["uid"] != owner.uid
            for each in self.metadata.get("ownerReferences") or []
        )


ObjectT = TypeVar("ObjectT", bound=Object)


class View(Object):
    """A kind that someone else defines, read straight from its JSON so that nothing is lost.

    Declare one with `class Route(View, group="route.openshift.io", version="v1")`, and build one
    from its top-level fields, which may hold models. `trimtab.kinds` has the built-in ones.
    """

    def __init_subclass__(
        cls,
        *,
        version: str,
        group: str = "",
        plural: str = "",
        namespaced: bool = True,
        kind: str = "",
    ) -> None:
        name = kind or cls.__name__
        cls.kind = Kind(group, version, name, plural or plural_of(name), namespaced)

    def __init__(self, **fields: Any) -> None:
        self._body: JSON = {"apiVersion": self.kind.api_version, "kind": self.kind.name}
        self._body |= as_json(fields)
        self.metadata = self._body.setdefault("metadata", {})
        self._stored = b""

    @classmethod
    def from_json(cls, body: JSON) -> Self:
        view = cls._for_reading(body)
        view._stored = encode_to_keep(body)
        return view

    @classmethod
    def _for_reading(cls, body: JSON) -> Self:
        view = cls.__new__(cls)
        view._body, view.metadata, view._stored = body, body.get("metadata", {}), b""
        return view

    def to_json(self) -> JSON:
        return self._body

    def stored_json(self) -> JSON:
        return dict(decode(self._stored)) if self._stored else self._body

    @property
    def spec(self) -> JSON:
        """Empty if it has none."""
        return self._body.get("spec") or {}

    @property
    def status(self) -> JSON:
        """Empty if it has none."""
        return self._body.get("status") or {}

    def __repr__(self) -> str:
        return f"<{self.kind.name} {self.key}>"


@lru_cache(maxsize=1024)
def view_of(kind: Kind) -> type[View]:
    """For a kind that is known only at run time."""
    where = {"group": kind.group, "version": kind.version, "plural": kind.plural}
    return new_class(kind.name, (View,), {**where, "namespaced": kind.namespaced})


class At(Generic[T]):
    """A typed attribute of a `View`: the value at a dotted path, or a default where absent."""

    def __init__(self, path: str, default: T) -> None:
        self._steps = path.split(".")
        self._default = default

    def __get__(self, view: View | None, owner: type[View]) -> T:
        value: Any = view.to_json() if view else None
        for step in self._steps:
            value = value.get(step) if value else None
        return self._default if value is None else value


def as_json(value: Any) -> Any:
    """With each model or object in it as its JSON. A type checker lets it stand for any part."""
    if isinstance(value, dict):
        changed = {k: new for k, old in value.items() if (new := as_json(old)) is not old}
        return value | changed if changed else value
    if isinstance(value, list):
        items = [as_json(each) for each in value]
        return value if all(map(operator.is_, items, value)) else items
    return value.to_json() if hasattr(value, "to_json") else value


def plural_of(kind: str) -> str:
    word = kind.lower()
    if word.endswith(("s", "x", "ch", "sh")):
        return f"{word}es"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return f"{word}s"


def controlling_owner(metadata: JSON) -> JSON | None:
    owners: list[JSON] = metadata.get("ownerReferences") or []
    return next((owner for owner in owners if owner.get("controller")), None)


def controlling_owner_of_kind(metadata: JSON, kind: Kind) -> JSON | None:
    owner = controlling_owner(metadata)
    found = owner and (owner["apiVersion"].rpartition("/")[0], owner["kind"])
    return owner if found == (kind.group, kind.name) else None


def reference_to(obj: Object) -> JSON:
    return {
        "apiVersion": obj.kind.api_version,
        "kind": obj.kind.name,
        "name": obj.name,
        "uid": obj.uid,
    }
