"""Every sample in a checkout of KubeRay, from its creation until it runs, and a job to its end.

The story does what a sample's guide asks of its reader, and puts pods on a node whatever hardware
they want.
"""

import json
from contextlib import suppress
from functools import partial

from tests.ray import manifests
from tests.ray.cron_jobs import CronDriver
from tests.ray.driver import DRIVERS, ClusterDriver, JobDriver, ServiceDriver
from tests.ray.gangs import bind_waiting
from tests.ray.options import issue
from tests.ray.test_samples import NEEDS_A_CLUSTER
from tests.upstream.ray_stories import await_running
from trimtab import AlreadyExists, ServiceAccount
from trimtab.kinds import RuntimeClass
from trimtab.testing import eventually

_SAMPLES = manifests.SOURCE / "samples"
_RAYS = (*DRIVERS, "RayCronJob")
_NEEDED = ("ConfigMap", "Secret", "ServiceAccount")
_ALPHA = (
    "ray-cluster.embedded-gcs-ft.yaml",
    "ray-cluster.historyserver.yaml",
    "ray-cluster.mtls.yaml",
    "ray-cluster.network-policy-deny-all.yaml",
)


def _documents(path):
    text = json.dumps(manifests.documents_in(path)).replace("$KSA_NAME", "reader")
    documents = json.loads(text)
    for each in documents:
        metadata = each.get("metadata", {})
        metadata.pop("namespace", None)
        if prefix := metadata.pop("generateName", None):
            metadata["name"] = f"{prefix}sample"
    return documents


def _values_of(field, value):
    if isinstance(value, dict):
        if field in value:
            yield value[field]
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _values_of(field, each)


def _provide(cluster, documents):
    accounts = set(_values_of("serviceAccountName", documents))
    runtimes = set(_values_of("runtimeClassName", documents))
    for each in (
        *(each for each in documents if each["kind"] in _NEEDED),
        *(ServiceAccount(metadata={"name": name}) for name in accounts),
        *(RuntimeClass(metadata={"name": name}, handler=name) for name in runtimes),
    ):
        with suppress(AlreadyExists):
            cluster.create(each)


def _is_up(subject):
    bind_waiting(subject.cluster)
    issue(subject.cluster)
    if isinstance(subject, ServiceDriver):
        if name := subject.status.get("pendingServiceStatus", {}).get("rayClusterName"):
            ray = ClusterDriver(subject.world, name)
            if ray.status["state"] == "ready":  # KubeRay copies that only as the service starts.
                ray.dashboard.set_applications("RUNNING")
        return subject.status["serviceStatus"] == "Running"
    if isinstance(subject, JobDriver):
        return subject.status["jobDeploymentStatus"] in ("Waiting", "Running")
    return subject.status["state"] == "ready"


def _story(path, run):
    documents = _documents(path)
    _provide(run.cluster, documents)
    run.new_dashboards(new_application_status="DEPLOYING")
    if path.name in NEEDS_A_CLUSTER and "job" in path.name:
        documents.insert(0, manifests.ray_cluster(name=NEEDS_A_CLUSTER[path.name]))
    *_, subject = (_start(run, each) for each in documents if each["kind"] in _RAYS)
    eventually(lambda: _is_up(subject), 300)
    if isinstance(subject, JobDriver) and subject.status["jobDeploymentStatus"] == "Running":
        service = subject.ray.status["head"]["serviceName"]
        run.heads.serve(run.cluster.namespace, service, subject.ray.dashboard)
        await_running(subject)
    eventually(lambda: not bind_waiting(run.cluster))
    yield "waiting" if "interactive" in path.name else "running"


def _start(run, manifest):
    if manifest["kind"] != "RayCronJob":
        return run(manifest)
    manifest["spec"]["schedule"] = "@yearly"  # Or each operator would have other runs by now.
    cron = CronDriver.create(run, manifest)
    cron.rewind()
    return cron.await_run()


def _refused(path, run):
    (manifest,) = (each for each in _documents(path) if each["kind"] in _RAYS)
    run(manifest).await_event("InvalidRayClusterSpec")
    yield "refused"


def _has_ray(path):
    return any(each["kind"] in _RAYS for each in manifests.documents_in(path))


STORIES = {
    f"source-{path.name}": partial(_story, path)
    for path in sorted(_SAMPLES.rglob("*.yaml"))
    if _has_ray(path)
}
WITHOUT_ALPHA_GATES = {
    f"ungated-{name}": partial(_refused, _SAMPLES / name) for name in _ALPHA if _SAMPLES.is_dir()
}
