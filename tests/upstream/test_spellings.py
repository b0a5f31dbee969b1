"""Each sample runs, and is sent back as people type it and as the real operator writes it."""

from copy import deepcopy
from functools import partial

import pytest

from tests.jobset import manifests as jobsets
from tests.jobset.driver import Driver
from tests.ray import manifests as rays
from tests.ray.driver import DRIVERS, World, uids
from tests.ray.fake import Heads
from tests.ray.fleets import ray_fleet
from tests.upstream.jobset_operator import JobSetOperator, await_admission, jobset_plane
from tests.upstream.jobset_stories import RUNNABLE
from tests.upstream.kuberay import POLLS, kuberay, ray_plane
from tests.upstream.ray_setups import SETUPS
from tests.upstream.ray_stories import SAMPLES, start_sample
from tests.upstream.stories import all_at_once, lasting_namespace
from trimtab import Job, Pod, merged
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.ray import RayCluster
from trimtab.testing import Fleet, eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1200),
    jobsets.needs_upstream,
    rays.needs_upstream,
]

CLUSTER_FIELDS = {"RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}
ZEROS = {
    "containers": {"tty": False, "workingDir": "", "envFrom": []},
    "volumeMounts": {"readOnly": False},
    "ports": {"hostPort": 0},
    "env": {"value": ""},
}


def by_hand(value, field=""):
    """With zero values written out, and other notations of its quantities."""
    if isinstance(value, list):
        return [by_hand(each, field) for each in value]
    if not isinstance(value, dict):
        return value
    if field in ("limits", "requests"):
        return {name: other_notation(str(amount)) for name, amount in value.items()}
    zeros = {"hostNetwork": False} if "containers" in value else ZEROS.get(field, {})
    zeros = {} if "port" in value else zeros
    return zeros | {name: by_hand(each, name) for name, each in value.items()}


def other_notation(amount):
    if amount.isdecimal():
        return int(amount)
    return f"{int(amount[:-2]) * 1024}Mi" if amount.endswith("Gi") else amount


def outcomes(function, samples):
    def attempt(sample):
        try:
            return function(sample)
        except Exception as error:
            return error

    return all_at_once(attempt, samples)


def outcome(results, sample):
    if isinstance(results[sample], Exception):
        raise results[sample]
    return results[sample]


def as_kuberay_writes(run, spec):
    """It adds a job's finalizer with an update of the whole object."""
    held = {"suspend": True, "shutdownAfterJobFinishes": True, "entrypoint": "true"}
    job = run(rays.ray_job() | {"spec": held | {"rayClusterSpec": spec}})
    eventually(lambda: job.get()["metadata"]["finalizers"])
    written = job.get()["spec"]["rayClusterSpec"]
    job.delete()
    job.await_gone()
    return written


def rewrite(subject, spec):
    def change(stored):
        field = CLUSTER_FIELDS.get(subject.kind.kind.name)
        target = stored[field] if field else stored
        strategy = {"upgradeStrategy": target["upgradeStrategy"]} if not field else {}
        target.clear()
        target |= deepcopy(spec) | strategy

    return subject.edit(change)["metadata"]["generation"]


def cluster_spec_in(sample):
    for manifest in rays.upstream(f"samples/{sample}"):
        if manifest["kind"] in DRIVERS:
            field = CLUSTER_FIELDS.get(manifest["kind"])
            return manifest["spec"].get(field) if field else manifest["spec"]
    return None


RAY_SAMPLES = list(filter(cluster_spec_in, SAMPLES))


@pytest.fixture(scope="module")
def ray_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ray")
    with ray_plane(folder, SETUPS["defaults"]) as plane:
        typed = {each: by_hand(cluster_spec_in(each)) for each in RAY_SAMPLES}
        with kuberay(plane, folder, Heads(), SETUPS["defaults"]) as operator:
            operator.start().await_working()
            by_go = all_at_once(
                lambda s: as_kuberay_writes(World(None, lasting_namespace(plane.api)), typed[s]),
                RAY_SAMPLES,
            )
        with ray_fleet(plane, folder, settings=POLLS | {"forced_upgrade": True}) as fleet:
            yield outcomes(partial(respell_ray, fleet, plane, typed, by_go), RAY_SAMPLES)


def respell_ray(fleet, plane, typed, by_go, sample):
    run = World(fleet, lasting_namespace(plane.api), fleet.proxy.pods)
    subject = start_sample(run, sample)
    if subject.kind is RayCluster:
        subject.patch(upgradeStrategy={"type": "Recreate"})
    states, generations = [], []
    for spec in (None, typed[sample], by_go[sample]):
        generation = rewrite(subject, spec) if spec else subject.get()["metadata"]["generation"]
        generations.append(generation)
        subject.settle()
        states.append(
            uids([*run.cluster.list(RayCluster), *run.cluster.list(Pod, "ray.io/cluster")])
        )
    return states, generations, subject.status


@pytest.mark.parametrize("sample", RAY_SAMPLES)
def test_g11_a_respelled_kuberay_sample_keeps_its_pods_and_clusters(ray_results, sample):
    states, generations, status = outcome(ray_results, sample)
    assert len(set(generations)) == 3, "each spelling differs from the one before"
    assert states[0] and states == [states[0]] * 3
    assert not status.get("pendingServiceStatus", {}).get("rayClusterName")


@pytest.fixture(scope="module")
def jobset_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobset")
    typed = {
        each: merged(by_hand(jobsets.upstream(each)), {"spec": {"suspend": True}})
        for each in RUNNABLE
    }
    with jobset_plane(folder) as plane:
        with JobSetOperator(plane, folder) as operator:
            operator.start().await_working()
            operator.register_webhooks()
            await_admission(plane)
            path, dry = JobSet.kind.path("default"), {"dryRun": "All"}
            by_go = {
                each: plane.api.request(
                    "POST", path, merged(body, {"metadata": {"namespace": None}}), query=dry
                )
                for each, body in typed.items()
            }
            operator.unregister_webhooks()
            operator.stop()
        with Fleet(plane, folder, controllers=["jobset"]) as fleet:
            fleet.install()
            fleet.start("watch", "worker", "webhook")
            fleet.await_serving()
            await_admission(plane)
            yield outcomes(partial(respell_jobset, plane, typed, by_go), RUNNABLE)


def respell_jobset(plane, typed, by_go, sample):
    js = Driver(lasting_namespace(plane.api), typed[sample])
    js.await_condition("Suspended", "SuspendedJobs")
    jobs = uids(js.cluster.list(Job))
    resumed = by_go[sample]["spec"] | {"suspend": False}
    updated = js.update(lambda body: body.update(spec=resumed))
    js.await_condition("Suspended", "ResumeJobs", "False")
    return js.created, updated, jobs, uids(js.cluster.list(Job))


@pytest.mark.parametrize("sample", RUNNABLE)
def test_g11_a_respelled_jobset_sample_is_resumed_and_keeps_its_jobs(jobset_results, sample):
    created, updated, before, after = outcome(jobset_results, sample)
    assert created["spec"]["replicatedJobs"] != updated["spec"]["replicatedJobs"]
    assert before and before <= after
