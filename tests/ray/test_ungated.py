"""With the beta gates off, and with mTLS on where there is no cert-manager yet."""

import pytest

from tests.ray.driver import label, name_of
from tests.ray.fleets import foreign_crd, ray_fleet
from tests.ray.manifests import annotated, group, ray_cluster, ray_job, ray_service
from tests.ray.options import ALPHA_ON, BETA_OFF, TLS, await_certified
from tests.ray.test_clusters import NO_CONTAINER, writes
from trimtab import Pod, merged
from trimtab.controllers.ray.kinds import Certificate, Issuer
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.testing import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fleet(control_plane, tmp_path_factory):
    settings = merged(ALPHA_ON, BETA_OFF)
    with ray_fleet(control_plane, tmp_path_factory.mktemp("fleet"), settings=settings) as fleet:
        yield fleet


def await_suspended(ray):
    eventually(lambda: ray.status["state"] == "suspended" and not ray.pods())
    assert "conditions" not in ray.status


def test_a_cluster_scales_suspends_and_resumes_with_no_condition_and_no_index(run, cluster):
    ray = run(ray_cluster(group(numOfHosts=2)))
    ray.await_ready(2)
    ray.scale(2)
    gone, *others = ray.await_workers(4)
    assert {label(pod, "worker-group-replica-index") for pod in others} == {None}
    cluster.delete(Pod, name_of(gone))
    assert set(map(name_of, others)) < set(map(name_of, ray.await_workers(4, without=[gone])))

    ray.patch(suspend=True)
    await_suspended(ray)
    ray.patch(suspend=False)
    ray.await_ready(4)
    ray.settle()
    before = len(writes(run))
    ray.settle()
    assert writes(run)[before:] == []
    ray.patch(**NO_CONTAINER, suspend=True)
    await_suspended(ray)


def test_an_idle_cluster_is_suspended(run):
    ray = run(annotated(ray_cluster(), {"trimtab/idle-timeout": "1s"}))
    ray.await_event("SuspendedIdleCluster")
    await_suspended(ray)


def test_a_job_runs_and_is_suspended_and_readmitted_as_kueue_would(run):
    job = run(ray_job(suspend=True, shutdownAfterJobFinishes=True))
    for suspend, state in ((False, "Running"), (True, "Suspended"), (False, "Running")):
        job.patch(suspend=suspend)
        job.await_state(state)
    job.report("SUCCEEDED")
    job.end_submitter()
    job.await_state("Complete")


def test_a_service_becomes_ready(run):
    assert "conditions" not in run(ray_service()).await_ready().status


def test_a_cluster_waits_for_cert_manager_to_be_installed(run, cluster):
    ray = run(ray_cluster(**TLS))
    assert "cert-manager" in ray.await_event("InvalidRayClusterSpec")["note"]
    assert ray.pods() == []
    crds = [name_of(cluster.create(foreign_crd(kind.kind))) for kind in (Issuer, Certificate)]
    try:
        ray.await_event("MTLSCertsNotReady")
        await_certified(ray, pods=2)
    finally:
        ray.delete("Foreground")
        ray.await_gone()
        for name in crds:
            cluster.delete(CustomResourceDefinition, name)
