"""Plays the webhook server: its own routes, registered for one test, for the API server to call."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from trimtab.admission.conversion import converted_kinds
from trimtab.admission.metrics import WebhookMetrics
from trimtab.admission.registration import CONFIGURATION_KINDS, configurations, with_tokens
from trimtab.admission.routes import Routes
from trimtab.config.setup import Setup
from trimtab.errors import ApiError, ConfigError, NotFound
from trimtab.install import MANAGER
from trimtab.kube.builtin import LimitRange
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.testing.accounts import Accounts
from trimtab.testing.cluster import Cluster
from trimtab.testing.guard import is_named
from trimtab.testing.listener import Listener
from trimtab.testing.waiting import eventually

_TEST, _CONTROLLER, _CANARY = "trimtab/test-namespace", "trimtab/controller", "trimtab/canary"
_NAMESPACE = "kubernetes.io/metadata.name"


def refuse_unreachable(api: Api, setup: Setup, admission: bool) -> None:
    """Only the sandbox's API server can call this process."""
    if not is_named(api):
        return
    why = "which the API server of a named cluster cannot call in this process; use the sandbox"
    for versions in converted_kinds(setup):
        raise ConfigError(f"controller {versions.controller} has conversions, {why}")
    for spec in setup.controllers.values():
        if admission and (hooks := sorted({each.name for each in spec.controller.hooks})):
            raise ConfigError(
                f"controller {spec.name} has admission hooks ({', '.join(hooks)}), {why}, "
                "or test without them: Harness(..., admission=False)"
            )


def serve_hooks(cluster: Cluster, setup: Setup, deployed: Setup, accounts: Accounts) -> None:
    """Until the cluster's `cleanups` close. Returns once the API server calls them."""
    # On a named cluster, only our optional check for typos is left, which reconciles repeat.
    if is_named(cluster.api) or not any(configurations(deployed)):
        return
    api, home = cluster.api, setup.config.namespace
    routes = Routes(setup, accounts.of("webhook", setup.roots[0].name))
    cluster.cleanups.callback(routes.close)
    listener = Listener(routes.application(WebhookMetrics()))
    cluster.cleanups.callback(listener.close)
    cluster.cleanups.callback(_remove_unless_gone, cluster, setup)

    webhook = deployed.config.webhook.model_copy(update={"url": listener.url})
    here = replace(deployed, config=deployed.config.model_copy(update={"webhook": webhook}))
    for configuration in configurations(here):
        watched = setup.controllers[configuration.labels[_CONTROLLER]].settings.namespaces
        body, canary = with_tokens(api, here, configuration.to_json()), secrets.token_hex(8)
        for each in body["webhooks"]:
            _narrow(each, watched)
        body["webhooks"].append(_canary(canary, listener.url))
        for each in body["webhooks"]:
            each["clientConfig"]["caBundle"] = listener.authority
        body["metadata"]["name"] = f"{cluster.namespace}-{configuration.name}"
        body["metadata"]["labels"] |= {_TEST: cluster.namespace, _CANARY: canary}
        api.apply(configuration.kind, body, MANAGER)
        eventually(partial(_is_called, api, home, canary))


def remove_hooks(cluster: Cluster, setup: Setup) -> None:
    """Those that any Harness of this test has registered for these controllers."""
    selector = f"{_TEST}={cluster.namespace},{_CONTROLLER} in ({','.join(setup.controllers)})"
    for kind in CONFIGURATION_KINDS:
        for body in cluster.api.list(kind, selector=selector):
            _remove(cluster.api, setup.config.namespace, kind, body)


def _remove_unless_gone(cluster: Cluster, setup: Setup) -> None:
    with suppress(ApiError):  # The control plane may have stopped first.
        remove_hooks(cluster, setup)


def _remove(api: Api, home: str, kind: Kind, body: JSON) -> None:
    with suppress(NotFound):
        api.delete(kind, Key.of(body))
    eventually(lambda: not _is_called(api, home, body["metadata"]["labels"][_CANARY]))


def _narrow(webhook: JSON, namespaces: Sequence[str]) -> None:
    """To the test's. A hook on Namespaces is left alone, or it would meet no new one."""
    resources = {each.partition("/")[0] for rule in webhook["rules"] for each in rule["resources"]}
    if namespaces and "namespaces" not in resources:
        selector = webhook.setdefault("namespaceSelector", {})
        ours = {"key": _NAMESPACE, "operator": "In", "values": list(namespaces)}
        selector["matchExpressions"] = [*selector.get("matchExpressions", []), ours]


def _canary(canary: str, url: str) -> JSON:
    """An API server hears of a configuration a moment after it has stored it.

    This webhook shows when: it matches only `_is_called`'s request, and always fails.
    """
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": [LimitRange.kind.plural]}
    return {
        "name": f"{canary}.testing.trimtab",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": f"{url}/nowhere"},
        "rules": [rule | {"operations": ["CREATE"]}],
        "objectSelector": {"matchLabels": {_CANARY: canary}},
        "sideEffects": "None",
    }


def _is_called(api: Api, home: str, canary: str) -> bool:
    probe = LimitRange(metadata={"name": "canary", "labels": {_CANARY: canary}}).to_json()
    try:
        api.request("POST", LimitRange.kind.path(home), probe, query={"dryRun": "All"})
    except ApiError as error:
        return canary in str(error)
    return False
