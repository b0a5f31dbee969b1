"""The Widget controller as kopf's tutorial writes one: plain handlers and the official client."""

from typing import Any

import kopf
import kubernetes

WIDGETS = ("bench.trimtab.example", "v1", "widgets")

kubernetes.config.load_kube_config()
configuration = kubernetes.client.Configuration.get_default_copy()
configuration.connection_pool_maxsize = 16
core = kubernetes.client.CoreV1Api(kubernetes.client.ApiClient(configuration))


@kopf.on.startup()
def tune(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.enabled = False
    settings.execution.max_workers = 16


@kopf.on.create(*WIDGETS)
def create(name: str, namespace: str, spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    for number in range(3):
        part = {"metadata": {"name": f"{name}-{number}"}, "data": {"widget": name}}
        kopf.append_owner_reference(part)
        core.create_namespaced_config_map(namespace, part)
    patch.status["value"] = spec["value"]


@kopf.on.update(*WIDGETS)
def update(spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    patch.status["value"] = spec["value"]
