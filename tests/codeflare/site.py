"""A cluster of one small node, and a fleet that is restarted when a test needs other settings."""

import subprocess
import sys
from contextlib import ExitStack, suppress

import yaml

from tests.codeflare.manifests import GPU, WRAPPER, config_map
from trimtab import ConfigMap, Key, Node, NotFound, Pod, View
from trimtab.controllers.codeflare import AppWrapper, QuotaSubtree
from trimtab.controllers.codeflare.kinds import Machine, MachineSet
from trimtab.controllers.codeflare.times import as_seconds, as_text
from trimtab.kube.startup import create_with_namespace
from trimtab.sandbox.node import DEFAULT_NODE, NOT_READY, node_manifest
from trimtab.store.workqueue import WorkQueue
from trimtab.testing import Cluster, Fleet, eventually

CONFIG = Key("trimtab-system", "codeflare-operator-config")
SIZE = {"cpu": "4", "memory": "16Gi", GPU: "16"}


class RayCluster(View, group="ray.io", version="v1alpha1"):
    pass


class Site(ExitStack):
    def __init__(self, plane, audit, directory):
        super().__init__()
        self.plane, self.api, self.audit = plane, plane.api, audit
        self.default = Cluster(plane.api, "default")
        self.fleet = self.enter_context(Fleet(plane, directory, controllers=["codeflare"]))
        self.fleet.install()
        # So every scenario also proves the RBAC.
        self.fleet.use_service_accounts()
        self._document = None
        self.fleet.start("webhook")
        self.reset_node()

    def reset_node(self):
        self.default.patch(Node, DEFAULT_NODE, {"status": {"allocatable": SIZE}}, "status")
        self.default.patch(Node, DEFAULT_NODE, {"spec": {"taints": None, "unschedulable": None}})

    def add_node(self, name, **spec):
        self.default.create(node_manifest(name, capacity=SIZE) | {"spec": spec})
        eventually(lambda: NOT_READY not in str(self.default.get(Node, name)["spec"]))

    def configure(self, **document):
        """As an administrator would: edit the operator's ConfigMap, and restart."""
        if document != self._document:
            self.store_config({"any-name": yaml.safe_dump(document)})
            self.restart()
            self._document = document

    def store_config(self, data):
        self._document = None
        with suppress(NotFound):
            self.api.delete(ConfigMap.kind, CONFIG)
        if data is not None:
            body = config_map(CONFIG.name) | {"metadata": CONFIG._asdict(), "data": data}
            create_with_namespace(self.api, ConfigMap.kind, body)

    def stop_workers(self):
        for worker in self.fleet.processes("worker"):
            worker.kill()

    def restart(self):
        self.stop_workers()
        self.fleet.start("worker", *([] if self.fleet.processes("watch") else ["watch"]))
        self.fleet.await_serving()

    def trimtab(self, *words, **env):
        command, env = [sys.executable, "-m", "trimtab", *words], self.fleet.roles.env | env
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=100)

    def settle(self):
        """Until admission and scaling have each seen the cluster as it is now."""
        self.fleet.await_delivery("codeflare")
        for sweep in ("admit", "scale"):
            WorkQueue(self.fleet.store).enqueue("codeflare", Key("@sweep", sweep))
        self.fleet.await_idle("codeflare")

    def cached_nodes(self):
        """`settle` waits for the objects that exist, and so not for a deletion."""
        state = self.fleet.maintenance.fleet_state().controllers["codeflare"]
        (stream,) = (id for id, each in state.about.streams.items() if each.kind.name == "Node")
        return state.streams[stream].objects

    def writes(self):
        return [e for e in self.audit.entries() if e.is_write and e.agent.startswith("trimtab/")]

    def clear(self):
        def remove_all(*kinds):
            found = [(each.kind, body) for each in kinds for body in self.api.list(each.kind)]
            for kind, body in found:
                with suppress(NotFound):
                    self.api.delete(kind, Key.of(body), {"gracePeriodSeconds": 0})
            return not found

        eventually(lambda: remove_all(AppWrapper))
        eventually(lambda: remove_all(Pod, QuotaSubtree, MachineSet, Machine), 120)
        for name in set(self.default.names(Node)) - {DEFAULT_NODE}:
            self.default.delete(Node, name)
        self.reset_node()
        self.fleet.await_delivery("codeflare")


class Wrapped:
    """One AppWrapper, as its owner sees it."""

    def __init__(self, cluster, manifest):
        self.cluster, self.name = cluster, manifest["metadata"]["name"]
        self.created = cluster.create(manifest)

    @property
    def body(self):
        return self.cluster.get(AppWrapper, self.name)

    @property
    def status(self):
        return self.body.get("status", {})

    def reaches(self, state, **fields):
        def probe():
            status = self.status
            assert {"state": state, **fields}.items() <= status.items(), status
            return self

        return eventually(probe)

    def runs(self, **fields):
        return self.reaches("Running", canrun=True, **fields)

    def is_refused(self, reason="AppWrapperNotRunnable."):
        eventually(lambda: self.condition("Backoff", reason))
        assert "canrun" not in self.reaches("Pending", queuejobstate="Backoff").status
        return self

    def condition(self, type, reason=None):
        found = (each for each in self.status["conditions"] if each["type"] == type)
        return [each for each in found if reason in (None, each.get("reason"))][-1]

    def time_of(self, type, reason=None):
        return as_seconds(self.condition(type, reason)["lastUpdateMicroTime"])

    def age(self, seconds):
        """Move every stored time back, in place of waiting."""

        def earlier(fields):
            names = [name for name in fields if name.endswith(("Time", "timestamp"))]
            return fields | {name: as_text(as_seconds(fields[name]) - seconds) for name in names}

        def attempt():
            body = self.body
            status = body["status"] | {"conditions": [*map(earlier, body["status"]["conditions"])]}
            changes = {"metadata": body["metadata"], "status": earlier(status)}
            return self.cluster.patch(AppWrapper, self.name, changes, "status")

        eventually(attempt)

    def pods(self, count):
        def probe():
            pods = self.cluster.list(Pod, f"{WRAPPER}={self.name}")
            live = [each for each in pods if "deletionTimestamp" not in each["metadata"]]
            return len(live) == count and [live]

        return eventually(probe)[0]

    def delete(self):
        self.cluster.delete(AppWrapper, self.name)
        eventually(lambda: not self.cluster.exists(AppWrapper, self.name))
