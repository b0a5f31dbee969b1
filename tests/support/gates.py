"""A controller with a hook for each option of `mutate` and `validate`."""

import asyncio
import time

from trimtab import (
    Controller,
    Denied,
    Fault,
    Invalid,
    Model,
    Permission,
    Resource,
    ScalePaths,
)
from trimtab.kinds import ConfigMap, Deployment, Pod, PriorityClass

GROUP = "gates.test.example"


class GateSpec(Model):
    do: str = ""
    replicas: int = 1
    seen: list[str] | None = None


class GateStatus(Model):
    replicas: int = 0


class Gate(Resource, group=GROUP, version="v1"):
    scale = ScalePaths()

    spec: GateSpec
    status: GateStatus | None = None


gates = Controller("gates", Gate)
gates.reconcile(lambda gate, ctx: None)


def misbehave(obj, review):
    match obj.annotations.get("fault"):
        case "raise":
            raise RuntimeError("a secret")
        case "hang":
            time.sleep(6)
        case "deny":
            raise Denied("as asked")


@gates.validate(Gate, f"first.{GROUP}")
def first(gate, review):
    if gate.spec.replicas > 2:
        review.warn(f'{gate.spec.replicas} replicas\n  are "many", né')
    if gate.spec.replicas > 5:
        raise Invalid([Fault("spec.replicas", "five at most")])


@gates.validate(Gate, f"second.{GROUP}")
def second(gate, review):
    if gate.spec.replicas == 4:
        raise Denied("four is unlucky")


for name in ("one", "two"):

    @gates.mutate(Gate, f"{name}.{GROUP}")
    def sign_in(gate, review, name=name):
        gate.spec.seen = [*(gate.spec.seen or []), name]
        review.warn(f"{name} was here")
        return gate


gates.validate(Gate, f"strict.{GROUP}", selector="hook=strict", timeout=2)(misbehave)
gates.validate(Gate, f"lenient.{GROUP}", selector="hook=lenient", timeout=2, required=False)(
    misbehave
)


@gates.validate(Gate, f"waits.{GROUP}", selector="hook=waits", timeout=2)
async def waits(gate, review):
    await asyncio.sleep(60)


@gates.validate(Gate, f"production.{GROUP}", namespace_selector="stage=production")
def production(gate, review):
    raise Denied(f"not in {review.namespace}")


@gates.validate(Gate, f"delete.{GROUP}", operations=["DELETE"], selector="keep")
def keep(gate, review):
    review.warn(f"{review.operation} {review.name} {review.options.get('propagationPolicy')}")
    if gate.labels["keep"] == "yes":
        raise Invalid([Fault("metadata.labels.keep", "remove it first")])


@gates.mutate(Gate, f"status.{GROUP}", subresource="status")
def cap_status(gate, review):
    gate.status.replicas = min(gate.status.replicas, review.old.spec.replicas)
    return gate


@gates.authorize(f"author.{GROUP}", fields=lambda gate: gate.spec.do or None)
def check_author(gate, review):
    review.warn(f"{review.author.name} asked")
    misbehave(gate, review)


@gates.mutate(Deployment, f"scale.{GROUP}", subresource="scale", namespace_selector="gates")
def cap_scale(scale, review):
    review.warn(f"{scale.kind.name} of {review.name} was {review.old.spec['replicas']}")
    scale.spec["replicas"] = min(scale.spec["replicas"], 2)
    return scale


@gates.validate(
    Pod,
    f"eviction.{GROUP}",
    subresource="eviction",
    namespace_selector="gates",
    permissions=[Permission(Pod, "get")],
)
def evict(eviction, review):
    if "keep" in review.get(Pod, review.name).labels:
        raise Denied(f"no {eviction.kind.name} of {review.name}")


@gates.validate(Pod, f"exec.{GROUP}", subresource="exec", namespace_selector="gates")
def no_shell(options, review):
    raise Denied(f"no {review.operation} to {review.name} for {options.to_json()['command']}")


gates.validate(ConfigMap, f"namespaced.{GROUP}")(misbehave)
gates.validate(PriorityClass, f"cluster.{GROUP}")(misbehave)
