"""Wrappers come and go on a node of four CPUs, under preemption. It must never be overbooked."""

import signal
import threading
from contextlib import contextmanager, suppress
from functools import partial
from typing import ClassVar

import pytest

from tests.chaos.run import PATIENCE_SECONDS, survive
from tests.chaos.subject import Subject
from tests.codeflare.manifests import WRAPPER, config_map, item, needing, pod, reserving, wrapper
from tests.jobset.driver import name_of, uid
from trimtab import ApiError, ConfigMap, Key, Node, Pod
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.codeflare.status import is_refused
from trimtab.sandbox.node import DEFAULT_NODE
from trimtab.testing import eventually

CPUS, QUEUE = 4, 8


@contextmanager
def decider_paused(write, run):
    """Its write to admit one wrapper lands only after another worker has admitted a rival."""
    subject, held, go_on = run.subject, threading.Event(), threading.Event()
    eventually(subject.has_converged, PATIENCE_SECONDS)

    def hold(request):
        if request.is_write and write in request.path and not held.is_set():
            held.set()
            go_on.wait(PATIENCE_SECONDS)

    run.proxy.fault = hold
    subject.insist(run.cluster.create, reserving("stale", CPUS, priority=10**6))
    assert held.wait(PATIENCE_SECONDS)
    about = run.fleet.maintenance.fleet_state().controllers["codeflare"].about
    holder = run.fleet.maintenance.examine("codeflare", about, Key("@sweep", "admit")).worker
    (decider,) = [each for each in run.fleet.processes("worker") if holder.endswith(f"-{each.pid}")]
    decider.signal(signal.SIGSTOP)
    subject.insist(run.cluster.create, reserving("rival", CPUS, priority=10**6 + 1))
    eventually(lambda: run.cluster.get(AppWrapper, "rival")["status"]["canrun"], PATIENCE_SECONDS)
    yield
    before = len(run.audit.entries())
    go_on.set()
    decider.signal(signal.SIGCONT)
    late = eventually(lambda: [e for e in run.audit.entries()[before:] if write in e.uri])
    subject.late_writes += [each.status for each in late]
    run.fleet.await_idle("codeflare")
    for name in ("stale", "rival"):
        subject.delete(AppWrapper, name)


def cpus_of(body):
    (first, *_) = body["spec"]["resources"]["GenericItems"]
    return first["custompodresources"][0]["requests"]["cpu"]


class AppWrappers(Subject):
    controllers = ("codeflare",)
    kinds = (AppWrapper, ConfigMap, Pod)
    faults: ClassVar = {
        "decider paused before its commit": partial(decider_paused, "codeflare-admissions"),
        "decider paused after its commit": partial(decider_paused, "stale/status"),
    }
    polls = True

    def __init__(self, run):
        super().__init__(run)
        self._priorities = self.random.sample(range(10_000), 10_000)
        self._wanted = {}
        self._booked = [0]
        self.late_writes = []

    def settings(self):
        return {"codeflare": {"mcad": {"preemption": True, "backoffTime": 1}, "timeout": 15}}

    def prepare(self):
        self.cluster.patch(Node, DEFAULT_NODE, {"status": {"allocatable": {"cpu": CPUS}}}, "status")
        over = threading.Event()
        threading.Thread(target=self._keep_books, args=(over,), daemon=True).start()
        self.run.callback(over.set)
        # The next run needs the node.
        self.run.callback(self.cluster.api.request, "DELETE", Pod.kind.path(self.cluster.namespace))

    def _keep_books(self, over):
        """A watch gives every change in the order in which it was stored."""
        api, namespace, admitted = self.cluster.api, self.cluster.namespace, {}

        def note(body, exists=True):
            holds = exists and body.get("status", {}).get("canrun")
            admitted[uid(body)] = cpus_of(body) if holds else 0
            self._booked.append(sum(admitted.values()))

        while not over.wait(0.1):
            with suppress(ApiError):
                (page,) = api.pages(AppWrapper.kind, namespace)
                admitted.clear()
                for body in page.items:
                    note(body)
                for event in api.watch(AppWrapper.kind, page.version, 600, namespace=namespace):
                    if event.type != "BOOKMARK":
                        note(event.body, exists=event.type != "DELETED")

    def step(self):
        for name in self.random.sample(sorted(self._wanted), min(2, len(self._wanted))):
            del self._wanted[name]
            self.delete(AppWrapper, name)
        while len(self._wanted) < QUEUE:
            priority = self._priorities.pop()
            self._wanted[name := f"w{priority}"] = priority
            items = [item(config_map(name), needing(1))]
            items += [item(pod(name, cpu=1), needing(0))] * (priority % 2)
            self.insist(self.cluster.create, wrapper(name, *items, priority=priority))

    def has_converged(self):
        highest = sorted(self._wanted, key=self._wanted.get)[-CPUS:]
        with_pods = [name for name in highest if self._wanted[name] % 2]
        return self.end_state() == {
            "wrappers": {
                name: (
                    "Running" if name in highest else "Pending",
                    1 if name in with_pods else None,
                )
                for name in self._wanted
            },
            "items": sorted(highest),
            "pods": sorted(with_pods),
        }

    def has_ended(self):
        """An evicted wrapper is written once more, when its backoff is over."""
        statuses = [AppWrapper.from_json(each).status for each in self.cluster.list(AppWrapper)]
        return self.has_converged() and all(s.admitted or is_refused(s) for s in statuses)

    def end_state(self):
        statuses = {name_of(each): each.get("status", {}) for each in self.cluster.list(AppWrapper)}
        return {
            "wrappers": {name: (s.get("state"), s.get("running")) for name, s in statuses.items()},
            "items": self.cluster.names(ConfigMap, WRAPPER),
            "pods": self.cluster.names(Pod),
        }

    def violations(self):
        if max(self._booked) > CPUS:
            yield f"over-admission: {max(self._booked)} CPUs of {CPUS}"

    def facts(self):
        booked = {"changes": len(self._booked), "most CPUs": max(self._booked)}
        return booked | {"late writes refused": self.late_writes.count(409)}


@pytest.mark.slow
@pytest.mark.chaos
@pytest.mark.timeout(1800)
def test_appwrappers_are_never_over_admitted(tmp_path):
    facts = survive(AppWrappers, tmp_path, count=14, always=AppWrappers.faults)
    assert facts["most CPUs"] == CPUS
    assert facts["late writes refused"] >= 2
