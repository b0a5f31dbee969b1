"""What ties a Redis to one installation in one cluster."""

import base64
import os
from contextlib import suppress
from dataclasses import dataclass, field

from trimtab.config.schema import Config
from trimtab.errors import AlreadyExists, ApiError, ConfigError
from trimtab.kube.builtin import Namespace, Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.startup import create_with_namespace
from trimtab.store.connection import ROOT, connect, translated_errors
from trimtab.store.seal import KEY_BYTES


@dataclass(frozen=True)
class Identity:
    owner: str
    seal_key: bytes = field(repr=False)


def identify(api: Api, config: Config) -> Identity:
    return Identity(_owner(api, config), _seal_key(api, _seal_name(config)))


def identify_as_guest(api: Api | None, config: Config) -> Identity:
    """Creates nothing. What cannot be read is left open: any owner, and a key that fits nothing."""
    owner, key = "", os.urandom(KEY_BYTES)
    if api:
        with suppress(ApiError):
            owner = _owner(api, config)
        with suppress(ApiError):
            key = _key_in(api.get(Secret.kind, _seal_name(config)) or {}) or key
    return Identity(owner, key)


def recorded_owner(config: Config) -> str:
    """The installation and the cluster that this Redis serves, if any."""
    with connect(config) as client, translated_errors(config):
        owner = client.hget(f"{ROOT}meta", "owner")
    return owner.decode(errors="replace") if isinstance(owner, bytes) else ""


def _seal_name(config: Config) -> Key:
    return Key(config.namespace, f"{config.installation}-seal")


def _key_in(secret: JSON) -> bytes:
    return base64.b64decode(secret.get("data", {}).get("key", ""))


def _owner(api: Api, config: Config) -> str:
    cluster = api.get(Namespace.kind, Key("", "kube-system"))
    if cluster is None:
        raise ApiError(f"the API server at {api.transport.host} has no kube-system namespace yet")
    return f"installation {config.installation} in cluster {cluster['metadata']['uid']}"


def _seal_key(api: Api, name: Key) -> bytes:
    """Whoever starts first makes the key. Creation is atomic, so all agree on it."""
    secret = api.get(Secret.kind, name)
    if secret is None:
        with suppress(AlreadyExists):
            create_with_namespace(api, Secret.kind, _new_secret(name))
        secret = api.request("GET", Secret.kind.path(*name))
    key = _key_in(secret)
    if not key:
        raise ApiError(f"Secret {name} is empty until `trimtab fill-secrets` has run")
    if len(key) != KEY_BYTES:
        raise ConfigError(
            f"Secret {name}: data.key must hold {KEY_BYTES} bytes; delete it, and install again"
        )
    return key


def _new_secret(name: Key) -> JSON:
    return Secret(
        metadata={"namespace": name.namespace, "name": name.name},
        immutable=True,
        data={"key": base64.b64encode(os.urandom(KEY_BYTES)).decode()},
    ).to_json()
