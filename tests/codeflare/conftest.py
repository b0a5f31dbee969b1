"""Each module has a control plane of its own, because the queue spans the whole cluster."""

from functools import partial

import pytest

from tests.codeflare import manifests
from tests.codeflare.site import RayCluster, Site, Wrapped
from tests.jobset.driver import script_pods
from tests.support.fixtures import show_logs
from trimtab import ConfigMap
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.codeflare.kinds import ClusterVersion, Machine, MachineSet
from trimtab.testing import Cluster, eventually
from trimtab.testing.audit import WRITES, AuditLog
from trimtab.testing.plugin import running_control_plane


@pytest.fixture(scope="module")
def crds():
    """A module overrides this and `samples` to run on upstream's."""
    return [manifests.open_crd(each) for each in (MachineSet, Machine, ClusterVersion)]


@pytest.fixture
def samples():
    return manifests.ours


@pytest.fixture(scope="module")
def site(crds, tmp_path_factory):
    directory = tmp_path_factory.mktemp("codeflare")
    audit = AuditLog(directory, [each.kind for each in (AppWrapper, ConfigMap, MachineSet)], WRITES)
    with running_control_plane(directory, **audit.flags) as plane:
        for crd in [*crds, manifests.open_crd(RayCluster)]:
            Cluster(plane.api, "default").create(crd)
        with Site(plane, audit, directory) as site:
            path, dry_run = AppWrapper.kind.path("default"), {"dryRun": "All"}
            eventually(
                lambda: plane.api.request("POST", path, manifests.wrapper("a"), query=dry_run)
            )
            yield site
            said = "".join(map(site.fleet.log, ("worker", "watch", "webhook")))
            assert "Traceback" not in said
            assert "is forbidden: User" not in said


@pytest.fixture
def cluster(site):
    """A new namespace, whose pods run until the test ends them."""
    cluster = Cluster.in_new_namespace(site.api)
    script_pods(cluster, run_seconds="3600")
    yield cluster
    show_logs(site.fleet)
    site.clear()


@pytest.fixture
def submit(cluster):
    return partial(Wrapped, cluster)


@pytest.fixture
def sample(samples):
    return lambda name: samples(name)[0]
