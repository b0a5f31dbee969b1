"""The webhook configurations that point the API server at us."""

import base64
from collections.abc import Iterator

from trimtab.config.setup import Setup
from trimtab.engine.declarations import Hook
from trimtab.engine.enabled import Enabled
from trimtab.errors import NotFound
from trimtab.kube.builtin import MutatingWebhookConfiguration, ValidatingWebhookConfiguration
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.objects import View
from trimtab.kube.selectors import Requirement, Selector

_KINDS = {
    "mutate": ("mutating", MutatingWebhookConfiguration),
    "validate": ("validating", ValidatingWebhookConfiguration),
}
CONFIGURATION_KINDS = [each.kind for _, each in _KINDS.values()]
_NAMESPACE_LABEL = "kubernetes.io/metadata.name"


def path_of(enabled: Enabled, hook: Hook) -> str:
    kind = hook.type.kind
    group = kind.group.replace(".", "-")
    return f"/{enabled.name}/{hook.action}-{group}-{kind.version}-{kind.name.lower()}"


def configurations(setup: Setup) -> Iterator[View]:
    """Without CA bundles, which the server injects."""
    for enabled in setup.controllers.values():
        if not enabled.settings.register_webhooks:
            continue
        for action, (adjective, kind) in _KINDS.items():
            if hooks := [hook for hook in enabled.controller.hooks if hook.action == action]:
                yield kind(
                    metadata={"name": f"{setup.config.installation}-{enabled.name}-{adjective}"},
                    webhooks=[_webhook(setup, enabled, hook) for hook in hooks],
                )


def is_registered_by(installation: str, configuration: JSON) -> bool:
    """Both parts of its name may hold hyphens, so the controller's is read from a hook's path."""
    clients = (each["clientConfig"] for each in configuration.get("webhooks") or [])
    paths = (each.get("url") or each["service"].get("path", "") for each in clients)
    controllers = (path.rpartition("/")[0].rpartition("/")[2] for path in paths)
    stem = configuration["metadata"]["name"].rpartition("-")[0]
    return any(stem == f"{installation}-{controller}" for controller in controllers)


def _webhook(setup: Setup, enabled: Enabled, hook: Hook) -> JSON:
    config, kind, path = setup.config, hook.type.kind, path_of(enabled, hook)
    service = {"namespace": config.namespace, "name": config.webhook.service, "path": path}
    # Our own pods must be able to start while no webhook server is running.
    scope = [Requirement(_NAMESPACE_LABEL, "NotIn", (config.namespace,))]
    if enabled.settings.namespaces:
        scope.append(Requirement(_NAMESPACE_LABEL, "In", tuple(enabled.settings.namespaces)))
    scope += Selector.of(enabled.settings.webhook_namespace_selector).requirements
    return {
        "name": hook.name,
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": config.webhook.url + path}
        if config.webhook.url
        else {"service": service},
        "rules": [
            {
                "apiGroups": [kind.group],
                "apiVersions": [kind.version],
                "resources": [kind.plural],
                "operations": list(hook.operations),
                # The default. Left out, a second applier would conflict over the whole list.
                "scope": "*",
            }
        ],
        "namespaceSelector": Selector(tuple(scope)).to_json(),
        "objectSelector": hook.selector.to_json(),
        "failurePolicy": "Fail",
        "sideEffects": "None",
    }


def inject(api: Api, setup: Setup, ca_bundle: bytes, *, overwrite: bool) -> None:
    """Put the bundle in each of our configurations. Raises `NotFound` if one is not installed."""
    encoded = base64.b64encode(ca_bundle).decode()
    missing = []
    for wanted in configurations(setup):
        live = api.get(wanted.kind, wanted.key)
        if live is None:
            missing.append(wanted.name)
            continue
        clients = [webhook["clientConfig"] for webhook in live.get("webhooks", [])]
        stale = [each for each in clients if each.get("caBundle", "") != encoded]
        if stale := [each for each in stale if overwrite or not each.get("caBundle")]:
            for client in stale:
                client["caBundle"] = encoded
            guard = {"resourceVersion": live["metadata"]["resourceVersion"]}
            api.patch(wanted.kind, wanted.key, {"metadata": guard, "webhooks": live["webhooks"]})
    if missing:
        raise NotFound(f"{', '.join(missing)} not found; run `trimtab install`", 404)
