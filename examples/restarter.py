"""A built-in kind, with admission hooks: rolls a Deployment when a ConfigMap it mounts changes.

It acts on those with the label example.com/restart=true.

trimtab dev --load examples/restarter.py
"""

import hashlib
import json
from collections.abc import Iterable

from trimtab import (
    JSON,
    Context,
    Controller,
    Fault,
    Invalid,
    Key,
    Permission,
    Reader,
    Review,
    merged,
)
from trimtab.kinds import ConfigMap, Deployment

CHOSEN = "example.com/restart=true"
DIGEST = "example.com/config-digest"

restarter = Controller(
    "restarter", Deployment, selector=CHOSEN, permissions=[Permission(Deployment, "patch")]
)


@restarter.index(Deployment)
def by_config_map(deployment: Deployment) -> Iterable[str]:
    return [f"{deployment.namespace}/{name}" for name in mounted_by(deployment)]


@restarter.watch(ConfigMap)
def users_of(config: ConfigMap) -> Iterable[Key]:
    return [by_config_map.having(f"{config.namespace}/{config.name}")]


@restarter.reconcile
def reconcile(deployment: Deployment, ctx: Context) -> None:
    ctx.patch(deployment, stamp_for(deployment, ctx))


@restarter.mutate(
    Deployment, "stamp.example.com", selector=CHOSEN, permissions=[Permission(ConfigMap, "get")]
)
def stamp(deployment: Deployment, review: Review[Deployment]) -> Deployment:
    """Otherwise the first reconcile would roll pods that have only just started."""
    return Deployment.from_json(merged(deployment.to_json(), stamp_for(deployment, review)))


@restarter.validate(Deployment, "check.example.com", selector=CHOSEN)
def check(deployment: Deployment, review: Review[Deployment]) -> None:
    # A hook is also called for the update that takes its label away.
    if "example.com/restart" in deployment.labels and not mounted_by(deployment):
        problem = f"mount a ConfigMap, or remove the label {CHOSEN}"
        raise Invalid([Fault("spec.template.spec.volumes", problem)])


def mounted_by(deployment: Deployment) -> list[str]:
    volumes = deployment.spec["template"]["spec"].get("volumes", [])
    return sorted({each["configMap"]["name"] for each in volumes if "configMap" in each})


def stamp_for(deployment: Deployment, reader: Reader) -> JSON:
    """A patch to the pod template, any change of which rolls the pods."""
    configs = (reader.get(ConfigMap, name) for name in mounted_by(deployment))
    contents = [[each.data, each.to_json().get("binaryData")] if each else None for each in configs]
    digest = hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()
    return {"spec": {"template": {"metadata": {"annotations": {DIGEST: digest}}}}}
