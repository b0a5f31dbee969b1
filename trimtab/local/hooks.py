"""Admission hooks run here only if the user says where the cluster can reach this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from trimtab.admission.conversion import converted_kinds
from trimtab.admission.registration import configurations
from trimtab.config.schema import Webhook
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install.labels import MANAGER, as_managed
from trimtab.install.uninstall import Part, delete
from trimtab.kube.client import Api
from trimtab.kube.forward_proxy import is_loopback

_HTTPS_PORT = 443


def serves_hooks(setup: Setup) -> bool:
    return bool(setup.config.webhook.url) and any(each.hooks for each in setup.controllers.values())


def refuse_conversions(setup: Setup, *, installs_crds: bool) -> None:
    """A CRD that asks this machine to convert could not be read once the command has ended."""
    for each in converted_kinds(setup) if installs_crds or setup.config.webhook.url else ():
        raise ConfigError(
            f"{each.stored.kind.resource} has conversions, which need a webhook server that "
            "stays: use `trimtab dev` or `trimtab install`"
        )


def refuse_deployed_hooks(api: Api, setup: Setup) -> None:
    """Those with our own URL are what a killed run left."""
    ours = setup.config.webhook.url + "/"
    for each in configurations(setup):
        webhooks = (api.get(each.kind, each.key) or {}).get("webhooks", [])
        if not all(hook["clientConfig"].get("url", "").startswith(ours) for hook in webhooks):
            raise ConfigError(
                f"{Part(each.kind, each.key)} leads to another webhook server; delete it, or "
                "leave out --webhook-url"
            )


def describe_hooks(setup: Setup) -> Iterator[str]:
    specs = [each for each in setup.controllers.values() if each.hooks]
    if not (names := ", ".join(dict.fromkeys(each.root for each in specs))):
        return
    if serves_hooks(setup):
        yield (
            f"The admission hooks of {names} are registered at {setup.config.webhook.url} until "
            "this ends. If the cluster cannot reach that, it refuses the requests that they cover."
        )
        return
    yield (
        f"The admission hooks of {names} do not run here, as the cluster cannot reach this "
        "machine. Unless a deployed webhook server answers, objects are stored without their "
        "defaults and checks. If it can reach you, give --webhook-url https://HOST:PORT."
    )
    if any(each.controller.authorization for each in specs):
        yield "Objects whose author needs a check wait for `trimtab approve`."


def listener_variables(webhook: Webhook) -> dict[str, str]:
    """Listen where the URL leads, unless the settings say otherwise."""
    url = urlsplit(webhook.url)
    implied = {"port": str(url.port or _HTTPS_PORT)}
    if is_loopback(url.hostname or ""):
        implied["host"] = url.hostname or ""
    unset = implied.keys() - webhook.model_fields_set
    return {f"TRIMTAB_WEBHOOK__{name.upper()}": implied[name] for name in unset}


@contextmanager
def registered(api: Api, setup: Setup) -> Iterator[None]:
    wanted = list(configurations(setup))
    try:
        for each in wanted:
            api.apply(each.kind, as_managed(each).to_json(), MANAGER)
        yield
    finally:
        list(delete(api, [Part(each.kind, each.key) for each in wanted]))
