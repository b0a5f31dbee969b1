"""The seam through which `check_faults` takes charge of the Harness that a test makes."""

from contextlib import suppress

from trimtab.config.setup import Setup
from trimtab.engine.limits import LocalLimits
from trimtab.errors import AlreadyExists
from trimtab.install import install
from trimtab.kube.builtin import Namespace
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON
from trimtab.testing.accounts import Accounts
from trimtab.testing.backend import Worker
from trimtab.testing.cluster import Cluster
from trimtab.testing.converter import converting_here, take_over_conversions
from trimtab.testing.hooks import refuse_unreachable, remove_hooks, serve_hooks
from trimtab.testing.leftovers import TEST_LABEL
from trimtab.testing.workqueue import Probe, WorkQueue
from trimtab.testing.writes import Write, WriteTap


class Run:
    """One execution of a test, in which nothing is made to go wrong."""

    installs_crds = True

    def start(self, cluster: Cluster, setup: Setup, deployed: Setup, admission: bool) -> WorkQueue:
        """`deployed` is `setup` with the namespaces that it would have outside a test."""
        plain = Cluster(Api(cluster.api.transport, cluster.api.user_agent), cluster.namespace)
        plain.cleanups = cluster.cleanups
        controllers = list(setup.controllers.values())
        refuse_unreachable(plain.api, setup, admission)
        remove_hooks(plain, setup)
        # Labelled, so that it is found with the test's own namespace if a run is killed.
        home = Namespace(metadata={"name": setup.config.namespace, "labels": {TEST_LABEL: "true"}})
        with suppress(AlreadyExists):
            plain.create(home)
        # Objects that earlier tests left in the control plane must not hold up another schema.
        crds = [model.kind.resource for each in controllers for model in each.controller.defines]
        here = converting_here(setup)
        list(install(plain.api, here, crds=self.installs_crds, allow_data_loss=crds))
        take_over_conversions(plain.api, setup)
        accounts = Accounts(plain, deployed)
        if admission:
            serve_hooks(plain, setup, deployed, accounts)
        tap = WriteTap(plain.api.transport, self.controller_writes)
        worker = Worker(accounts, tap, {}, LocalLimits(waits=False), admission)
        return WorkQueue(plain, controllers, worker)

    def controller_writes(self, write: Write, request: Request, forward: Forward) -> JSON:
        return forward()

    def settle(self, queue: WorkQueue, until: Probe | None, timeout: float) -> list[Write]:
        __tracebackhide__ = True
        return queue.settle(until, timeout)


class RunCluster(Cluster):
    def __init__(self, api: Api, namespace: str, run: Run) -> None:
        super().__init__(api, namespace)
        self.run = run
