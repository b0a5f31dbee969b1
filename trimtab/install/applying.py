"""Apply the manifests to a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from trimtab.admission.registration import CONFIGURATION_KINDS, with_tokens
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import AlreadyExists, ApiError
from trimtab.install.credentials import fill_secrets, generated_in
from trimtab.install.labels import MANAGED_BY, MANAGER, labels_of
from trimtab.install.layout import Layout
from trimtab.install.listing import manifests
from trimtab.kube.builtin import CustomResourceDefinition, Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, clone
from trimtab.kube.compare import merged
from trimtab.kube.discovery import await_served
from trimtab.kube.kinds import Key
from trimtab.kube.objects import View
from trimtab.kube.selectors import Selector


def install(
    api: Api,
    setup: Setup,
    layout: Layout | None = None,
    *,
    crds_only: bool = False,
    crds: bool = True,
) -> Iterator[str]:
    """Apply each manifest, and say what became of it."""
    wanted = manifests(setup, layout, crds_only=crds_only, crds=crds)
    for manifest in wanted:
        name = f"{manifest.kind.name.lower()}/{manifest.name}"
        if isinstance(manifest, CustomResourceDefinition):
            applied = _apply_crd(api, manifest)
            await_served(api, manifest.name)
            yield f"{name} {'applied' if applied else 'kept: someone else installed it'}"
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
        yield from _leftovers(api, setup.config, wanted)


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


def _leftovers(api: Api, config: Config, wanted: Sequence[View]) -> Iterator[str]:
    """Named and not deleted: a forgotten flag must not remove a pool of workers."""
    ours = str(Selector.of(labels_of(config) | {MANAGED_BY: MANAGER}))
    kept = {(each.kind, each.key) for each in wanted}
    for kind in dict.fromkeys(each.kind for each in wanted):
        for page in api.pages(kind, selector=ours, metadata_only=True):
            for key in (Key.of(body) for body in page.items if (kind, Key.of(body)) not in kept):
                where = f" in {key.namespace}" if key.namespace else ""
                yield f"{kind.name.lower()}/{key.name}{where} is no longer needed; delete it"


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
