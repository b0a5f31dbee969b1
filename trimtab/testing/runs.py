"""The seam through which `check_faults` takes charge of the Harness that a test makes."""

from trimtab.config.setup import Setup
from trimtab.install import install
from trimtab.install.layout import Component
from trimtab.install.permissions import needs_of
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON
from trimtab.testing.cluster import Cluster
from trimtab.testing.converter import converting_here, take_over_conversions
from trimtab.testing.workqueue import Probe, WorkQueue
from trimtab.testing.writes import Write, WriteTap


class Run:
    """One execution of a test, in which nothing is made to go wrong."""

    installs_crds = True

    def start(self, cluster: Cluster, setup: Setup) -> WorkQueue:
        plain = Cluster(Api(cluster.api.transport, cluster.api.user_agent), cluster.namespace)
        controllers = list(setup.controllers.values())
        # Objects that earlier tests left in the control plane must not hold up another schema.
        crds = [model.kind.resource for each in controllers for model in each.controller.defines]
        here = converting_here(setup)
        list(install(plain.api, here, crds=self.installs_crds, allow_data_loss=crds))
        take_over_conversions(plain.api, setup)
        needs = needs_of(setup, Component("worker", "worker", 1, controllers))
        permissions = [each.permission for each in needs]
        tap = WriteTap(plain.api.transport, self.controller_writes, permissions)
        return WorkQueue(plain, controllers, tap)

    def controller_writes(self, write: Write, request: Request, forward: Forward) -> JSON:
        return forward()

    def settle(self, queue: WorkQueue, until: Probe | None, timeout: float) -> list[Write]:
        __tracebackhide__ = True
        return queue.settle(until, timeout)


class RunCluster(Cluster):
    def __init__(self, api: Api, namespace: str, run: Run) -> None:
        super().__init__(api, namespace)
        self.run = run
