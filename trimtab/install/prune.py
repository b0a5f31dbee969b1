"""What an earlier `install` made, and this one does not want."""

from collections.abc import Collection, Iterator, Sequence

from trimtab.config.setup import Setup
from trimtab.install.collisions import our_webhooks
from trimtab.install.conversions import converted_for, refuse_stranding, retire_conversions
from trimtab.install.labels import managed_selector, name_of
from trimtab.install.stopping import is_single_pod
from trimtab.install.uninstall import ACCESS_MODELS, Part, delete
from trimtab.kube import builtin
from trimtab.kube.builtin import Deployment, Secret, Service, ServiceAccount
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.objects import View

_AT_HOME = (Deployment, builtin.PodDisruptionBudget, Service, builtin.NetworkPolicy, ServiceAccount)


def remove_unserved_webhooks(
    api: Api, setup: Setup, wanted: Sequence[View], dropping: Collection[str]
) -> Iterator[str]:
    """Before the servers change: a hook that they no longer serve refuses every request."""
    converted = converted_for(api, setup.config, dropping)
    refuse_stranding(converted)
    yield from retire_conversions(api, converted)
    kept = {Part(each.kind, each.key) for each in wanted}
    for part, name, _ in our_webhooks(api, setup.config.installation):
        spec = setup.controllers.get(name)
        if name in dropping or (spec and spec.settings.register_webhooks):
            yield from delete(api, {part} - kept)


def prune(api: Api, setup: Setup, wanted: Sequence[View]) -> Iterator[str]:
    """Roles and rights go. What may still be in use, or cannot be made again, is only named."""
    config = setup.config
    # A forgotten flag must not remove a pool of workers, or the Redis that old pods still use.
    in_doubt = {name_of(config, f"worker-{each.name}") for each in setup.roots}
    in_doubt |= {name_of(config, "redis")}
    in_doubt -= {each.name for each in wanted if each.kind == Deployment.kind}
    if any(map(is_single_pod, wanted)):
        in_doubt.clear()  # Their pods are gone.
    for part in _leftovers(api, setup, wanted):
        if part.kind == Secret.kind or part.key.name in in_doubt:
            yield f"{part} is no longer needed; delete it"
        else:
            yield from delete(api, [part])


def _leftovers(api: Api, setup: Setup, wanted: Sequence[View]) -> Iterator[Part]:
    kept = {Part(each.kind, each.key) for each in wanted}
    ours = managed_selector(setup.config)
    for model in (*_AT_HOME, Secret, *ACCESS_MODELS):
        namespace = "" if model in ACCESS_MODELS else setup.config.namespace
        for page in api.pages(model.kind, namespace, ours, metadata_only=True):
            found = (Part(model.kind, Key.of(body)) for body in page.items)
            yield from (part for part in found if part not in kept)
