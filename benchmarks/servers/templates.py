"""Pods and nodes as a busy cluster has them, as JSON with `%(name)s` where objects differ."""

import base64
import random
from typing import Any, NamedTuple

import orjson

from trimtab import JSON

POD_BYTES = 10_000
POD_CPU = 0.5
NODE_CPU = 32
_TIME = "2025-03-04T05:06:07Z"
_OWNERS = [("apps/v1", "ReplicaSet")] * 7 + [("batch/v1", "Job")] * 2 + [("apps/v1", "DaemonSet")]
_WORDS = ("api", "auth", "cache", "cart", "feed", "index", "ledger", "mail", "queue", "search")
_IDENTITY = {"name": "%(name)s", "uid": "%(uid)s", "resourceVersion": "%(version)s"}


class Template(NamedTuple):
    namespace: str
    prefix: str
    labels: dict[str, str]
    whole: str
    metadata: str

    @classmethod
    def of(cls, body: JSON, prefix: str) -> "Template":
        metadata = body["metadata"]
        partial = {"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata"}
        whole, short = (_text(each) for each in (body, partial | {"metadata": metadata}))
        return cls(metadata.get("namespace", ""), prefix, metadata["labels"], whole, short)


def _text(body: JSON) -> str:
    return orjson.dumps(body).decode().replace('"%(restarts)s"', "%(restarts)s")


def pod(number: int, *, small: bool) -> Template:
    """Of one workload. Its environment is as long as it takes to reach `POD_BYTES`."""
    rng = random.Random(number)
    app = f"{rng.choice(_WORDS)}-{rng.choice(_WORDS)}-{number}"
    prefix = f"{app}-{rng.randbytes(5).hex()}-"
    version, kind = _OWNERS[number % len(_OWNERS)]
    owner = {"apiVersion": version, "kind": kind, "name": prefix[:-1], "uid": "%(owner)s"}
    image = f"registry.example/{app}:{rng.randbytes(6).hex()}"
    amounts = {"cpu": "%(cpu)s", "memory": "1Gi"}
    container: JSON = {"name": "main", "image": image, "resources": {"requests": amounts}}
    body: JSON = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            **_IDENTITY,
            "namespace": f"team-{number % 100}",
            "creationTimestamp": _TIME,
            "labels": {"app.kubernetes.io/name": app},
            "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
        },
        "spec": {"nodeName": "%(node)s", "containers": [container]},
        "status": {"phase": "%(phase)s"},
    }
    if not small:
        _flesh_out(body, prefix, rng)
        while len(_text(_with_managed_fields(body))) < POD_BYTES:
            container["env"].append(_variable(rng))
        body = _with_managed_fields(body)
    return Template.of(body, prefix)


def _variable(rng: random.Random) -> JSON:
    name = "_".join([*rng.sample(_WORDS, 2), rng.randbytes(2).hex()]).upper()
    address = f"https://{rng.choice(_WORDS)}.internal.example/{rng.randbytes(12).hex()}"
    return {"name": name, "value": rng.choice([address, _noise(rng, 48), _noise(rng, 96)])}


def _noise(rng: random.Random, size: int) -> str:
    return base64.b64encode(rng.randbytes(size)).decode()


