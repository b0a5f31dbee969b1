"""The Deployment and the disruption budget of each role."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from trimtab.config.registry import find_controllers, is_path
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install.credentials import generated_in
from trimtab.install.files import FOLDER, config_name, ports_of
from trimtab.install.labels import labels_of, metadata_of, name_of
from trimtab.install.layout import STANDALONE, Component, Layout
from trimtab.install.pods import LOCKED_DOWN, deployment, from_secret
from trimtab.install.redis import OWN_FOLDER, redis_sidecar, redis_variables
from trimtab.install.remotes import remote_volumes
from trimtab.kube.builtin import PodDisruptionBudget
from trimtab.kube.codec import JSON, encode
from trimtab.kube.objects import View

METRICS_LABEL = {"trimtab/metrics": "true"}
_USER = 65532
_GRACE_SECONDS = 30
_ENDPOINT_REMOVAL_SECONDS = 5


def role_workload(
    setup: Setup, layout: Layout, component: Component, files: Mapping[str, str]
) -> Iterator[View]:
    config = setup.config
    volumes = list(_volumes(config, layout, component))
    is_alone = component.role == STANDALONE
    base = {
        "image": layout.image,
        "resources": {"requests": {"cpu": "100m", "memory": "208Mi" if is_alone else "128Mi"}},
        "securityContext": LOCKED_DOWN,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": volume["name"], "mountPath": path} for path, volume in volumes],
    }
    settings = _settings(setup, layout, component)
    container = {
        "name": component.role,
        **base,
        "args": [component.role],
        "env": [*settings, *_credentials(config, layout, component)],
        **_listeners(config, component),
    }
    pod: JSON = {
        "automountServiceAccountToken": component.uses_api,
        "terminationGracePeriodSeconds": _grace(component),
        "containers": [container],
        "volumes": [volume for _, volume in volumes],
    }
    if component.runs("watch"):
        arguments = ["fill-secrets", *(f"--only={part}" for part in generated_in(layout))]
        pod["initContainers"] = [{"name": "secrets", **base, "args": arguments, "env": settings}]
    if is_alone and not layout.redis_secret:
        pod["initContainers"].append(redis_sidecar(config, layout))
    if component.runs("webhook"):
        # It serves on until the API server has heard that it is leaving.
        pause = {"exec": {"command": ["sleep", str(_ENDPOINT_REMOVAL_SECONDS)]}}
        container["lifecycle"] = {"preStop": pause}

    metadata = {
        "labels": METRICS_LABEL if component.serves_metrics else {},
        # Roles read their files once, so a change must replace the pods.
        "annotations": {"trimtab/files": hashlib.sha256(encode(files)).hexdigest()[:16]},
    }
    spec = {
        "replicas": component.replicas,
        "strategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": "25%"}},
        "template": {"metadata": metadata, "spec": pod},
    }
    yield deployment(config, component.name, _USER, spec)
    if component.uses_api and not is_alone:
        yield PodDisruptionBudget(
            metadata=metadata_of(config, component.name),
            spec={
                "selector": {"matchLabels": labels_of(config, component.name)},
                "maxUnavailable": "50%" if component.role == "worker" else 1,
                "unhealthyPodEvictionPolicy": "AlwaysAllow",
            },
        )


def _grace(component: Component) -> int:
    """A worker finishes what it is running."""
    longest = max(each.settings.timeout for each in component.controllers)
    return _GRACE_SECONDS + (math.ceil(longest) if component.runs("worker") else 0)


def _settings(setup: Setup, layout: Layout, component: Component) -> list[JSON]:
    """Variables and not flags, so that `kubectl exec ... trimtab status` has them too."""
    names = [each.name for each in component.roots]
    values = {
        "TRIMTAB_CONFIG": f"{FOLDER}/{config_name(setup, component)}",
        "TRIMTAB_CONTROLLERS": ",".join(names),
    }
    if needs_loading(component, layout.load):
        loads = (f"{FOLDER}/{Path(each).name}" if is_path(each) else each for each in layout.load)
        values["TRIMTAB_LOAD"] = ":".join(loads)
    return [{"name": name, "value": value} for name, value in values.items()]


def needs_loading(component: Component, load: Sequence[str]) -> bool:
    """Loading enables everything that is loaded, unless some of it is named."""
    names = [each.name for each in component.roots]
    return any(each.name in names for each in find_controllers([], load))


def _credentials(config: Config, layout: Layout, component: Component) -> Iterator[JSON]:
    if component.uses_redis:
        yield from redis_variables(config, layout)
    if component.runs("flower"):
        yield from_secret("TRIMTAB_FLOWER__PASSWORD", name_of(config, "flower"), "password")


def _listeners(config: Config, component: Component) -> JSON:
    served = {"health", *(["metrics"] if component.serves_metrics else [])}

    def probe(path: str, **timing: int) -> JSON:
        return {"httpGet": {"path": path, "port": "health"}, "timeoutSeconds": 5, **timing}

    return {
        "ports": [
            {"name": name, "containerPort": port}
            for name, port in ports_of(config).items()
            if name in served or component.runs(name)
        ],
        "startupProbe": probe(config.health.liveness_path, periodSeconds=2, failureThreshold=60),
        "livenessProbe": probe(config.health.liveness_path, periodSeconds=20),
        "readinessProbe": probe(config.health.readiness_path, periodSeconds=5),
    }


def _volumes(config: Config, layout: Layout, component: Component) -> Iterator[tuple[str, JSON]]:
    """Each with the path that it is mounted at."""

    def secret(volume: str, name: str) -> JSON:
        return {"name": volume, "secret": {"secretName": name}}

    yield "/tmp", {"name": "tmp", "emptyDir": {}}
    yield FOLDER, {"name": "config", "configMap": {"name": name_of(config, "config")}}
    if config.log_file and not (folder := "/" / config.log_file.parent).is_relative_to("/tmp"):
        if not folder.name:
            raise ConfigError("log_file: in a pod it needs a folder, such as /var/log/trimtab")
        yield str(folder), {"name": "logs", "emptyDir": {}}
    if component.uses_redis and layout.redis_ca:
        yield OWN_FOLDER, secret("redis", layout.redis_secret)
    yield from remote_volumes(config, component)
    if component.runs("webhook") and config.webhook.cert_dir:
        yield str("/" / config.webhook.cert_dir), secret("webhook", config.webhook.secret)
    if component.serves_metrics and config.metrics.cert_dir:
        name = name_of(config, "metrics-certificate")
        yield str("/" / config.metrics.cert_dir), secret("metrics", name)
