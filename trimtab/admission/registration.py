"""The webhook configurations that point the API server at us."""

import base64
from collections.abc import Iterator, Sequence

from trimtab.admission.conversion import client_config
from trimtab.admission.guards import Guard, guards_of
from trimtab.admission.recovery import NAMESPACE_LABEL, sparing_recovery
from trimtab.config.setup import Setup
from trimtab.engine.approval import secret
from trimtab.errors import NotFound
from trimtab.kube.builtin import MutatingWebhookConfiguration, ValidatingWebhookConfiguration
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, clone
from trimtab.kube.kinds import Kind
from trimtab.kube.objects import View
from trimtab.kube.selectors import Requirement, Selector
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.hooks import Hook

_KINDS: dict[tuple[str, str], tuple[str, type[View]]] = {
    ("mutate", "sign"): ("mutating", MutatingWebhookConfiguration),
    ("validate", "verify"): ("validating", ValidatingWebhookConfiguration),
}
CONFIGURATION_KINDS = [each.kind for _, each in _KINDS.values()]
_CONTROLLER = "trimtab/controller"


def path_of(spec: ControllerSpec, hook: Hook) -> str:
    """The first hook on a kind keeps its path as more are added, so old servers answer there."""
    kind = hook.type.kind
    alike = (e for e in spec.hooks if (e.action, e.type.kind) == (hook.action, kind))
    if hook is not next((each for each in alike if not each.subresource), None):
        return f"/{spec.name}/{hook.action}.{hook.name}"
    group = kind.group.replace(".", "-")
    return f"/{spec.name}/{hook.action}-{group}-{kind.version}-{kind.name.lower()}"


def configurations(setup: Setup) -> Iterator[View]:
    """Without CA bundles and the tokens of signing hooks, which the server injects."""
    for spec in setup.controllers.values():
        if not spec.settings.register_webhooks:
            continue
        for actions, (adjective, kind) in _KINDS.items():
            hooks = [hook for hook in spec.hooks if hook.action in actions]
            webhooks = [each for hook in hooks for each in _webhooks(setup, spec, hook)]
            if "validate" in actions:
                webhooks += (_guard(setup, spec, each) for each in guards_of(setup, spec))
            if webhooks:
                yield kind(
                    metadata={
                        "name": f"{setup.config.installation}-{spec.name}-{adjective}",
                        "labels": {_CONTROLLER: spec.name},
                    },
                    webhooks=webhooks,
                )


def is_registered_by(installation: str, configuration: JSON) -> bool:
    """Both parts of its name may hold hyphens, so a label or a path gives the controller's."""
    clients = (each["clientConfig"] for each in configuration.get("webhooks") or [])
    paths = (each.get("url") or each["service"].get("path", "") for each in clients)
    controllers = [path.rpartition("/")[0].rpartition("/")[2] for path in paths]
    controllers.append((configuration["metadata"].get("labels") or {}).get(_CONTROLLER))
    stem = configuration["metadata"]["name"].rpartition("-")[0]
    return any(stem == f"{installation}-{controller}" for controller in controllers)


def _webhooks(setup: Setup, spec: ControllerSpec, hook: Hook) -> list[JSON]:
    kind, client = hook.type.kind, client_config(setup.config, path_of(spec, hook))
    rule = _rule(kind, [kind.version], [hook.subresource], hook.operations)
    webhook = _entry(_name_of(hook), client, rule) | _terms(setup, spec, hook)
    webhook["objectSelector"] = hook.selector.to_json()
    if hook.action == "sign":
        # The server sets the path, and applying the manifests again would undo that.
        client.get("service", {}).pop("path", None)
        # A later hook may still change the checked fields.
        webhook |= {"failurePolicy": "Ignore", "reinvocationPolicy": "IfNeeded"}
    return sparing_recovery(webhook, hook, _namespaces(setup, spec, hook), setup.config.namespace)


