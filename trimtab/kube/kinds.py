"""Where a kind of object lives in the API, and how one object is named."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from trimtab.errors import Fault, Invalid
from trimtab.kube.codec import JSON

_NEEDS_NO_QUOTING = re.compile(r"[a-z0-9][a-z0-9.-]*")


class Key(NamedTuple):
    """Names the object to reconcile. The namespace is empty for a cluster-scoped one."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @classmethod
    def parse(cls, text: str) -> "Key":
        """From `namespace/name`, as `str` writes it."""
        namespace, _, name = text.partition("/")
        return cls(namespace, name)

    @classmethod
    def of(cls, body: JSON) -> "Key":
        """The key of an object's JSON."""
        metadata = body["metadata"]
        return cls(metadata.get("namespace", ""), metadata["name"])


@dataclass(frozen=True)
class Kind:
    group: str
    version: str
    name: str
    plural: str
    namespaced: bool = True

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def resource(self) -> str:
        """The name kubectl knows it by, such as `jobs.batch`."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def is_secret(self) -> bool:
        return self.resource == "secrets"

    def path(self, namespace: str = "", name: str | None = None, subresource: str = "") -> str:
        parts = ["/apis" if self.group else "/api", self.api_version]
        if self.namespaced and namespace:
            parts += "namespaces", _segment(namespace, "metadata.namespace")
        parts.append(self.plural)
        if name is not None:
            parts.append(_segment(name, "metadata.name"))
        if subresource:
            parts.append(subresource)
        return "/".join(parts)


def _segment(text: str, field: str) -> str:
    if _NEEDS_NO_QUOTING.fullmatch(text):
        return text
    # The server decodes before it routes, so quoting alone would not keep these in one segment.
    if text in ("", ".", "..") or "/" in text:
        raise Invalid([Fault(field, f"{text!r} cannot name an object")])
    return quote(text, safe="")


def is_newer(version: str, than: str) -> bool:
    """Order two resourceVersions of one kind: decimals of any length."""
    return (len(version), version) > (len(than), than)
