"""Stands in for the kubelet of every node: python -m trimtab.sandbox.node [SETUP_FILE]

It has a loop of its own, so that pods keep moving while a test breaks Redis or the workers.
With a `NodeSetup` it runs the pods that were asked for. All others are simulated.
"""

import heapq
import queue
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from trimtab.engine import events
from trimtab.errors import AlreadyExists, ApiError, Conflict, NotFound
from trimtab.kube.builtin import Namespace, Node, Pod
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.startup import patiently
from trimtab.kube.transport import Transport
from trimtab.logs import Outage, configure_logging, log
from trimtab.sandbox.pods.settings import NodeSetup
from trimtab.sandbox.simulation import BadAnnotation, next_step

DEFAULT_NODE = "sandbox"
DEFAULT_CAPACITY = {"cpu": "1000", "memory": "4Ti", "ephemeral-storage": "100Ti", "pods": "10000"}
NOT_READY = "node.kubernetes.io/not-ready"
RETRY_SECONDS = 0.5

Item = tuple[Kind, Key]


def node_manifest(
    name: str, labels: Mapping[str, str] | None = None, capacity: Mapping[str, str] | None = None
) -> JSON:
    """Create this, and the stand-in makes it a node that takes pods."""
    resources = DEFAULT_CAPACITY | dict(capacity or {})
    standard = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    return Node(
        metadata={"name": name, "labels": standard | dict(labels or {})},
        status={"capacity": resources, "allocatable": resources},
    ).to_json()


class StandIn:
    def __init__(self, api: Api, setup: NodeSetup | None = None) -> None:
        self._api = api
        self._objects: dict[Item, JSON] = {}
        self._changed: queue.SimpleQueue[Item] = queue.SimpleQueue()
        self._timers: list[tuple[float, Key, str]] = []
        self._runtime = None
        if setup:
            from trimtab.sandbox.pods.runtime import Runtime

            self._runtime = Runtime(api, setup, self._known)

    def run(self) -> None:
        patiently(self._register)
        kinds = [Namespace.kind, Node.kind, Pod.kind]
        if self._runtime:
            self._runtime.start()
            kinds += self._runtime.kinds
        for kind in kinds:
            threading.Thread(target=self._follow, args=(kind,), daemon=True).start()
        while True:
            kind, key = self._next()
            try:
                self._tend(kind, key)
            except (Conflict, NotFound):
                continue  # The change that caused it is on its way.
            except ApiError as error:
                log.warning("will retry", object=str(key), error=str(error))
                self._later(kind, key, RETRY_SECONDS)

    def _register(self) -> None:
        with suppress(AlreadyExists):
            self._api.create(Node.kind, node_manifest(DEFAULT_NODE))

    def _follow(self, kind: Kind) -> None:
        outage = Outage()
        while True:
            try:
                version, vanished = "", {Key.of(body) for body in self._known(kind)}
                for page in self._api.pages(kind):
                    version = page.version
                    for body in page.items:
                        vanished.discard(Key.of(body))
                        self._note(kind, body)
                for key in vanished:
                    self._drop(kind, key)
                for event in self._api.watch(kind, version, 600):
                    if event.type == "DELETED":
                        self._drop(kind, Key.of(event.body))
                    elif event.type != "BOOKMARK":
                        self._note(kind, event.body)
                outage.over()
            except ApiError as error:
                time.sleep(outage.failed(error))

    def _note(self, kind: Kind, body: JSON) -> None:
        self._objects[kind, Key.of(body)] = body
        self._changed.put((kind, Key.of(body)))

    def _drop(self, kind: Kind, key: Key) -> None:
        self._objects.pop((kind, key), None)
        self._changed.put((kind, key))

    def _known(self, kind: Kind) -> list[JSON]:
        return [body for (each, _), body in self._objects.copy().items() if each is kind]

    def _later(self, kind: Kind, key: Key, seconds: float) -> None:
        heapq.heappush(self._timers, (time.monotonic() + seconds, key, kind.name))

    def _next(self) -> Item:
        while True:
            wait = self._timers[0][0] - time.monotonic() if self._timers else None
            if wait is not None and wait <= 0:
                _, key, name = heapq.heappop(self._timers)
                return (Pod.kind if name == Pod.kind.name else Node.kind), key
            with suppress(queue.Empty):
                return self._changed.get(timeout=wait)

    def _tend(self, kind: Kind, key: Key) -> None:
        body = self._objects.get((kind, key))
        if self._runtime:
            self._runtime.notice(kind, key, body)
        if body is None:
            return
        if kind == Node.kind:
            self._tend_node(Node.from_json(body))
        elif kind == Pod.kind and body["spec"].get("nodeName"):
            self._tend_pod(Pod.from_json(body))
        elif kind == Namespace.kind:
            for item in list(self._objects):
                if item[1].namespace == key.name:
                    self._changed.put(item)

    def _tend_node(self, node: Node) -> None:
        taints = node.spec.get("taints") or []
        if self._runtime and not node.status.get("addresses"):
            self._patch(node, {"status": self._runtime.node_status}, "status")
        elif not node.status.get("conditions"):
            ready = {"type": "Ready", "status": "True", "lastTransitionTime": timestamp()}
            self._patch(node, {"status": {"conditions": [ready]}}, "status")
        elif any(taint["key"] == NOT_READY for taint in taints):
            self._patch(node, {"spec": {"taints": [t for t in taints if t["key"] != NOT_READY]}})

    def _tend_pod(self, pod: Pod) -> None:
        name = Key("", pod.namespace)
        namespace = self._objects.get((Namespace.kind, name)) or self._api.get(Namespace.kind, name)
        defaults = Namespace.from_json(namespace or {}).annotations
        if self._runtime and self._runtime.takes(pod, {**defaults, **pod.annotations}):
            return
        try:
            step = next_step(pod, defaults, datetime.now(UTC))
        except BadAnnotation as error:
            events.emit(
                self._api, "sandbox", pod.to_json(), "BadAnnotation", str(error), warning=True
            )
            return
        if step.status:
            self._patch(pod, {"status": step.status}, "status")
        elif step.remove:
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}}
            self._api.delete(Pod.kind, pod.key, options)
        elif step.look_again_in:
            self._later(Pod.kind, pod.key, step.look_again_in)

    def _patch(self, obj: Node | Pod, patch: JSON, subresource: str = "") -> None:
        guard = {"metadata": {"resourceVersion": obj.resource_version}}
        self._api.patch(obj.kind, obj.key, patch | guard, subresource)


if __name__ == "__main__":
    configure_logging("info", "console")
    given = NodeSetup.model_validate_json(Path(sys.argv[1]).read_text()) if sys.argv[1:] else None
    StandIn(Api(Transport(), user_agent="trimtab-sandbox-node"), given).run()
