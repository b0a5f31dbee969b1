"""The versions of a CRD, and its conversion webhook."""

from trimtab.kube.codec import JSON
from trimtab.kube.fields import value_at, with_value
from trimtab.kube.structural.nodes import ANYTHING, EMBEDDED

_CLIENT = "spec.conversion.webhook.clientConfig"


def versions_of(crd: JSON) -> dict[str, JSON]:
    return {each["name"]: each for each in crd["spec"]["versions"]}


def served_versions(crd: JSON) -> list[str]:
    return [name for name, each in versions_of(crd).items() if each["served"]]


def storage_version(crd: JSON) -> str:
    return next(name for name, each in versions_of(crd).items() if each["storage"])


def stored_versions(crd: JSON) -> list[str]:
    """Those in which objects may be stored, the oldest first."""
    return value_at(crd, "status.storedVersions") or []


def former_versions(crd: JSON) -> list[str]:
    return [each for each in stored_versions(crd) if each != storage_version(crd)]


def root_of(version: JSON) -> JSON:
    """A version's schema. Whatever that says, an object has a kind and metadata."""
    return (value_at(version, "schema.openAPIV3Schema") or ANYTHING) | {EMBEDDED: True}


def converts(crd: JSON) -> bool:
    return bool(value_at(crd, "spec.conversion.strategy") == "Webhook")


def client_of(crd: JSON) -> JSON:
    """How the API server reaches its conversion webhook. Empty if there is none."""
    return value_at(crd, _CLIENT) or {}


def trusting(crd: JSON, bundle: str | None) -> JSON:
    """With an authority, in base64, for its conversion webhook, if it has one."""
    return with_value(crd, f"{_CLIENT}.caBundle", bundle) if bundle and client_of(crd) else crd
