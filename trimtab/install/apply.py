"""Apply the manifests to a cluster."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from trimtab.admission.registration import CONFIGURATION_KINDS, with_tokens
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import ApiError
from trimtab.install.collisions import others_workload, refuse_dropping, refuse_taking
from trimtab.install.conversions import refuse_unconvertible
from trimtab.install.crds import updating
from trimtab.install.crds.updating import Update
from trimtab.install.credentials import fill_secrets, generated_in
from trimtab.install.labels import MANAGER
from trimtab.install.layout import Layout
from trimtab.install.manifests import manifests
from trimtab.install.prune import prune, remove_unserved_webhooks
from trimtab.install.redis import keeping_redis_pod, require_sidecars
from trimtab.install.stopping import stop_other_layout, stop_workers_that_lose_rights
from trimtab.kube.builtin import CustomResourceDefinition, Namespace, Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, clone
from trimtab.kube.discovery import await_served
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged
from trimtab.kube.objects import View
from trimtab.kube.structural.crds import client_of, trusting

_ENFORCE = "pod-security.kubernetes.io/enforce"
_WARN = "pod-security.kubernetes.io/warn"


class Caveat(str):
    """A line of `install`'s that matters even where the others are not shown."""


class NotUpdated(Caveat):
    """It names a CRD that differs from ours, and is someone else's."""


def install(
    api: Api,
    setup: Setup,
    layout: Layout | None = None,
    *,
    crds_only: bool = False,
    crds: bool = True,
    dropping: Collection[str] = (),
    allow_data_loss: Collection[str] = (),
) -> Iterator[str]:
    """Apply each manifest, and say what became of it.

    `dropping` are controllers to stop. `allow_data_loss` are CRDs whose objects may be harmed.
    """
    if layout and not crds_only:
        if layout.single_pod and not layout.redis_secret:
            require_sidecars(api)
        layout = keeping_redis_pod(api, setup.config, layout)
    wanted = manifests(setup, layout, crds_only=crds_only, crds=crds)
    hosted = layout is not None and not crds_only
    refuse_dropping(api, setup, dropping, hosted=hosted)
    if hosted:
        refuse_taking(api, setup, wanted)
    updates = _reviewed_crds(api, setup.config, wanted, allow_data_loss)
    yield from map(Caveat, refuse_unconvertible(api, setup, allow_data_loss))
    # The guard of conversions that are gone would refuse every write, wherever the roles run.
    is_unguarded = not crds_only and any(each.ends_conversions for each in updates.values())
    if hosted or dropping or is_unguarded:
        yield from remove_unserved_webhooks(api, setup, wanted, dropping)
    if hosted:
        yield from stop_workers_that_lose_rights(api, setup, wanted)
    for manifest in wanted:
        name = f"{manifest.kind.name.lower()}/{manifest.name}"
        if isinstance(manifest, CustomResourceDefinition):
            update = updating.carry_out(api, updates[manifest.name], allow_data_loss)
            await_served(api, manifest.name)
            yield from _outcome(name, update)
        elif manifest.kind == Namespace.kind and manifest.name == setup.config.namespace:
            yield f"{name} {_apply_namespace(api, manifest, hosted=hosted)}"
        elif manifest.kind in CONFIGURATION_KINDS:
            body = _trusting(api, setup.config, manifest)
            with suppress(ApiError):  # There is no key yet. The server adds tokens as it starts.
                body = with_tokens(api, setup, body)
            api.apply(manifest.kind, body, MANAGER)
            yield f"{name} applied"
        else:
            api.apply(manifest.kind, manifest.to_json(), MANAGER)
            yield f"{name} applied"
    if layout and not crds_only:
        yield from fill_secrets(api, setup.config, generated_in(layout))
        yield from stop_other_layout(api, setup, wanted)
        yield from prune(api, setup, wanted)


def _trusting(api: Api, config: Config, configuration: View) -> JSON:
    """With the authority of a server that is already up, a new configuration refuses nothing."""
    live = api.get(configuration.kind, configuration.key) or {}
    bundles = [each["clientConfig"].get("caBundle") for each in live.get("webhooks", [])]
    body = clone(configuration.to_json())
    if bundle := next(filter(None, bundles), None) or _authority(api, config):
        for webhook in body["webhooks"]:
            webhook["clientConfig"]["caBundle"] = bundle
    return body


def _authority(api: Api, config: Config) -> str | None:
    if config.webhook.cert_dir and config.webhook.url:
        return None  # Its files are not that Secret's, and it overwrites no bundle.
    try:
        secret = api.get(Secret.kind, Key(config.namespace, config.webhook.secret))
    except ApiError:
        return None  # The server puts it in as it starts.
    return Secret.from_json(secret).data.get("ca.crt") if secret else None


def _apply_namespace(api: Api, namespace: View, *, hosted: bool) -> str:
    """Pod security applies to every pod in it, so it is restricted only if all of them are ours."""
    live = api.get(namespace.kind, namespace.key)
    labels = Namespace.from_json(live).labels if live else {}
    if level := labels.get(_ENFORCE):
        return f"kept, with {level} pod security"
    if not hosted:
        api.apply(namespace.kind, namespace.to_json(), MANAGER)
        return "applied"
    if workload := live and others_workload(api, namespace.name):
        return f"kept, without restricted pod security: it also holds {workload}"
    restricted = {"metadata": {"labels": {_ENFORCE: "restricted", _WARN: "restricted"}}}
    api.apply(namespace.kind, merged(namespace.to_json(), restricted), MANAGER)
    return "applied"


def _reviewed_crds(
    api: Api, config: Config, wanted: Sequence[View], allowed: Collection[str]
) -> dict[str, Update]:
    """Raises, having changed nothing, unless every one can be installed."""
    crds = [each.to_json() for each in wanted if isinstance(each, CustomResourceDefinition)]
    authority = _authority(api, config) if any(map(client_of, crds)) else None
    updates = [updating.review(api, trusting(each, authority)) for each in crds]
    updating.refuse_losses(updates, allowed)
    for each in updates:
        updating.dry_run_update(api, each)
    return {each.name: each for each in updates}


def _outcome(name: str, update: Update) -> Iterator[str]:
    if update.is_kept:
        line = f"{name} kept: someone else installed it"
        yield NotUpdated(line) if update.differs else line
        return
    yield f"{name} applied"
    yield from (Caveat(f"{name}, as allowed: {each}") for each in update.losses)
    if update.unchecked:
        yield Caveat(f"{name} {updating.UNCHECKED}: {', '.join(update.unchecked)}")
