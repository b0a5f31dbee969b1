"""Ray's token authentication."""

import base64
import secrets
from typing import Literal

from trimtab import Pod, Secret
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.models.cluster import ClusterSpec, RayCluster
from trimtab.kinds import EnvVar, EnvVarSource

TOKEN_KEY = "auth_token"
PREFIX = "RAY_AUTH_"
MODE, TOKEN = "RAY_AUTH_MODE", "RAY_AUTH_TOKEN"
BY_KUBERNETES = "RAY_ENABLE_K8S_TOKEN_AUTH"
NEVER_CALLED = (
    "takes only Kubernetes tokens (enableK8sTokenAuth). Trimtab cannot call it, because it never "
    "sends its own token to a pod"
)


def mode_of(spec: ClusterSpec) -> Literal["token", "disabled"] | None:
    """`None` leaves it to Ray and the template. From 2.61, Ray will not start without a choice."""
    if spec.auth_options is not None:
        return spec.auth_options.mode or "token"
    groups = spec.head, *spec.worker_group_specs
    containers = (each for group in groups for each in group.template.spec.containers[:1])
    by_hand = any(each.name.startswith(PREFIX) for ray in containers for each in ray.env)
    return "token" if spec.ray_is_at_least(2, 61) and not by_hand else None


def secret_name(cluster: RayCluster) -> str:
    return _users_secret(cluster) or names.short(cluster.name)


def needs_our_secret(cluster: RayCluster) -> bool:
    has_other = _users_secret(cluster) or cluster.spec.uses_kubernetes_tokens
    return mode_of(cluster.spec) == "token" and not has_other


def new_secret(cluster: RayCluster) -> Secret:
    return Secret(
        metadata={"name": secret_name(cluster), "labels": {keys.CLUSTER: cluster.name}},
        stringData={TOKEN_KEY: base64.b64encode(secrets.token_bytes(32)).decode()},
    )


def variables(cluster: RayCluster) -> list[EnvVar]:
    mode = mode_of(cluster.spec)
    if mode is None:
        return []
    if cluster.spec.uses_kubernetes_tokens:
        return [{"name": MODE, "value": mode}, {"name": BY_KUBERNETES, "value": "true"}]
    source: EnvVarSource = {"secretKeyRef": {"name": secret_name(cluster), "key": TOKEN_KEY}}
    token: list[EnvVar] = [{"name": TOKEN, "valueFrom": source}]
    return [{"name": MODE, "value": mode}, *(token if mode == "token" else [])]


def of_head(head: Pod) -> list[EnvVar]:
    """What a client of this head needs. A token that is written out in its spec is not lent."""
    by_name = {each["name"]: each for each in head.spec["containers"][0].get("env", [])}
    mode, token = by_name.get(MODE), by_name.get(TOKEN, {})
    return [each for each in (mode, token if "valueFrom" in token else None) if each]


def takes_kubernetes_tokens(head: Pod) -> bool:
    return {"name": BY_KUBERNETES, "value": "true"} in head.spec["containers"][0].get("env", [])


def _users_secret(cluster: RayCluster) -> str | None:
    return cluster.spec.auth_options.secret_name if cluster.spec.auth_options else None
