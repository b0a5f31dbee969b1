"""Every one of upstream's samples converges."""

import pytest

from tests.ray import manifests
from tests.ray.driver import DRIVERS
from tests.ray.endings import end_submitter
from trimtab import Node
from trimtab.sandbox.node import node_manifest

pytestmark = [pytest.mark.slow, manifests.needs_upstream]

SAMPLES = sorted(path.name for path in manifests.UPSTREAM.glob("samples/*.yaml"))
NEEDS_A_CLUSTER = {
    "ray-cluster-alb-ingress.yaml": manifests.C,
    "ray-job.use-existing-raycluster.yaml": "ray-cluster-kuberay",
}


@pytest.fixture
def tpu_node(cluster):
    labels = {
        "cloud.google.com/gke-tpu-accelerator": "tpu-v4-podslice",
        "cloud.google.com/gke-tpu-topology": "2x2x2",
    }
    cluster.create(node_manifest("tpu", labels, {"google.com/tpu": "64"}))
    yield
    cluster.delete(Node, "tpu")


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_converges(run, cluster, sample, request):
    documents = manifests.upstream(f"samples/{sample}")
    if sample in NEEDS_A_CLUSTER:
        documents.insert(0, manifests.ray_cluster(name=NEEDS_A_CLUSTER[sample]))
    if "tpu" in sample:
        request.getfixturevalue("tpu_node")
    for document in documents:
        if document["kind"] not in (*DRIVERS, "Queue"):
            cluster.create(document)
    *_, subject = [run(each) for each in documents if each["kind"] in DRIVERS]

    if "interactive" in sample:
        subject.await_state("Waiting")
    elif sample.startswith("ray-job"):
        subject.report("SUCCEEDED")
        end_submitter(subject)
        subject.await_state("Complete", succeeded=1)
    else:
        subject.await_ready()
