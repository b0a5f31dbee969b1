"""The objects that tasks become for Ray, Spark, Dask and Kubeflow."""

import shlex

import pytest

from tests.flyte.driver import variables_of
from tests.flyte.manifests import action, literals, template
from tests.flyte.operated import CUSTOM, SPARK, sample
from trimtab import merged
from trimtab.controllers.flyte import BadTask, TaskAction
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.plugins.registry import Registry
from trimtab.controllers.flyte.plugins.roles import Pods
from trimtab.controllers.flyte.plugins.sidecar import in_present_form
from trimtab.controllers.flyte.pods.manifest import pod_for
from trimtab.controllers.flyte.settings import FlyteSettings

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SPOT = {"k8s": {"interruptible-node-selector": {"spot": "yes"}}}


def attempt_at(task, plugins=None, **spec):
    return Attempt(
        TaskAction.from_json(action(task, **spec)), FlyteSettings(plugins=plugins or {}), 1
    )


def spec_of(task, plugins=None, **spec):
    attempt = attempt_at(task, plugins, **spec)
    plugin = Registry(attempt.settings).plugin_for(attempt.action)
    return plugin.manifest(Pods(attempt, {}, literals, lambda pod: None))["spec"]


def main(holder):
    return holder.get("template", holder)["spec"]["containers"][0]


def counts(roles):
    return {role: each["replicas"] for role, each in roles.items()}


def ray_with_head(pod_spec):
    return template(
        type="ray", custom={"rayCluster": {"headGroupSpec": {"k8sPod": {"podSpec": pod_spec}}}}
    )


def test_ray_groups_take_their_own_pods_and_parameters():
    spec = spec_of(sample("ray-0"))
    head, (a, b) = (spec["rayClusterSpec"][k] for k in ("headGroupSpec", "workerGroupSpecs"))
    assert (main(head)["name"], main(a)["name"]) == ("ray-head", "ray-worker")
    assert [each["containerPort"] for each in main(head)["ports"]] == [80, 6379, 10001, 8265]
    assert "args" not in main(head)
    assert a["template"]["spec"]["nodeSelector"] == {"pool": "big"}
    assert a["template"]["metadata"]["labels"]["team"] == "a"
    assert "nodeSelector" not in b["template"]["spec"]
    sizes = [(each["minReplicas"], each["replicas"], each["maxReplicas"]) for each in (a, b)]
    assert sizes == [(0, 2, 2), (0, 0, 4)]
    assert b["rayStartParams"] == {
        "num-cpus": "9",
        "node-ip-address": "$MY_POD_IP",
        "disable-usage-stats": "true",
    }
    assert (spec["shutdownAfterJobFinishes"], spec["ttlSecondsAfterFinished"]) == (True, 3600)


def test_each_of_rays_settings_has_its_effect():
    settings = {
        "shutdownAfterJobFinishes": False,
        "serviceType": "NodePort",
        "enableIngress": True,
        "submissionMode": "HTTPMode",
        "includeDashboard": False,
        "dashboardHost": "127.0.0.1",
        "enableUsageStats": True,
        "serviceAccount": "ray",
        "nodeIPAddress": "$OLD",
        "logsSidecar": {"name": "logs", "image": "tail"},
        "defaults": {
            "headNode": {"startParameters": {"num-cpus": 0}},
            "workerNode": {"ipAddress": "$NEW"},
        },
    }
    spec = spec_of(sample("ray-0"), {"ray": settings})
    head = spec["rayClusterSpec"]["headGroupSpec"]
    assert head["rayStartParams"] == {
        "include-dashboard": "false",
        "dashboard-host": "127.0.0.1",
        "node-ip-address": "$OLD",
        "num-cpus": "0",
    }
    worker = spec["rayClusterSpec"]["workerGroupSpecs"][0]
    assert worker["rayStartParams"] == {"node-ip-address": "$NEW"}
    assert (head["serviceType"], head["enableIngress"]) == ("NodePort", True)
    pod = head["template"]["spec"]
    assert pod["serviceAccountName"] == "ray"
    (ours,), (theirs,) = (each["volumeMounts"] for each in pod["containers"])
    assert (ours["mountPath"], theirs) == ("/tmp/ray", ours | {"readOnly": True})
    assert (spec["submissionMode"], spec["shutdownAfterJobFinishes"]) == ("HTTPMode", False)
    assert not {"submitterPodTemplate", "ttlSecondsAfterFinished"} & spec.keys()


