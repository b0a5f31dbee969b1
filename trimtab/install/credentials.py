"""Manifests hold our Secrets empty, so they are safe in git. They are filled in the cluster."""

import base64
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence

from trimtab.config.schema import Config
from trimtab.errors import Conflict
from trimtab.install.labels import metadata_of, name_of
from trimtab.install.layout import Component, Layout
from trimtab.kube.builtin import Secret
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.objects import View
from trimtab.store.seal import KEY_BYTES


def _password() -> bytes:
    return secrets.token_hex(24).encode()


GENERATED: Mapping[str, tuple[str, Callable[[], bytes]]] = {
    "seal": ("key", lambda: os.urandom(KEY_BYTES)),
    "approval": ("key", lambda: os.urandom(KEY_BYTES)),
    "flower": ("password", _password),
    "redis": ("password", _password),
}
"""For each Secret, its one key and how to make the value."""


def generated_in(layout: Layout) -> list[str]:
    return [part for part in GENERATED if not (part == "redis" and layout.redis_secret)]


def empty_secrets(
    config: Config, layout: Layout, components: Sequence[Component]
) -> Iterator[View]:
    for part in generated_in(layout):
        yield Secret(metadata=metadata_of(config, part))
    if any(each.runs("webhook") for each in components) and not config.webhook.cert_dir:
        yield Secret(metadata=metadata_of(config, "") | {"name": config.webhook.secret})


def fill_secrets(api: Api, config: Config, parts: Sequence[str]) -> Iterator[str]:
    """Give each a value if it has none. Compare-and-swap makes replicas agree."""
    for part in parts:
        key = Key(config.namespace, name_of(config, part))
        if _fill(api, key, *GENERATED[part]):
            yield f"secret/{key.name} filled"


def _fill(api: Api, key: Key, entry: str, make: Callable[[], bytes]) -> bool:
    while True:
        live = Secret.from_json(api.request("GET", Secret.kind.path(*key)))
        if live.data.get(entry):
            return False
        patch = {
            "metadata": {"resourceVersion": live.resource_version},
            "data": {entry: base64.b64encode(make()).decode()},
        }
        try:
            api.patch(Secret.kind, key, patch)
        except Conflict:
            continue
        return True