def _guard(setup: Setup, spec: ControllerSpec, guard: Guard) -> JSON:
    versions = [model.kind.version for model in guard.versions.models]
    operations = ["UPDATE"] if guard.hook else ["CREATE", "UPDATE"]
    rule = _rule(guard.versions.stored.kind, versions, guard.subresources, operations)
    webhook = _entry(guard.name, client_config(setup.config, guard.path), rule)
    if guard.hook:
        return webhook | _terms(setup, spec, guard.hook)
    # A list may span every namespace, so the check of conversions leaves none out.
    return webhook | {"namespaceSelector": {}, "failurePolicy": "Fail"}


def _terms(setup: Setup, spec: ControllerSpec, hook: Hook) -> JSON:
    return {
        "namespaceSelector": _namespaces(setup, spec, hook).to_json(),
        "failurePolicy": "Fail" if hook.is_required else "Ignore",
        "timeoutSeconds": hook.timeout,
    }


def _entry(name: str, client: JSON, rule: JSON) -> JSON:
    return {
        "name": name,
        "admissionReviewVersions": ["v1"],
        "clientConfig": client,
        "rules": [rule],
        "sideEffects": "None",
    }


def _rule(
    kind: Kind, versions: list[str], subresources: list[str], operations: Sequence[str]
) -> JSON:
    return {
        "apiGroups": [kind.group],
        "apiVersions": versions,
        "resources": [f"{kind.plural}/{each}".rstrip("/") for each in subresources],
        "operations": list(operations),
        # The default. Left out, a second applier would conflict over the whole list.
        "scope": "*",
    }


def _namespaces(setup: Setup, spec: ControllerSpec, hook: Hook) -> Selector:
    # Our own pods must be able to start while no webhook server is running.
    scope = [Requirement(NAMESPACE_LABEL, "NotIn", (setup.config.namespace,))]
    if spec.settings.namespaces:
        scope.append(Requirement(NAMESPACE_LABEL, "In", tuple(spec.settings.namespaces)))
    scope += Selector.of(spec.settings.webhook_namespace_selector).requirements
    return Selector((*scope, *hook.namespace_selector.requirements))


def _name_of(hook: Hook) -> str:
    return f"{hook.action}.{hook.name}" if hook.checks_authors else hook.name


def with_tokens(api: Api, setup: Setup, configuration: JSON) -> JSON:
    """A copy, in which each signing hook has the path that the server answers on."""
    body = clone(configuration)
    spec = setup.controllers.get(body["metadata"].get("labels", {}).get(_CONTROLLER))
    hooks = {_name_of(hook): hook for hook in (spec.hooks if spec else [])}
    for webhook in body.get("webhooks", []):
        if spec and (hook := hooks.get(webhook["name"])) and hook.action == "sign":
            token = secret.recent(api, spec.home).signer.path_token
            client, path = webhook["clientConfig"], f"{path_of(spec, hook)}.{token}"
            if "service" in client:
                client["service"]["path"] = path
            else:
                client["url"] = setup.config.webhook.url + path
    return body


def inject(api: Api, setup: Setup, ca_bundle: bytes, *, overwrite: bool) -> None:
    """Put the bundle and the tokens in our configurations. Raises `NotFound` if one is absent."""
    encoded = base64.b64encode(ca_bundle).decode()
    missing = []
    for wanted in configurations(setup):
        live = api.get(wanted.kind, wanted.key)
        if live is None:
            missing.append(wanted.name)
            continue
        webhooks = with_tokens(api, setup, live).get("webhooks", [])
        for client in (each["clientConfig"] for each in webhooks if encoded):
            client["caBundle"] = encoded if overwrite else client.get("caBundle") or encoded
        if webhooks != live.get("webhooks", []):
            guard = {"resourceVersion": live["metadata"]["resourceVersion"]}
            api.patch(wanted.kind, wanted.key, {"metadata": guard, "webhooks": webhooks})
    if missing:
        raise NotFound(f"{', '.join(missing)} not found; run `trimtab install`", 404)
