import pytest

from tests.ray.building import DEFAULTS, stored
from tests.ray.manifests import annotated, group, ray_cluster, ray_job, ray_service, template
from trimtab import Invalid, merged
from trimtab.controllers.ray import go_yaml
from trimtab.controllers.ray.cluster import validation as of_cluster
from trimtab.controllers.ray.job import validation as of_job
from trimtab.controllers.ray.service import validation as of_service

VALIDATION = {"RayCluster": of_cluster, "RayJob": of_job, "RayService": of_service}
AUTOSCALED = {"enableInTreeAutoscaling": True}
V2 = AUTOSCALED | {"autoscalerOptions": {"version": "v2"}}
REDIS = {"gcsFaultToleranceOptions": {"redisAddress": "redis:6379"}}
BORROWED = {"clusterSelector": {"ray.io/cluster": "c"}}
SHUTDOWN = {"shutdownAfterJobFinishes": True}
SIDECAR = {"submissionMode": "SidecarMode"}
RESTARTING = {"template": {"spec": {"restartPolicy": "Always"}}}
NAMESAKE = {"template": template("ray-job-submitter")}


def rejection(manifest):
    return VALIDATION[manifest["kind"]].rejection_of(stored(manifest), DEFAULTS)


def head_with(variable):
    return {"headGroupSpec": {"template": template(env=[{"name": variable, "value": "1"}])}}


def restarting():
    return group(template=merged(template(), {"spec": {"restartPolicy": "Always"}}))


@pytest.mark.parametrize(
    ("manifest", "field"),
    [
        (ray_cluster(group(template={})), "workerGroupSpecs[0].template.spec.containers"),
        (ray_cluster(group(minReplicas=-1)), "minReplicas: cannot be negative"),
        (ray_cluster(group(minReplicas=6)), "minReplicas: cannot be more"),
        (ray_cluster(group(numOfHosts=10**6)), "numOfHosts"),
        (ray_cluster(group(), group()), "2 groups are named"),
        (
            ray_cluster(group(resources={"cpu": "1"}, rayStartParams={"memory": "1"})),
            "Params.memory",
        ),
        (ray_cluster(group(resources={"cpu": "lots"})), "resources.cpu"),
        (ray_cluster(group(rayStartParams={"labels": "a=b"})), "rayStartParams.labels"),
        (ray_cluster(group(labels={"a": "b; reboot"})), "labels.a"),
        (ray_cluster(group(suspend=True), **AUTOSCALED), "suspend"),
        (ray_cluster(group(idleTimeoutSeconds=1), **AUTOSCALED), "idleTimeoutSeconds"),
        (ray_cluster(restarting(), **V2), "restartPolicy"),
        (ray_cluster(**V2, **head_with("RAY_enable_autoscaler_v2")), "autoscalerOptions.version"),
        (ray_cluster(**head_with("RAY_enable_autoscaler_v2")), "enableInTreeAutoscaling"),
        (annotated(ray_cluster(**REDIS), {"ray.io/ft-enabled": "true"}), "ray.io/ft-enabled"),
        (ray_cluster(**REDIS, **head_with("REDIS_PASSWORD")), "REDIS_PASSWORD"),
        (ray_cluster(**head_with("RAY_REDIS_ADDRESS")), "RAY_REDIS_ADDRESS"),
        (ray_cluster(**head_with("REDIS_USERNAME")), "REDIS_USERNAME"),
        (ray_cluster(rayVersion="nightly", authOptions={"mode": "token"}), "rayVersion"),
        (ray_job(suspend=True), "spec.suspend"),
        (ray_job(ttlSecondsAfterFinished=1), "ttlSecondsAfterFinished: needs"),
        (ray_job(ttlSecondsAfterFinished=-1, **SHUTDOWN), "ttlSecondsAfterFinished: cannot"),
        (ray_job(rayClusterSpec=None), "needs rayClusterSpec"),
        (ray_job(suspend=True, **BORROWED, **SHUTDOWN), "spec.suspend"),
        (ray_job(backoffLimit=1, **BORROWED), "spec.backoffLimit"),
        (ray_job(clusterSelector={"name": "c"}), "spec.clusterSelector"),
        (ray_job(submissionMode="InteractiveMode", backoffLimit=1), "spec.backoffLimit"),
        (ray_job(submissionMode="Post"), "spec.submissionMode"),
        (ray_job(activeDeadlineSeconds=0), "spec.activeDeadlineSeconds"),
        (ray_job(entrypointResources='{"a": NaN}'), "spec.entrypointResources"),
        (ray_job(submitterPodTemplate={"spec": {"containers": []}}), "submitterPodTemplate"),
        (ray_job(rayClusterSpec={"upgradeStrategy": {"type": "None"}}), "Spec.upgradeStrategy"),
        (ray_job(**SIDECAR, **BORROWED), "spec.clusterSelector: cannot be used in SidecarMode"),
        (ray_job(**SIDECAR, submitterConfig={}), "spec.submitterConfig"),
        (ray_job(**SIDECAR, submitterPodTemplate=template()), "spec.submitterPodTemplate"),
        (ray_job(**SIDECAR, rayClusterSpec={"headGroupSpec": RESTARTING}), "restartPolicy"),
        (ray_job(**SIDECAR, rayClusterSpec={"headGroupSpec": NAMESAKE}), "is for the submitter"),
        (ray_service(upgradeStrategy={"type": "Rolling"}), "spec.upgradeStrategy.type"),
        (
            ray_service(
                rayClusterConfig={"headGroupSpec": {"headService": {"metadata": {"name": "a"}}}}
            ),
            "headService.metadata.name",
        ),
        (ray_service(rayClusterConfig=ray_cluster()["spec"]), "needs a port named serve"),
    ],
)
def test_a_fault_is_named(manifest, field):
    found = rejection(manifest)
    assert found.reason == f"Invalid{manifest['kind']}Spec"
    assert field in str(found)
    assert f"ns/{manifest['metadata']['name']}" in str(found)


