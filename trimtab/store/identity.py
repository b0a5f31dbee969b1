"""What ties a Redis to one installation in one cluster."""

import os
from contextlib import suppress
from dataclasses import dataclass, field

from trimtab.config.schema import Config
from trimtab.engine.key_secrets import checked_key, get_or_create, key_in
from trimtab.errors import ApiError
from trimtab.kube.builtin import Namespace, Secret
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.store.connection import ROOT, connect, translated_errors
from trimtab.store.seal import KEY_BYTES


@dataclass(frozen=True)
class Identity:
    owner: str
    seal_key: bytes = field(repr=False)


def identify(api: Api, config: Config) -> Identity:
    owner = _owner(api, config)
    seal = get_or_create(api, _seal_name(config), KEY_BYTES, immutable=True)
    return Identity(owner, checked_key(seal, KEY_BYTES))


def current_seal_key(api: Api, config: Config) -> bytes | None:
    """Makes no Secret: it may be absent because Trimtab is being uninstalled."""
    seal = api.get(Secret.kind, _seal_name(config))
    return checked_key(seal, KEY_BYTES) if seal else None


def identify_as_guest(api: Api | None, config: Config) -> Identity:
    """Creates nothing. What cannot be read is left open: any owner, and a key that fits nothing."""
    owner, key = "", os.urandom(KEY_BYTES)
    if api:
        with suppress(ApiError):
            owner = _owner(api, config)
        with suppress(ApiError):
            key = key_in(api.get(Secret.kind, _seal_name(config)) or {}) or key
    return Identity(owner, key)


def recorded_owner(config: Config) -> str:
    """The installation and the cluster that this Redis serves, if any."""
    with connect(config) as client, translated_errors(config):
        owner = client.hget(f"{ROOT}meta", "owner")
    return owner.decode(errors="replace") if isinstance(owner, bytes) else ""


def _seal_name(config: Config) -> Key:
    return Key(config.namespace, f"{config.installation}-seal")


def _owner(api: Api, config: Config) -> str:
    cluster = api.get(Namespace.kind, Key("", "kube-system"))
    if cluster is None:
        raise ApiError(f"the API server at {api.transport.host} has no kube-system namespace yet")
    return f"installation {config.installation} in cluster {cluster['metadata']['uid']}"
