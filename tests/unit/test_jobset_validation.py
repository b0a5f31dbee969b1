import pytest

from tests.jobset.manifests import after, claim, jobset, mounting, replicated
from trimtab import PersistentVolumeClaim
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.jobset.admission import with_defaults
from trimtab.controllers.jobset.validation import creation_faults, update_faults

W = replicated("w")
MOUNTS = replicated("w", pod=mounting("data"))
RULE = "spec.failurePolicy.rules"
CLAIM_NAME = "spec.volumeClaimPolicies[0].templates[0].metadata.name"


def admitted(manifest):
    return with_defaults(JobSet.from_json(manifest))


def fields(manifest, existing=None):
    return [fault.field for fault in creation_faults(admitted(manifest), existing or {})]


def ruled(*rules):
    return jobset(
        "a", W, failurePolicy={"rules": [{"action": "FailJobSet", **each} for each in rules]}
    )


def claiming(job, *templates, name="a", **policy):
    return jobset(name, job, volumeClaimPolicies=[{"templates": list(templates), **policy}])


@pytest.mark.parametrize(
    ("manifest", "faulty"),
    [
        (jobset("a", W, managedBy="kueue.x-k8s.io/multikueue"), []),
        (jobset("a", W, managedBy="no-path"), ["spec.managedBy"]),
        (jobset("a", W, managedBy="a.io/" + "x" * 59), ["spec.managedBy"]),
        (
            jobset("1a", replicated("w", job={"completionMode": "NonIndexed"})),
            ["spec.replicatedJobs[0].name"],
        ),
        (jobset("a", replicated("w", groupName="G")), ["spec.replicatedJobs[0].groupName"]),
        (jobset("a", replicated("w", 2, replicas=2**30)), ["spec.replicatedJobs[0].replicas"]),
        (jobset("a", replicated("w", replicas=0)), []),
        (jobset("a", W, network={"subdomain": "a.b"}), ["spec.network.subdomain"]),
        (
            jobset("a", W, successPolicy={"operator": "Any", "targetReplicatedJobs": ["w", "x"]}),
            ["spec.successPolicy.targetReplicatedJobs[1]"],
        ),
        (
            jobset("a", replicated("x", dependsOn=after("w", "Ready")), W),
            ["spec.replicatedJobs[0].dependsOn"],
        ),
        (
            jobset("a", W, replicated("x", dependsOn=after("y", "Ready")), replicated("y")),
            ["spec.replicatedJobs[1].dependsOn[0].name"],
        ),
        (ruled({}, {"name": "a,b:c_"}), []),
        (ruled({"name": "same"}, {"name": "same"}), [f"{RULE}[1].name"]),
        (ruled({"name": "ends,"}, {"name": "x" * 129}), [f"{RULE}[0].name", f"{RULE}[1].name"]),
        (
            ruled({"onJobFailureReasons": ["Bad"], "targetReplicatedJobs": ["x"]}),
            [f"{RULE}[0].targetReplicatedJobs[0]", f"{RULE}[0].onJobFailureReasons[0]"],
        ),
        (jobset("a", W, coordinator={"replicatedJob": "x"}), ["spec.coordinator.replicatedJob"]),
        (
            jobset("a", W, coordinator={"replicatedJob": "w", "jobIndex": 1, "podIndex": -1}),
            ["spec.coordinator.jobIndex", "spec.coordinator.podIndex"],
        ),
        (
            jobset(
                "a", replicated("w", job={"completions": None}), coordinator={"replicatedJob": "w"}
            ),
            ["spec.coordinator.replicatedJob"],
        ),
        (jobset("n" * 30, W, coordinator={"replicatedJob": "w"}), ["spec.coordinator"]),
        (claiming(MOUNTS, claim("data")), []),
        (claiming(W, claim("data")), [CLAIM_NAME]),
        (
            claiming(MOUNTS, claim("data"), claim("data")),
            [CLAIM_NAME.replace("templates[0]", "templates[1]")],
        ),
        (claiming(replicated("w", pod=mounting("Data")), claim("Data")), [CLAIM_NAME]),
        (claiming(replicated("w", pod=mounting("d" * 62)), claim("d" * 62)), [CLAIM_NAME]),
        (
            claiming(
                replicated("w", pod=mounting("data") | {"volumes": [{"name": "data"}]}),
                claim("data"),
            ),
            [CLAIM_NAME],
        ),
    ],
)
def test_creation(manifest, faulty):
    assert fields(manifest) == faulty


def test_an_existing_claim_must_match_and_be_retained():
    existing = {"data-a": PersistentVolumeClaim(**claim("data-a", "1024Mi"))}
    retained = claiming(MOUNTS, claim("data"), retentionPolicy={"whenDeleted": "Retain"})
    assert fields(retained, existing) == []
    assert fields(claiming(MOUNTS, claim("data", "2Gi")), existing) == [
        "spec.volumeClaimPolicies[0].templates[0].spec",
        "spec.volumeClaimPolicies[0].retentionPolicy.whenDeleted",
    ]


def test_defaults_leave_what_was_said():
    job = replicated("w", job={"completionMode": "NonIndexed"}, pod={"restartPolicy": "Never"})
    said = {
        "network": {"enableDNSHostnames": False, "publishNotReadyAddresses": False},
        "successPolicy": {"operator": "Any"},
        "startupPolicy": {"startupPolicyOrder": "InOrder"},
    }
    assert admitted(jobset("a", job, **said)).to_json() == jobset("a", job, **said)


def with_cpu(cpu, **pod):
    return replicated(
        "w", pod={"containers": [{"name": "c", "resources": {"limits": {"cpu": cpu}}}], **pod}
    )


@pytest.mark.parametrize(
    ("new", "faulty"),
    [
        (jobset("a", with_cpu("1000m", tolerations=[])), []),
        (jobset("a", with_cpu("2"), suspend=True), ["spec.replicatedJobs"]),
        (jobset("a", with_cpu("1", nodeSelector={"a": "b"}), suspend=True), []),
        (jobset("a", with_cpu("1"), managedBy="a.io/b"), ["spec.managedBy"]),
    ],
)
def test_updates_are_compared_by_meaning(new, faulty):
    old = admitted(jobset("a", with_cpu("1")))
    assert [fault.field for fault in update_faults(admitted(new), old)] == faulty