def test_a_ray_cluster_asks_for_a_token_unless_the_task_or_the_settings_choose():
    def auth(task, **ray):
        return spec_of(task, {"ray": ray})["rayClusterSpec"].get("authOptions")

    own = {"name": "ray-head", "env": [{"name": "RAY_AUTH_MODE", "value": "disabled"}]}
    assert auth(sample("ray-0")) == {"mode": "token"}
    assert auth(sample("ray-0"), tokenAuth=False) is None
    assert auth(ray_with_head({"containers": [own]})) is None


def test_rays_entrypoint_keeps_each_argument_whole():
    words = ["run", "two words", "", "$(id); it's"]
    assert shlex.split(spec_of(sample("ray-0", container={"args": words}))["entrypoint"]) == words


def test_a_groups_affinity_stays_within_the_platforms():
    def requiring(key):
        term = {"matchExpressions": [{"key": key, "operator": "Exists"}]}
        return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}

    task = ray_with_head({"affinity": requiring("mine")})
    spec = spec_of(task, {"k8s": {"default-affinity": requiring("tenants")}})
    affinity = spec["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["affinity"]
    (term,) = affinity["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    assert {each["key"] for each in term["matchExpressions"]} == {"mine", "tenants"}


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("pytorch-0", "pytorchReplicaSpecs", {"Master": 1, "Worker": 2}),
        ("pytorch-1", "pytorchReplicaSpecs", {"Master": 1, "Worker": 2}),
        ("pytorch-0-elastic", "pytorchReplicaSpecs", {"Worker": 2}),
        ("pytorch-1-elastic", "pytorchReplicaSpecs", {"Worker": 2}),
        ("tensorflow-0", "tfReplicaSpecs", {"Worker": 2, "PS": 1, "Chief": 1}),
        ("tensorflow-1", "tfReplicaSpecs", {"Worker": 1, "PS": 1, "Chief": 1, "Evaluator": 1}),
        ("mpi-0", "mpiReplicaSpecs", {"Launcher": 1, "Worker": 2}),
        ("mpi-1", "mpiReplicaSpecs", {"Launcher": 1, "Worker": 2}),
    ],
)
def test_kubeflows_roles(name, field, expected):
    spec = spec_of(sample(name))
    assert counts(spec[field]) == expected
    assert {main(each)["name"] for each in spec[field].values()} == {name.split("-")[0]}
    assert spec.get("elasticPolicy", {}).get("nProcPerNode") == (2 if "elastic" in name else None)


def test_a_role_has_its_own_image_resources_and_command():
    small = {
        "limits": [{"name": "CPU", "value": "1"}, {"name": "EPHEMERAL_STORAGE", "value": "1G"}]
    }
    toleration = {"key": "gpu", "operator": "Exists"}
    plugins = {"k8s": {"resource-tolerations": {"nvidia.com/gpu": [toleration]}}}
    spec = spec_of(sample("mpi-1", container={"resources": small}), plugins)
    worker = spec["mpiReplicaSpecs"]["Worker"]
    assert (main(worker)["image"], main(worker)["args"]) == ("other", ["sshd", "-D"])
    assert main(worker)["resources"]["limits"] == {
        "cpu": "1500m",
        "memory": "2Gi",
        "ephemeral-storage": "1G",
        "nvidia.com/gpu": "1",
    }
    assert toleration in worker["template"]["spec"]["tolerations"]
    assert (worker["restartPolicy"], spec["slotsPerWorker"]) == ("Always", 4)
    assert (spec["runPolicy"]["cleanPodPolicy"], spec["runPolicy"]["backoffLimit"]) == ("All", 2)
    assert "args" not in main(spec_of(sample("mpi-0"))["mpiReplicaSpecs"]["Worker"])


