"""Device classes, device affinity, partitions and shared memory."""

import pytest

from tests.flyte.manifests import template
from tests.flyte.test_pod_manifest import pod, whole_pod
from trimtab.controllers.flyte import BadTask

DEVICE, PARTITION = "k8s.amazonaws.com/accelerator", "k8s.amazonaws.com/gpu-partition-size"
TPU = "cloud.google.com/gke-tpu-accelerator"
SHARED = {"mount_name": "shm", "mount_path": "/dev/shm", "size_limit": "2Gi"}


def asking(count="2", **device):
    resources = {"requests": [{"name": "GPU", "value": count}]}
    wishes = {"gpu_accelerator": device} if device else None
    return template(container={"resources": resources}, extended_resources=wishes)


def devices(spec):
    return {k: v for k, v in spec["containers"][0]["resources"]["limits"].items() if "/" in k}


def terms(spec):
    (required,) = spec["affinity"]["nodeAffinity"].values()
    return [term["matchExpressions"] for term in required["nodeSelectorTerms"]]


def among(key, value):
    return {"key": key, "operator": "In", "values": [value]}


def tolerating(key, value):
    return {"key": key, "operator": "Equal", "value": value, "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("device_class", "device", "resource", "key", "value"),
    [
        ("NVIDIA_GPU", "A100 80G", "nvidia.com/gpu", DEVICE, "nvidia-a100-80gb"),
        ("NVIDIA_GPU", "L40s", "nvidia.com/gpu", DEVICE, "nvidia-l40s"),
        ("NVIDIA_GPU", "homemade", "nvidia.com/gpu", DEVICE, "homemade"),
        ("GOOGLE_TPU", "V5P", "google.com/tpu", TPU, "tpu-v5p-slice"),
        ("NVIDIA_GPU", "tpu-v6e-slice", "google.com/tpu", TPU, "tpu-v6e-slice"),
        ("AMAZON_NEURON", "Trn1", "aws.amazon.com/neuron", DEVICE, "aws-neuron-trn1"),
        ("AMD_GPU", "MI300X", "amd.com/gpu", DEVICE, "amd-mi300x"),
        ("HABANA_GAUDI", "Gaudi1", "habana.ai/gaudi", DEVICE, "habana-gaudi-dl1"),
    ],
)
def test_a_device_gets_its_resource_and_its_nodes(device_class, device, resource, key, value):
    spec = pod(asking(device=device, device_class=device_class))["spec"]
    assert devices(spec) == {resource: "2"}
    assert (terms(spec), spec["tolerations"]) == ([[among(key, value)]], [tolerating(key, value)])


def test_a_pod_that_counts_no_device_stays_off_their_nodes():
    spec = pod(asking("0", device="T4"))["spec"]
    assert spec.keys().isdisjoint(["affinity", "tolerations"])


def test_a_partition_is_required_tolerated_and_labelled():
    found = pod(asking(device="A100", partition_size="3g.20gb"))
    assert terms(found["spec"])[0][1] == among(PARTITION, "3g.20gb")
    assert found["spec"]["tolerations"][1] == tolerating(PARTITION, "3g.20gb")
    assert found["metadata"]["labels"]["platform.union.ai/gpu-partition-slices"] == "3"


def test_a_whole_device_avoids_partitioned_nodes_as_the_settings_say():
    task = asking(unpartitioned=True)
    assert terms(pod(task)["spec"]) == [[{"key": PARTITION, "operator": "DoesNotExist"}]]
    k8s = {
        "gpu-unpartitioned-node-selector-requirement": among("mig", "off"),
        "gpu-unpartitioned-toleration": tolerating("mig", "off"),
    }
    spec = pod(task, k8s=k8s)["spec"]
    assert (terms(spec), spec["tolerations"]) == (
        [[among("mig", "off")]],
        [tolerating("mig", "off")],
    )


def test_a_class_has_its_own_labels_and_template_and_leaves_the_others_alone():
    mine = {"schedulerName": "tpu", "containers": [{"name": "primary", "workingDir": "/tpu"}]}
    own = {"device-node-label": "chip", "pod-template": {"template": {"spec": mine}}}
    k8s = {
        "accelerator-device-classes": [{"google_tpu": own}],
        "accelerator-devices": {"v5p": "five"},
        "gpu-resource-name": "example.com/gpu",
    }
    base = {"spec": {"schedulerName": "usual", "priorityClassName": "low"}}
    spec = pod(asking(device="V5P", device_class="GOOGLE_TPU"), k8s=k8s, base=base)["spec"]
    assert (devices(spec), terms(spec)) == ({"google.com/tpu": "2"}, [[among("chip", "five")]])
    assert (spec["schedulerName"], spec["priorityClassName"]) == ("tpu", "low")
    assert spec["containers"][0]["workingDir"] == "/tpu"
    assert devices(pod(asking(device_class="AMD_GPU"), k8s=k8s)["spec"]) == {"amd.com/gpu": "2"}
    assert devices(pod(asking(), k8s=k8s)["spec"]) == {"example.com/gpu": "2"}


def test_a_templates_own_nodes_are_no_way_around_a_requirement():
    zones = {"nodeSelectorTerms": [{"matchExpressions": [among("zone", z)]} for z in "ab"]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": zones}}
    k8s = {"non-interruptible-node-selector-requirement": among("spot", "no")}
    spec = pod(asking(device="T4"), k8s=k8s, base={"spec": {"affinity": affinity}})["spec"]
    needs = [among("spot", "no"), among(DEVICE, "nvidia-tesla-t4")]
    assert terms(spec) == [[among("zone", z), *needs] for z in "ab"]


def test_resources_bring_their_tolerations_from_any_container():
    k8s = {
        "add-tolerations-for-extended-resources": ["nvidia.com/gpu", "amd.com/gpu"],
        "resource-tolerations": {"nvidia.com/gpu": tolerating("pool", "gpu")},
    }
    containers = [{"name": "main"}, {"name": "side", "resources": {"limits": {"gpu": "1"}}}]
    assert pod(whole_pod(containers=containers), k8s=k8s)["spec"]["tolerations"] == [
        tolerating("pool", "gpu"),
        {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"},
    ]


def test_shared_memory_is_a_volume_in_memory():
    spec = pod(template(extended_resources={"shared_memory": SHARED}))["spec"]
    assert spec["volumes"] == [
        {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "2Gi"}}
    ]
    assert spec["containers"][0]["volumeMounts"] == [{"name": "shm", "mountPath": "/dev/shm"}]


@pytest.mark.parametrize(
    ("wishes", "field"),
    [
        ({"shared_memory": SHARED | {"mount_name": ""}}, "mount_name"),
        ({"shared_memory": SHARED | {"mount_name": "data"}}, "mount_name"),
        ({"shared_memory": SHARED | {"mount_path": "/data"}}, "mount_path"),
        ({"shared_memory": SHARED | {"size_limit": "lots"}}, "size_limit"),
        ({"gpu_accelerator": {"device_class": 99}}, "device class 99"),
    ],
)
def test_a_bad_wish_is_refused_by_field(wishes, field):
    mounting = {"name": "default", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    base = {"spec": {"volumes": [{"name": "data"}], "containers": [mounting]}}
    with pytest.raises(BadTask, match=field):
        pod(template(extended_resources=wishes), base=base)
