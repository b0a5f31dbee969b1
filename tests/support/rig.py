"""A fleet of probe controllers that watches one namespace, through the proxy."""

from tests.support import probes
from tests.support.journal import Journal
from tests.support.probes import Probe
from trimtab.install import install
from trimtab.kube.merge_patch import merged
from trimtab.testing import Fleet, eventually

ROLES = ("watch", "worker", "worker")


class Rig(Fleet):
    def __init__(self, plane, cluster, proxy, directory, controllers=("alpha",), **config):
        self.cluster = cluster
        self.journal = Journal(directory / "journal")
        common = {"journal": str(self.journal.path), "namespaces": [cluster.namespace]}
        sections = {name: common | config.pop(name, {}) for name in controllers}
        super().__init__(
            plane,
            directory,
            controllers=controllers,
            load=[probes.__file__],
            config=merged({"lease": "3s", "controllers": sections}, config),
            env={"KUBECONFIG": str(proxy.kubeconfig)} if proxy else {},
        )

    def install_crds(self):
        list(install(self.cluster.api, self.setup, crds_only=True))

    def create(self, name, team="alpha", **spec):
        probe = Probe(metadata={"name": name, "labels": {"team": team}}, spec=spec)
        return self.cluster.create(probe.to_json())

    def change(self, name, **spec):
        return self.cluster.patch(Probe, name, {"spec": spec})

    def await_run(self, name, value=None, count=1):
        eventually(lambda: len(self.journal.finished(name, value)) >= count)
        return self.journal.finished(name, value)[count - 1]

    def await_start(self, name, value=None):
        return eventually(lambda: self.journal.runs(name, value))[0]

    def state(self, controller="alpha"):
        return self.maintenance.fleet_state().controllers[controller]

    def await_delivery(self, controller="alpha"):
        super().await_delivery(controller)

    def await_idle(self, controller="alpha"):
        super().await_idle(controller)

    def key(self, *parts):
        return ":".join(["trimtab:epoch", self.maintenance.fleet_state().epoch, *parts])

    def worker(self, pid):
        return next(each for each in self.roles.processes if each.pid == pid)
