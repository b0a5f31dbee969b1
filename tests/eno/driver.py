"""A user's hands on Eno, within one namespace."""

import json
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress

from prometheus_client.parser import text_string_to_metric_families

from tests.eno import manifests
from tests.eno.manifests import E, running
from trimtab import ConfigMap, Key, NotFound, Pod
from trimtab.controllers.eno import Composition, ResourceSlice, Symphony, Synthesizer
from trimtab.store.workqueue import WorkQueue
from trimtab.testing import Cluster, eventually

HOME = "synthesis"
"""The namespace of synthesizer pods."""
PATIENCE = 120
HOLD = "example.com/hold"
PARTS = ("eno-inputs", "eno-syntheses", "eno", "eno-slices", "eno-symphonies")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(probe):
    __tracebackhide__ = True
    return eventually(probe, PATIENCE)


class Eno:
    def __init__(self, cluster, fleet=None, proxy=None):
        self.proxy = proxy
        """What workers reach the API server through."""
        self.cluster, self.fleet, self.namespace = cluster, fleet, cluster.namespace
        self.home = Cluster(cluster.api, HOME)
        self._synthesizers = []

    def create(self, *objects):
        self._synthesizers += (e["metadata"]["name"] for e in objects if e["kind"] == "Synthesizer")
        return [self.cluster.create(each) for each in objects]

    def synthesizer(self, **spec):
        """The one that Compositions use by default. It has the name of the namespace."""
        self.create(manifests.synthesizer(self.namespace, **spec))

    def edit_synthesizer(self, **spec):
        return self.cluster.patch(Synthesizer, self.namespace, {"spec": spec})

    def start(self, script, name="main", annotations=None, *, bound=(), env=(), **spec):
        """`bound` names inputs, each of which is bound to the key of the same name."""
        spec["bindings"] = [
            {"key": each, "resource": {"name": each, "namespace": self.namespace}} for each in bound
        ]
        spec["synthesisEnv"] = [*running(script), *env]
        self.create(manifests.composition(name, self.namespace, annotations, **spec))
        return Driver(self, name)

    def compose(self, *items, name="main", **more):
        """A Composition with this output."""
        if self.namespace not in self._synthesizers:
            self.synthesizer()
        return self.start(manifests.prints(*items), name, **more)

    def sample(self, objects):
        """Creates them here in place of `default`, and returns the last one's driver."""
        text = json.dumps(objects).replace("default", self.namespace)
        return Driver(self, self.create(*json.loads(text))[-1]["metadata"]["name"])

    def config_map(self, name, data=None, **annotations):
        return manifests.config_map(name, self.namespace, data, **annotations)

    def data(self, name):
        return self.cluster.get(ConfigMap, name)["data"]

    def has(self, name):
        return self.cluster.exists(ConfigMap, name)

    def edit(self, name, data=None, **annotations):
        patch = {"data": data or {}, "metadata": {"annotations": manifests.notes(**annotations)}}
        return self.cluster.patch(ConfigMap, name, patch)

    def hold(self, name, held=True):
        self.cluster.patch(ConfigMap, name, {"metadata": {"finalizers": [HOLD] if held else []}})

    def pods(self):
        return self.home.list(Pod, f"{E}composition-namespace={self.namespace}")

    def settle(self):
        """Until every part has acted on the cluster as it is now."""
        queue = WorkQueue(self.fleet.store)
        for part in PARTS:
            self.fleet.await_delivery(part)
            if part in ("eno", "eno-inputs"):
                for name in self.cluster.names(Composition):
                    queue.enqueue(part, Key(self.namespace, name))
            self.fleet.await_idle(part)

    @contextmanager
    def paused(self, part):
        def say(verb):
            command = [sys.executable, "-m", "trimtab", verb, f"controller/{part}"]
            subprocess.run(command, env=self.fleet.roles.env, check=True)

        say("pause")
        try:
            until(lambda: not self.fleet.maintenance.fleet_state().controllers[part].running)
            yield
        finally:
            say("resume")

    def samples(self, name):
        with DIRECT.open(self.fleet.roles.metrics_url) as reply:
            families = text_string_to_metric_families(reply.read().decode())
        return [each for family in families for each in family.samples if each.name == name]

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        return sum(e.value for e in self.samples(name) if labels.items() <= e.labels.items())

    def clean_up(self):
        self.proxy.fault = lambda request: None
        for kind in (Symphony, Composition):
            self.cluster.api.request("DELETE", kind.kind.path(self.namespace))
        for name in self._synthesizers:
            with suppress(NotFound):
                self.cluster.delete(Synthesizer, name)


class Driver:
    """Of one Composition."""

    def __init__(self, eno, name):
        self._eno, self._cluster, self.name = eno, eno.cluster, name

    @property
    def body(self):
        return self._cluster.get(Composition, self.name)

    @property
    def status(self):
        return self.body["status"]

    @property
    def current(self):
        return self.status["currentSynthesis"]

    @property
    def in_flight(self):
        return self.status.get("inFlightSynthesis")

    @property
    def exists(self):
        return self._cluster.exists(Composition, self.name)

    @property
    def slices(self):
        names = (each["name"] for each in self.current.get("resourceSlices", []))
        return [self._cluster.get(ResourceSlice, name) for name in names]

    def patch(self, patch):
        self._cluster.patch(Composition, self.name, patch)

    def annotate(self, **annotations):
        self.patch({"metadata": {"annotations": manifests.notes(**annotations)}})

    def run(self, script):
        self.patch({"spec": {"synthesisEnv": running(script)}})

    def output(self, *items):
        """Changes the output, and waits until that is ready."""
        before = self.current["uuid"]
        self.run(manifests.prints(*items))
        return self.ready(after=before)

    def reaches(self, status, error=None):
        """Returns the whole status. `error` need only be part of the error."""

        def reached():
            found = self.status
            assert found["simplified"]["status"] == status, found
            assert error is None or error in found["simplified"]["error"], found
            return found

        return until(reached)

    def ready(self, after=None):
        """Returns the uuid, which is not `after`."""

        def uuid():
            status = self.status
            current = status["currentSynthesis"]
            assert status["simplified"] == {"status": "Ready"}, status
            assert current["ready"] and current["reconciled"] and current["uuid"] != after
            return current["uuid"]

        return until(uuid)

    def stays_at(self, uuid):
        self._eno.settle()
        status = self.status
        assert (status["currentSynthesis"]["uuid"], status.get("inFlightSynthesis")) == (uuid, None)

    def delete(self, propagation="Background"):
        self._cluster.delete(Composition, self.name, propagation)

    def goes(self):
        until(lambda: not self.exists)