@pytest.mark.parametrize(
    ("build", "longest"), [(ray_cluster, 53), (ray_job, 47), (ray_service, 47)]
)
def test_names(build, longest):
    assert rejection(build(name="a" * longest)) is None
    for name in ("a" * (longest + 1), "1st", "a.b"):
        assert rejection(build(name=name)).reason.endswith("Metadata")


def test_yaml_is_read_as_kubernetes_reads_it():
    text = "day: 2026-01-01\ntime: 12:30\nbig: 1e3\nflag: yes\n1: &a [x]\nagain: *a"
    assert go_yaml.parse_mapping(text, "field") == {
        "day": "2026-01-01",
        "time": "12:30",
        "big": 1000,
        "flag": True,
        "1": ["x"],
        "again": ["x"],
    }


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ('{\n\t"env_vars": {"A": "b"}\n}', {"env_vars": {"A": "b"}}),
        ("a:\t1\t\nb: [x,\ty1]\t# c", {"a": 1, "b": ["x", "y1"]}),
        ("\ufeffa: 1\r\nb: 2\r\n", {"a": 1, "b": 2}),
        ("a: [y, n, 010, 08, 0o17, 1_000, =]", {"a": [True, False, 8, 8, 15, 1000, "="]}),
        ("a: &x 1\nb: &x 2\nc: *x", {"a": 1, "b": 2, "c": 2}),
        ("a: &a {k: 1}\nb: {k: 2, <<: *a}", {"a": {"k": 1}, "b": {"k": 1}}),
        ("a: !mine text\n---\n[", {"a": "text"}),
    ],
)
def test_yaml_means_what_it_means_to_go(text, meaning):
    assert go_yaml.parse_mapping(text, "field") == meaning


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("key: [hunter2", "not valid YAML at line 1"),
        ("- hunter2", "must be a mapping"),
        ("key: !!int hunter2", "JSON cannot"),
        ("key: " + "[" * 65 + "]" * 65, "nested more than 64"),
        ("key: &a [*a]", "nested more than 64"),
        (BOMB, "more than 50000 values"),
        ("#" * 300_000, "longer than"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 1000}]", "aliases that stand for over"),
    ],
    ids=range(8),
)
def test_bad_yaml_is_refused_without_being_quoted(text, problem):
    with pytest.raises(Invalid, match=f"^field: .*{problem}") as caught:
        go_yaml.parse_mapping(text, "field")
    assert "hunter2" not in str(caught.value)