def _flesh_out(body: JSON, prefix: str, rng: random.Random) -> None:
    metadata, (container,) = body["metadata"], body["spec"]["containers"]
    metadata["generateName"] = prefix
    metadata["labels"] |= {
        "app.kubernetes.io/part-of": rng.choice(_WORDS),
        "app.kubernetes.io/version": f"1.{rng.randrange(99)}.0",
        "pod-template-hash": prefix[-11:-1],
        "team": metadata["namespace"],
    }
    if metadata["ownerReferences"][0]["kind"] == "Job":
        metadata["labels"] |= {"job-name": prefix[:-1], "batch.kubernetes.io/job-name": prefix[:-1]}
    metadata["annotations"] = {
        "checksum/config": rng.randbytes(32).hex(),
        "network.example/sandbox": "%(digest)s",
        "prometheus.io/port": "9090",
        "prometheus.io/scrape": "true",
    }
    probe = {"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10}
    container["resources"]["limits"] = {"memory": "2Gi"}
    container |= {
        "args": [f"--{word}-workers={rng.randrange(64)}" for word in rng.sample(_WORDS, 4)],
        "env": [],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": True}],
        "imagePullPolicy": "IfNotPresent",
        "terminationMessagePath": "/dev/termination-log",
    }
    toleration = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    body["spec"] |= {
        "volumes": [{"name": "config", "configMap": {"name": prefix[:-1], "defaultMode": 420}}],
        "tolerations": [
            {"key": f"node.kubernetes.io/{key}", **toleration}
            for key in ("not-ready", "unreachable")
        ],
        "serviceAccountName": "default",
        "schedulerName": "default-scheduler",
        "dnsPolicy": "ClusterFirst",
        "terminationGracePeriodSeconds": 30,
    }
    state = {
        "name": "main",
        "image": container["image"],
        "imageID": f"{container['image']}@sha256:{rng.randbytes(32).hex()}",
        "containerID": "containerd://%(digest)s",
        "ready": True,
        "restartCount": "%(restarts)s",
        "state": {"running": {"startedAt": _TIME}},
    }
    stages = "PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"
    body["status"] |= {
        "conditions": [{"type": s, "status": "True", "lastTransitionTime": _TIME} for s in stages],
        "containerStatuses": [state],
        "podIP": "%(address)s",
        "podIPs": [{"ip": "%(address)s"}],
        "qosClass": "Burstable",
        "startTime": _TIME,
    }


def node(number: int) -> Template:
    """Of one pool, with the 50 images that a kubelet reports at most."""
    rng = random.Random(number)
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": f"standard-{NODE_CPU}",
        "topology.kubernetes.io/zone": f"zone-{number % 3}",
        "example.com/pool": f"pool-{number}",
    }
    amounts = {"cpu": str(NODE_CPU), "memory": "128Gi", "ephemeral-storage": "1Ti", "pods": "110"}
    images = (f"registry.example/{rng.choice(_WORDS)}-{each}" for each in range(50))
    health = dict.fromkeys(("MemoryPressure", "DiskPressure", "PIDPressure"), "False")
    times = {"lastHeartbeatTime": _TIME, "lastTransitionTime": _TIME}
    status = {
        "capacity": amounts,
        "allocatable": amounts,
        "addresses": [{"type": "InternalIP", "address": "%(address)s"}],
        "conditions": [
            {"type": name, "status": value, "reason": f"Kubelet{name}", **times}
            for name, value in (health | {"Ready": "True"}).items()
        ],
        "nodeInfo": {"machineID": "%(digest)s", "bootID": "%(uid)s", "kubeletVersion": "v1.34.3"},
        "images": [
            {
                "names": [f"{image}@sha256:{rng.randbytes(32).hex()}", f"{image}:stable"],
                "sizeBytes": rng.randrange(10**9),
            }
            for image in images
        ],
    }
    body = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {**_IDENTITY, "creationTimestamp": _TIME, "labels": labels},
        "spec": {"providerID": "example://%(uid)s"},
        "status": status,
    }
    return Template.of(_with_managed_fields(body), "node-")


def _with_managed_fields(body: JSON) -> JSON:
    metadata = {name: value for name, value in body["metadata"].items() if name not in _IDENTITY}
    parts = {
        "kube-controller-manager": {"metadata": metadata, "spec": body["spec"]},
        "kubelet": {"status": body["status"]},
    }
    common = {"operation": "Update", "apiVersion": "v1", "time": _TIME, "fieldsType": "FieldsV1"}
    entries = [{"manager": by, **common, "fieldsV1": _fields(part)} for by, part in parts.items()]
    return body | {"metadata": body["metadata"] | {"managedFields": entries}}


def _fields(value: Any) -> JSON:
    if isinstance(value, dict):
        return {f"f:{name}": _fields(each) for name, each in value.items()}
    items = value if isinstance(value, list) else []
    return {
        f'k:{{"{key}":"{item[key]}"}}': {".": {}, **_fields(item)}
        for item in items
        for key in ("name", "type")
        if isinstance(item, dict) and key in item
    }
