"""Labels, annotations and other fixed names. Ray's autoscaler and users' tools depend on them."""

from collections.abc import Mapping

OPERATOR = "ray.io/kuberay-operator"
VERSION = "trimtab-2"
"""Unlike any of KubeRay's, because the spec hash differs. Change it if the hash changes."""

CLUSTER = "ray.io/cluster"
NODE_TYPE = "ray.io/node-type"
GROUP = "ray.io/group"
IS_RAY_NODE = "ray.io/is-ray-node"
IDENTIFIER = "ray.io/identifier"
REPLICA_INDEX = "ray.io/worker-group-replica-index"
REPLICA_NAME = "ray.io/worker-group-replica-name"
HOST_INDEX = "ray.io/replica-host-index"
SERVE = "ray.io/serve"
HEADLESS_SERVICE = "ray.io/headless-worker-svc"
ORIGIN_NAME = "ray.io/originated-from-cr-name"
ORIGIN_KIND = "ray.io/originated-from-crd"
SUBMISSION_MODE = "ray.io/job-submission-mode"
CREATED_BY_US = {"app.kubernetes.io/created-by": "kuberay-operator"}
APP = {"app.kubernetes.io/name": "kuberay", **CREATED_BY_US}
OUR_JOBS = "app.kubernetes.io/created-by=kuberay-operator"

HEAD, WORKER, HEAD_GROUP = "head", "worker", "headgroup"
SUBMITTER = "ray-job-submitter"

STAMPED_BY = "ray.io/kuberay-version"
RECREATE_HASH = "ray.io/upgrade-strategy-recreate-hash"
SERVICE_HASH = "ray.io/hash-without-replicas-and-workers-to-delete"
GROUP_COUNT = "ray.io/num-worker-groups"
FAULT_TOLERANT = "ray.io/ft-enabled"
STORAGE_NAMESPACE = "ray.io/external-storage-namespace"
DELETION_TIMEOUT = "ray.io/gcs-ft-deletion-timeout"
OWN_COMMAND = "ray.io/overwrite-container-cmd"
NO_HEAD_RESTART = "ray.io/disable-provisioned-head-restart"
WANTS_SERVE_SERVICE = "ray.io/enable-serve-service"
INITIALIZING_TIMEOUT = "ray.io/initializing-timeout"

SLOT = "trimtab/slot"
CONTAINERS_DIGEST = "trimtab/containers"
SERVE_DIGEST = "trimtab/serve-config"
ADOPTED_HASH = "trimtab/spec-hash-2"
"""On a cluster that KubeRay stamped. Rename it if the hash changes."""
RETIRED_AT = "trimtab/retired-at"

CLEANUP_FINALIZER = "ray.io/gcs-ft-redis-cleanup-finalizer"
JOB_FINALIZER = "ray.io/rayjob-finalizer"
SERVICE_FINALIZER = "ray.io/rayservice-finalizer"


def is_on(annotations: Mapping[str, str], name: str) -> bool:
    return annotations.get(name, "").lower() == "true"