def test_only_dasks_workers_are_interruptible_and_its_scheduler_is_not_exposed():
    link = {"linkType": "dashboard", "templateUris": ["https://h/dask/{{.generatedName}}/status"]}
    plugins = SPOT | {"dask": {"logs": {"templates": [link]}}}
    spec = spec_of(sample("dask-0"), plugins, interruptible=True)
    scheduler, worker = (spec["cluster"]["spec"][role] for role in ("scheduler", "worker"))
    on_spot = ["nodeSelector" in each["spec"] for each in (spec["job"], scheduler, worker)]
    assert on_spot == [False, False, True]
    assert scheduler["service"]["type"] == "ClusterIP"
    assert main(scheduler)["args"][2:] == ["--dashboard-prefix", "/dask/r1-a0-0"]
    assert main(worker)["args"][4:] == ["--nthreads", "2", "--memory-limit", str(2**31)]


def test_sparks_configuration_is_layered():
    settings = {
        "spark-config-default": [{"spark.driver.cores": 1}, {"spark.eventLog.enabled": True}],
        "features": [{"name": "fast", "spark-config": {"spark.speculation": "true"}}],
    }
    custom = merged(SPARK, {"sparkConf": {"spark.flyte.fast.enabled": "True"}})
    task = sample("spark-0", custom=custom)
    spec = spec_of(task, SPOT | {"spark": settings}, interruptible=True)
    expected = {
        "spark.driver.cores": "2",
        "spark.kubernetes.driver.limit.cores": "2",
        "spark.eventLog.enabled": "true",
        "spark.speculation": "true",
        "spark.pyspark.python": "/opt/python",
        "spark.kubernetes.executor.podNamePrefix": "r1-a0-0",
    }
    assert expected.items() <= spec["sparkConf"].items()
    driver, executor = spec["driver"], spec["executor"]
    assert (driver["cores"], driver["memory"], executor["instances"]) == (2, "1000M", 3)
    assert ("nodeSelector" in driver, executor["nodeSelector"]) == (False, {"spot": "yes"})
    assert (driver["serviceAccount"], variables_of(driver)["FLYTE_MAX_ATTEMPTS"]) == ("spark", "1")
    assert (main(driver)["name"], "args" in main(driver)) == ("spark-kubernetes-driver", False)


def test_without_spark_templates_a_roles_own_pod_is_refused():
    plugins = {"spark": {"enable-pod-template": False}}
    assert "template" not in spec_of(sample("spark-0"), plugins)["driver"]
    with pytest.raises(BadTask, match=r"custom\.driverPod"):
        spec_of(sample("spark-0-pods"), plugins)


@pytest.mark.parametrize(
    ("task", "problem"),
    [
        (sample("pytorch-0", custom={"workers": 0}), "number of workers"),
        (sample("tensorflow-0", custom={"workers": 1, "psReplicas": -1}), "number of replicas"),
        (sample("mpi-1", task_type_version=2), "task_type_version"),
        (sample("mpi-0", custom=CUSTOM["mpi-0"] | {"numLauncherReplicas": 2}), "one launcher"),
        (sample("spark-0", custom={"sparkConf": {}}), "mainApplicationFile"),
        (sample("dask-0", custom={"workers": {"numberOfWorkers": 10**6}}), "from 0 to"),
        (sample("ray-0", custom={"runtimeEnv": "bm8="}), "runtime_env"),
        (sample("ray-0", container={"args": []}), "entrypoint"),
        (ray_with_head({"containers": "all"}), "pod of ray-head"),
        (ray_with_head({"containers": [{"name": "ray-haed"}]}), "ray-haed needs an image"),
        (ray_with_head({"containers": [{"name": "ray-head", "ports": 3}]}), "ports"),
        (ray_with_head({"tolerations": 3}), "tolerations"),
    ],
)
def test_a_bad_task_is_refused_with_its_field(task, problem):
    with pytest.raises(BadTask, match=problem):
        spec_of(task)


@pytest.mark.parametrize("version", [0, 1])
def test_old_versions_of_sidecar_keep_their_pod_in_custom(version):
    spec = {"containers": [{"name": "helper", "image": "h"}, {"name": "work", "image": "w"}]}
    fields = {"custom": spec, "config": {"primary_container_name": "work"}}
    if version == 0:
        fields = {"custom": {"podSpec": spec, "primaryContainerName": "work", "labels": {"a": "b"}}}
    task = template(type="sidecar", task_type_version=version, **fields)
    pod, primary = pod_for(in_present_form(attempt_at(task)), {}, literals)
    assert (primary, [each["image"] for each in pod["spec"]["containers"]]) == ("work", ["h", "w"])
    assert ("a" in pod["metadata"]["labels"]) == (version == 0)
