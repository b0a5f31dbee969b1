"""The Job that removes a deleted cluster's state from its external Redis. All pure."""

import shlex
from datetime import datetime, timedelta

from trimtab import JSON, Job, Pod, merged
from trimtab.controllers.ray import auth, keys, names
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.pods import tls
from trimtab.controllers.ray.pods.build import head_template
from trimtab.controllers.ray.pods.containers import add_missing, bash, fixed_size, plain
from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import ObjectMeta, PodSpec, PodTemplateSpec

PATIENCE_SECONDS = 300

_SCRIPT = """\
import os
from urllib.parse import urlsplit
from ray._private.gcs_utils import cleanup_redis_storage

first = os.environ.get("RAY_REDIS_ADDRESS", "").partition(",")[0].strip()
url = urlsplit(first if "://" in first else "redis://" + first)
login = {"password": os.environ.get("REDIS_PASSWORD") or url.password or ""}
if os.environ.get("REDIS_USERNAME"):
    login["username"] = os.environ["REDIS_USERNAME"]
cleaned = cleanup_redis_storage(
    host=url.hostname,
    port=url.port or 6379,
    use_ssl=url.scheme == "rediss",
    storage_namespace=os.environ.get("RAY_external_storage_namespace"),
    **login,
)
raise SystemExit(0 if cleaned else 1)
"""
_CONNECTING = {
    "RAY_redis_db_connect_retries": "120",
    "RAY_redis_db_connect_wait_milliseconds": "500",
}
_DROPPED = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle")
_OF_THAT_POD = (
    *("nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers"),
    *("schedulerName", "schedulingGates", "serviceAccount"),
)
"""What admission and scheduling have set."""


def job_name(cluster: RayCluster) -> str:
    return names.label(f"{cluster.name}-redis-cleanup")


def gives_up_at(cluster: RayCluster) -> datetime:
    text = cluster.annotations.get(keys.DELETION_TIMEOUT, "")
    seconds = int(text) if text.isdecimal() and len(text) < 10 else 0
    deleted = datetime.fromisoformat(cluster.metadata["deletionTimestamp"])
    return deleted + timedelta(seconds=seconds or PATIENCE_SECONDS)


def cleanup_job(cluster: RayCluster, settings: RaySettings) -> Job:
    metadata, spec = head_template(cluster, settings, auth_variables=[])
    if not cluster.spec.head.template.spec.service_account_name:
        spec.pop("serviceAccountName", None)
    return _job(cluster, metadata, spec, settings)


def job_like(head: Pod, cluster: RayCluster, settings: RaySettings) -> Job:
    """With the image and the Redis that this head runs with, whatever the spec says by now."""
    spec = merged(head.spec, dict.fromkeys(_OF_THAT_POD))
    if spec.get("serviceAccountName") == names.short(cluster.name):
        del spec["serviceAccountName"]
    given = cluster.spec.head.template.metadata
    metadata = {"labels": dict(head.labels), "annotations": given.annotations}
    return _job(cluster, metadata, spec, settings)


def _job(cluster: RayCluster, given: JSON, spec: PodSpec, settings: RaySettings) -> Job:
    labels = keys.CREATED_BY_US | {keys.NODE_TYPE: "redis-cleanup"}
    metadata: ObjectMeta = {"labels": given["labels"] | labels, "annotations": given["annotations"]}
    ray = merged(spec["containers"][0], dict.fromkeys(_DROPPED))
    ray |= {
        "command": bash(settings),
        "args": [f"python -c {shlex.quote(_SCRIPT)}"],
        "resources": fixed_size("200m", "256Mi"),
        # The token's Secret, like the autoscaler's account, may have been collected already.
        "env": [each for each in ray["env"] if each["name"] not in (auth.MODE, auth.TOKEN)],
    }
    add_missing(ray["env"], plain(_CONNECTING))
    tls.do_without(spec)
    pod: PodTemplateSpec = {
        "metadata": metadata,
        "spec": spec | {"containers": [ray], "restartPolicy": "Never"},
    }
    return Job(
        metadata=metadata | {"name": job_name(cluster)},
        spec={"backoffLimit": 0, "activeDeadlineSeconds": PATIENCE_SECONDS, "template": pod},
    )
