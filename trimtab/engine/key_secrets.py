"""Secrets that hold a random key of the installation's, under `key`."""

import base64
import os
from contextlib import suppress

from trimtab.errors import AlreadyExists, ApiError, ConfigError
from trimtab.kube.builtin import Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.startup import create_with_namespace


def get_or_create(api: Api, name: Key, key_bytes: int, *, immutable: bool = False) -> JSON:
    """Whoever needs the key first makes it. Creation is atomic, so all agree on it."""
    if secret := api.get(Secret.kind, name):
        return secret
    made = Secret(
        metadata={"namespace": name.namespace, "name": name.name},
        immutable=immutable,
        data={"key": base64.b64encode(os.urandom(key_bytes)).decode()},
    )
    with suppress(AlreadyExists):
        create_with_namespace(api, Secret.kind, made.to_json())
    return api.request("GET", Secret.kind.path(*name))


def key_in(secret: JSON) -> bytes:
    return base64.b64decode(secret.get("data", {}).get("key", ""))


def checked_key(secret: JSON, key_bytes: int) -> bytes:
    name, key = Key.of(secret), key_in(secret)
    if not key:
        raise ApiError(f"Secret {name} is empty until `trimtab fill-secrets` has run")
    if len(key) != key_bytes:
        raise ConfigError(
            f"Secret {name}: data.key must hold {key_bytes} bytes; delete it, and install again"
        )
    return key
