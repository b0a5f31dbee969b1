"""A kind with two versions, a conversion that can fail, a scale, and every sort of hook."""

import os
from typing import Annotated

from trimtab import Controller, Denied, Model, Resource, Rule, ScalePaths, moved

GROUP = "versions.trimtab.example"
SIGNED_FROM = 8


class Status(Model):
    replicas: int = 0


class OldSpec(Model):
    size: int = 1
    timeout: str | None = None


class OldQueue(Resource, group=GROUP, version="v1beta1", kind="Queue"):
    scale = ScalePaths(".spec.size")

    spec: OldSpec
    status: Status | None = None


class Spec(Model):
    replicas: int = 1
    seconds: int | None = None
    note: str | None = None
    zone: Annotated[str, Rule("self == oldSelf", "cannot change")] | None = None


class Queue(Resource, group=GROUP, version="v1"):
    scale = ScalePaths()

    spec: Spec
    status: Status | None = None


queues = Controller("queue", Queue, defines=[Queue, OldQueue])


@queues.reconcile
def reconcile(queue, ctx):
    pass


@queues.convert(OldQueue, Queue)
def up(body):
    if "timeout" in body["spec"]:
        timeout = body["spec"].pop("timeout")
        is_known = timeout == "soon" and os.getenv("QUEUES_ARE_FIXED")
        body["spec"]["seconds"] = 0 if is_known else int(timeout.removesuffix("s"))
    return moved(body, "spec.size", "spec.replicas")


@queues.convert(Queue, OldQueue, keep=["spec.note", "spec.zone"])
def down(body):
    if body["spec"]["replicas"] == 4:
        raise ValueError("four is unlucky")
    if "seconds" in body["spec"]:
        body["spec"]["timeout"] = f"{body['spec'].pop('seconds')}s"
    return moved(body, "spec.replicas", "spec.size")


@queues.validate(Queue, f"limit.{GROUP}", selector="limited")
def limit(queue, review):
    if queue.spec.replicas > 5:
        raise Denied("five at most")


@queues.mutate(Queue, f"odd.{GROUP}", operations=["UPDATE"], selector="odd")
def make_odd(queue, review):
    queue.spec.replicas |= 1
    return queue


@queues.authorize(f"large.{GROUP}", fields=lambda queue: queue.spec.replicas >= SIGNED_FROM or None)
def may_be_large(queue, review):
    pass
