"""A fleet under the generated RBAC, whose calls to Ray are answered by the stand-in."""

from contextlib import contextmanager, suppress

from tests.jobset.driver import script_pods
from tests.ray.driver import World
from tests.ray.fake import Heads
from tests.support.proxy import Proxy
from trimtab import NotFound, merged
from trimtab.controllers.ray import RayCluster, RayCronJob, RayJob, RayService
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.transport import Transport
from trimtab.testing import Cluster, Fleet, eventually

KINDS = (RayService, RayJob, RayCluster)
ROLES = ("webhook", "watch", "worker")
QUICK = {"use_kubernetes_proxy": True, "poll_jobs": 0.2, "poll_services": 0.2, "qps": 1000}


def foreign_crd(kind):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": kind.version, "served": True, "storage": True}
    spec = {
        "group": kind.group,
        "scope": "Namespaced",
        "names": {"kind": kind.name, "plural": kind.plural},
        "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
    }
    approval = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    metadata = {"name": kind.resource, "annotations": approval}
    return CustomResourceDefinition(metadata=metadata, spec=spec).to_json()


@contextmanager
def ray_fleet(plane, directory, crds=(), settings=None, roles=ROLES, beside=(), **options):
    """The CRDs go with it, and so do all its objects."""
    default, proxy = Cluster(plane.api, "default"), Proxy(plane.api.transport, directory)
    proxy.pods = Heads()
    for crd in crds:
        default.create(crd)
    config = {"controllers": {"ray": merged(QUICK, settings or {})}}
    try:
        with Fleet(
            plane, directory, controllers=["ray", *beside], config=config, **options
        ) as fleet:
            fleet.install()
            fleet.use_service_accounts()
            proxy.transport = Transport(str(fleet.kubeconfigs["worker"]))
            fleet.kubeconfigs["worker"], fleet.proxy = proxy.kubeconfig, proxy
            fleet.start(*roles)
            fleet.await_serving()
            yield fleet
            said = fleet.log("worker") + fleet.log("watch") + fleet.log("webhook")
            assert "Traceback" not in said
            assert "is forbidden: User" not in said
    finally:
        proxy.close()
        names = {kind.kind.resource for kind in (*KINDS, RayCronJob)}
        names |= {crd["metadata"]["name"] for crd in crds}
        remove_all(Cluster(plane.api, ""))
        for name in names:
            with suppress(NotFound):
                default.delete(CustomResourceDefinition, name)
        eventually(lambda: names.isdisjoint(default.names(CustomResourceDefinition)), 120)


@contextmanager
def world_in(fleet, cluster):
    """Its pods run until the test ends them."""
    script_pods(cluster, run_seconds="3600")
    yield World(fleet, cluster, fleet.proxy.pods)
    remove_all(cluster)


def remove_all(cluster):
    for kind in KINDS:
        with suppress(NotFound):
            for body in cluster.list(kind):
                _remove(Cluster(cluster.api, body["metadata"]["namespace"]), kind, body)


def _remove(cluster, kind, body):
    with suppress(NotFound):
        cluster.delete(kind, body["metadata"]["name"])
        cluster.patch(kind, body["metadata"]["name"], {"metadata": {"finalizers": None}})
