"""The stand-in's pods and nodes, and how they change. Bodies are made only when they are sent."""

import hashlib
import itertools
import random
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.servers import templates
from benchmarks.servers.templates import NODE_CPU, POD_CPU, Template

PODS_PER_NODE = 30
PODS_PER_OWNER = 30
WORKLOADS = 300
POOLS = 20
LARGE_POD_CPU = 16
"""One pod is this large. Its end makes room."""
FIRST_VERSION = 1000


def free_cpu(nodes: int) -> float:
    """Changes move it by one ordinary pod at most."""
    return nodes * (NODE_CPU - PODS_PER_NODE * POD_CPU) - LARGE_POD_CPU


class Record(NamedTuple):
    template: Template
    number: int
    node: int
    version: int = FIRST_VERSION
    phase: str = "Running"
    restarts: int = 0
    cpu: float = POD_CPU

    @property
    def name(self) -> str:
        return f"{self.template.prefix}{self.number}"

    @property
    def node_name(self) -> str:
        return f"node-{self.node}"

    def render(self, metadata_only: bool) -> bytes:
        digest = hashlib.sha512(self.name.encode()).hexdigest()
        owner = f"{self.template.prefix}{self.number // PODS_PER_OWNER}"
        values = {
            "name": self.name,
            "uid": _uid(digest[64:]),
            "digest": digest[:64],
            "owner": _uid(hashlib.sha256(owner.encode()).hexdigest()),
            "address": f"10.{self.number >> 16}.{self.number >> 8 & 255}.{self.number & 255}",
            "node": self.node_name,
            "version": self.version,
            "phase": self.phase,
            "restarts": self.restarts,
            "cpu": f"{1000 * self.cpu:.0f}m",
        }
        text = self.template.metadata if metadata_only else self.template.whole
        return (text % values).encode()


def _uid(digest: str) -> str:
    return f"{digest[:8]}-{digest[8:12]}-{digest[12:16]}-{digest[16:20]}-{digest[20:32]}"


class Change(NamedTuple):
    old: Record | None
    new: Record | None


class Collection:
    def __init__(self, kind: str, records: list[Record]) -> None:
        self.kind = kind
        self.records = {each.name: each for each in records}
        self.changes: list[Change] = []
        """Each has the next version."""

    @property
    def version(self) -> int:
        return FIRST_VERSION + len(self.changes)

    def put(self, record: Record) -> None:
        old = self.records.get(record.name)
        self.records[record.name] = new = record._replace(version=self.version + 1)
        self.changes.append(Change(old, new))

    def remove(self, name: str) -> None:
        self.changes.append(Change(self.records.pop(name), None))


class Population:
    def __init__(self, nodes: int, *, small: bool) -> None:
        self._nodes = nodes
        self._workloads = [templates.pod(number, small=small) for number in range(WORKLOADS)]
        pools = [templates.node(number) for number in range(POOLS)]
        self.nodes = Collection("Node", [Record(pools[n % POOLS], n, n) for n in range(nodes)])
        self._large = self._pod(0)._replace(cpu=LARGE_POD_CPU)
        ordinary = [self._pod(number) for number in range(1, nodes * PODS_PER_NODE + 1)]
        self.pods = Collection("Pod", [self._large, *ordinary])
        self._steps = self._lives(deque(each.name for each in ordinary))

    def _pod(self, number: int) -> Record:
        workload = self._workloads[number // PODS_PER_OWNER % WORKLOADS]
        return Record(workload, number, number % self._nodes)

    def change(self, count: int) -> None:
        for _ in range(count):
            next(self._steps)

    def make_room(self) -> None:
        self.pods.put(self._large._replace(phase="Succeeded"))

    def _lives(self, names: deque[str]) -> Iterator[None]:
        """The oldest pod ends and goes, another is bound and starts, and two others restart."""
        pods, rng = self.pods, random.Random(0)
        for number in itertools.count(len(names) + 1):
            oldest, newest = pods.records[names.popleft()], self._pod(number)
            pods.put(oldest._replace(phase="Succeeded"))
            yield
            pods.remove(oldest.name)
            yield
            names.append(newest.name)
            for phase in ("Pending", "Running"):
                pods.put(newest._replace(phase=phase))
                yield
            for _ in range(2):
                other = pods.records[rng.choice(names)]
                pods.put(other._replace(restarts=other.restarts + 1))
                yield
