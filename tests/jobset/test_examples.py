"""Every JobSet among upstream's examples. JOBSET_SOURCE names a checkout of its repository."""

import os
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import pytest
import yaml

from tests.jobset import manifests
from tests.jobset.driver import name_of, pod_spec, script_pods
from trimtab import AlreadyExists, ApiError, Job, Node, NotFound, Pod, ServiceAccount
from trimtab.controllers.jobset.keys import COMPLETION_INDEX
from trimtab.kinds import PriorityClass
from trimtab.sandbox.node import node_manifest
from trimtab.testing import eventually

SOURCE = os.environ.get("JOBSET_SOURCE", "")
FOLDER = Path(SOURCE, "site/static/examples")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not SOURCE, reason="JOBSET_SOURCE does not name a checkout of JobSet"),
]
EXAMPLES = {
    str(path.relative_to(FOLDER)): document
    for path in sorted(FOLDER.rglob("*.yaml") if SOURCE else ())
    for document in yaml.safe_load_all(path.read_text())
    if document and document.get("kind") == "JobSet"
}


@pytest.fixture(scope="module", params=["ours", "upstream"])
def crd(request):
    path = Path(SOURCE, "config/components/crd/bases/jobset.x-k8s.io_jobsets.yaml")
    return yaml.load(path.read_text(), yaml.CSafeLoader) if request.param == "upstream" else None


@pytest.fixture(scope="module")
def settings():
    return {"feature_gates": manifests.ALL_GATES}


@pytest.fixture
def provide(cluster):
    """Gives a function that makes what an example's pods refer to."""
    nodes = []

    def provide(manifest):
        topology = manifest["metadata"].get("annotations", {}).get(manifests.EXCLUSIVE)
        for position, replicated in enumerate(manifest["spec"]["replicatedJobs"]):
            pod = pod_spec(manifest, position)
            with suppress(AlreadyExists):
                if name := pod.get("serviceAccountName"):
                    cluster.create(ServiceAccount(metadata={"name": name}))
            with suppress(AlreadyExists):
                if name := pod.get("priorityClassName"):
                    cluster.create(PriorityClass(metadata={"name": name}, value=1))
            for _ in range(replicated["replicas"] if topology else 0):
                nodes.append(name := f"{cluster.namespace}-{len(nodes)}")
                labels = pod.get("nodeSelector", {}) | {topology: name}
                cluster.create(node_manifest(name, labels, {"google.com/tpu": "64"}))

    yield provide
    for name in nodes:
        cluster.delete(Node, name)


def end_pods(cluster):
    """Also those that wait for a device or a volume."""
    for pod in cluster.list(Pod):
        is_leader = pod["metadata"]["annotations"].get(COMPLETION_INDEX) == "0"
        awaited = is_leader and manifests.EXCLUSIVE in pod["metadata"]["annotations"]
        if pod["status"]["phase"] != "Succeeded" and not (awaited and lacks_followers(cluster)):
            with suppress(NotFound):
                cluster.patch(Pod, name_of(pod), {"status": {"phase": "Succeeded"}}, "status")


def lacks_followers(cluster):
    return len(cluster.list(Pod)) < sum(job["spec"]["completions"] for job in cluster.list(Job))


@pytest.mark.parametrize("example", EXAMPLES)
def test_it_completes_and_then_rests(run, cluster, provide, settle, jobset_proxy, example):
    manifest = deepcopy(EXAMPLES[example])
    manifest["metadata"].pop("namespace", None)
    if "schedulingGroup" in pod_spec(manifest):  # Our Kubernetes has no such field, or PodGroup.
        with pytest.raises(ApiError, match="schedulingGroup: unknown field"):
            run(manifest)
        for position in range(len(manifest["spec"]["replicatedJobs"])):
            del pod_spec(manifest, position)["schedulingGroup"]
    provide(manifest)
    script_pods(cluster, manual="true")
    js = run(manifest)
    eventually(lambda: end_pods(cluster) or js.status["terminalState"] == "Completed", 120)
    settle(js)
    before = len(jobset_proxy.writes())
    settle(js)
    assert [each for each in jobset_proxy.writes()[before:] if cluster.namespace in each.path] == []
