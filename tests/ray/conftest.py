import pytest

from tests.ray import manifests
from tests.ray.fleets import ray_fleet, world_in


@pytest.fixture(
    scope="module", params=["ours", pytest.param("upstream", marks=manifests.needs_upstream)]
)
def crds(request):
    """Those to install first. Trimtab adds its own where there is none."""
    if request.param == "ours":
        return []
    return manifests.upstream_crds()


@pytest.fixture(scope="module")
def fleet(control_plane, crds, tmp_path_factory):
    with ray_fleet(control_plane, tmp_path_factory.mktemp("fleet"), crds) as fleet:
        yield fleet


@pytest.fixture
def run(fleet, cluster):
    """Creates an object in a new namespace, and gives its driver."""
    with world_in(fleet, cluster) as world:
        yield world


@pytest.fixture
def base(crds):
    """A head and one worker: upstream's own sample, under upstream's CRDs."""
    if crds:
        return manifests.upstream("samples/ray-cluster.sample.yaml")[0]
    return manifests.ray_cluster()
