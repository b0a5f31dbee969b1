"""JobSets for tests: our own, and upstream's samples where they are at hand."""

from pathlib import Path

import pytest
import yaml

UPSTREAM = Path(__file__).parents[3] / "shared" / "upstream" / "jobset"
needs_upstream = pytest.mark.skipif(
    not UPSTREAM.is_dir(), reason="upstream's JobSet samples and CRD are not beside this checkout"
)

EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"
POOL = "cloud.google.com/gke-nodepool"
ALL_GATES = {"RestartJob": True, "ElasticJobSet": True, "InPlaceRestart": True}
DEADLINE = "trimtab/active-deadline-seconds"


def replicated(name, pods=1, *, job=None, pod=None, **fields):
    containers = [{"name": "main", "image": "example.invalid/work"}]
    template = {"spec": {"containers": containers, **(pod or {})}}
    spec = {"parallelism": pods, "completions": pods, "backoffLimit": 0, "template": template}
    return {"name": name, "template": {"spec": spec | (job or {})}, **fields}


def jobset(name, *replicated_jobs, annotations=None, **spec):
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {"name": name, **({"annotations": annotations} if annotations else {})},
        "spec": {"replicatedJobs": list(replicated_jobs), **spec},
    }


def claim(name, size="1Gi"):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return {"metadata": {"name": name}, "spec": spec}


def mounting(*volumes):
    mounts = [{"name": volume, "mountPath": f"/{volume}"} for volume in volumes]
    return {
        "containers": [{"name": "main", "image": "example.invalid/work", "volumeMounts": mounts}]
    }


def after(name, status):
    return [{"name": name, "status": status}]


def in_place(max_restarts=2, **job):
    job = {"backoffLimit": 2**31 - 1, "podReplacementPolicy": "Failed"} | job
    policy = {"maxRestarts": max_restarts, "restartStrategy": "InPlaceRestart"}
    return jobset("a", replicated("w", 2, job=job, replicas=2), failurePolicy=policy)


def restarting_jobs(max_restarts=2, replicas=2):
    """The failures of `spot` do not count, and those of `leader` restart everything."""
    rules = [
        {"action": "RestartJob", "targetReplicatedJobs": ["w"]},
        {"action": "RestartJobAndIgnoreMaxRestarts", "targetReplicatedJobs": ["spot"]},
    ]
    jobs = replicated("w", replicas=replicas), replicated("spot"), replicated("leader")
    return jobset("a", *jobs, failurePolicy={"maxRestarts": max_restarts, "rules": rules})


def _team(name, **spec):
    return jobset(name, replicated("leader"), replicated("workers", 2), **spec)


def _on_leader(name, action, **rule):
    rules = [{"action": action, "targetReplicatedJobs": ["leader"], **rule}]
    return _team(name, failurePolicy={"maxRestarts": 3, "rules": rules})


def ours(scenario):
    """A JobSet with the properties that the scenario of this name relies on."""
    workers, driver = replicated("workers", 4), replicated("driver")
    ignoring = "RestartJobSetAndIgnoreMaxRestarts"
    return {
        "paralleljobs": jobset("paralleljobs", workers, driver),
        "success-policy": _team(
            "success-policy", successPolicy={"operator": "All", "targetReplicatedJobs": ["workers"]}
        ),
        "restartjobset-action": _on_leader("restarting", "RestartJobSet"),
        "failjobset-action": _on_leader("failing", "FailJobSet"),
        "onjobfailurereasons-present": _on_leader(
            "by-reason", ignoring, onJobFailureReasons=["BackoffLimitExceeded"]
        ),
        "failure-policy": _team(
            "blocking", failurePolicy={"maxRestarts": 1, "restartStrategy": "BlockingRecreate"}
        ),
        "startup-driver-ready": jobset(
            "ordered", driver, workers, startupPolicy={"startupPolicyOrder": "InOrder"}
        ),
        "depends-on": jobset(
            "chain",
            replicated("initializer"),
            replicated("launcher", dependsOn=after("initializer", "Complete")),
            replicated("worker", dependsOn=after("launcher", "Ready")),
        ),
        "jobset-with-network": _team("networked", network={"subdomain": "example"}),
        "coordinator": jobset(
            "coordinator-example", workers, driver, coordinator={"replicatedJob": "driver"}
        ),
        "ttl-after-finished": jobset("expiring", workers, ttlSecondsAfterFinished=60),
        "single-pvc": jobset(
            "volume-claim-trainjob",
            replicated("initializer", pod=mounting("initializer")),
            replicated(
                "node", pod=mounting("checkpoints"), dependsOn=after("initializer", "Complete")
            ),
            volumeClaimPolicies=[
                {"templates": [claim("initializer")]},
                {"templates": [claim("checkpoints")], "retentionPolicy": {"whenDeleted": "Retain"}},
            ],
        ),
        "exclusive-placement": jobset(
            "exclusive", replicated("workers", 3, replicas=3), annotations={EXCLUSIVE: POOL}
        ),
        "restartjob-action": _on_leader("alpha", "RestartJob"),
    }[scenario]


def upstream(sample):
    documents = yaml.safe_load_all((UPSTREAM / "samples" / f"{sample}.yaml").read_text())
    return next(each for each in documents if each and each["kind"] == "JobSet")


def upstream_crd():
    (path,) = (UPSTREAM / "crds").glob("*.yaml")
    return yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
