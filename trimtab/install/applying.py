"""Apply the manifests to a cluster."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from trimtab.admission.registration import CONFIGURATION_KINDS, with_tokens
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import AlreadyExists, ApiError
from trimtab.install.collisions import others_workload, refuse_dropping, refuse_taking
from trimtab.install.conversions import refuse_unconvertible
from trimtab.install.credentials import fill_secrets, generated_in
from trimtab.install.labels import MANAGED_BY, MANAGER
from trimtab.install.layout import Layout
from trimtab.install.listing import manifests
from trimtab.install.pruning import prune, remove_unserved_webhooks, stop_workers_that_lose_rights
from trimtab.kube.builtin import CustomResourceDefinition, Namespace, Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, clone
from trimtab.kube.compare import merged
from trimtab.kube.discovery import await_served
from trimtab.kube.kinds import Key
from trimtab.kube.objects import View

_ENFORCE = "pod-security.kubernetes.io/enforce"
_WARN = "pod-security.kubernetes.io/warn"


def install(
    api: Api,
    setup: Setup,
    layout: Layout | None = None,
    *,
    crds_only: bool = False,
    crds: bool = True,
    dropping: Collection[str] = (),
) -> Iterator[str]:
    """Apply each manifest, and say what became of it. `dropping` are controllers to stop."""
    wanted = manifests(setup, layout, crds_only=crds_only, crds=crds)
    hosted = layout is not None and not crds_only
    refuse_dropping(api, setup, dropping, hosted=hosted)
    if hosted:
        refuse_taking(api, setup, wanted)
    yield from refuse_unconvertible(api, setup)
    if hosted or dropping:
        yield from remove_unserved_webhooks(api, setup, wanted, dropping)
    if hosted:
        yield from stop_workers_that_lose_rights(api, setup, wanted)
    for manifest in wanted:
        name = f"{manifest.kind.name.lower()}/{manifest.name}"
        if isinstance(manifest, CustomResourceDefinition):
            applied = _apply_crd(api, manifest)
            await_served(api, manifest.name)
            yield f"{name} {'applied' if applied else 'kept: someone else installed it'}"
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


def _apply_crd(api: Api, crd: View) -> bool:
    live = api.get(crd.kind, crd.key)
    if live is None:
        try:
            api.create(crd.kind, crd.to_json(), MANAGER)
        except AlreadyExists:
            return _apply_crd(api, crd)
        return True
    metadata = live["metadata"]
    # Our label survives `kubectl apply` of another CRD over ours, so ask who wrote the schema.
    authors = {
        entry["manager"]
        for entry in metadata.get("managedFields", [])
        if "f:versions" in entry.get("fieldsV1", {}).get("f:spec", {})
    }
    if metadata.get("labels", {}).get(MANAGED_BY) != MANAGER or authors - {MANAGER}:
        return False
    guard = {"metadata": {"resourceVersion": metadata["resourceVersion"]}}
    api.apply(crd.kind, merged(crd.to_json(), guard), MANAGER)
    return True
