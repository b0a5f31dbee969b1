"""The cluster that a job makes for itself. All pure."""

from trimtab import JSON, as_json, relayed
from trimtab.controllers.ray import auth, keys, names
from trimtab.controllers.ray.job import submission
from trimtab.controllers.ray.models import RayCluster, RayJob
from trimtab.controllers.ray.models.cluster import ClusterSpec
from trimtab.controllers.ray.models.job import K8S_JOB, SIDECAR
from trimtab.controllers.ray.scheduling import scheduler_of
from trimtab.controllers.ray.settings import RaySettings


def new_cluster(job: RayJob, spec: ClusterSpec, settings: RaySettings) -> RayCluster:
    metadata: JSON = {
        "name": job.status.ray_cluster_name,
        "labels": {**job.labels, **names.origin(job), keys.SUBMISSION_MODE: job.spec.mode},
        "annotations": names.inherited(job.annotations),
    }
    if job.spec.mode == K8S_JOB:  # Only the job knows of the submitter, which is in the gang.
        gang, scheduler = submission.gang_of(job, spec), scheduler_of(settings)
        metadata |= scheduler.enrolled({"metadata": as_json(metadata)}, gang, "")["metadata"]
    elif job.spec.mode == SIDECAR:  # A second head would run the job again.
        metadata["annotations"][keys.NO_HEAD_RESTART] = "true"
        spec = _with_sidecar(job, RayCluster(metadata=metadata, spec=spec), settings)
    return RayCluster(**relayed({"metadata": metadata}), spec=spec)


def without_workers(cluster: RayCluster) -> JSON:
    """A patch that suspends every worker group."""
    groups = [group.to_json() | {"suspend": True} for group in cluster.spec.worker_group_specs]
    return {"spec": {"workerGroupSpecs": groups}}


def _with_sidecar(job: RayJob, cluster: RayCluster, settings: RaySettings) -> ClusterSpec:
    # A mode that the spec leaves open is settled when the head pod is built.
    variables = auth.variables(cluster) if cluster.spec.auth_options else []
    spec = cluster.spec.to_json()
    pod = spec["headGroupSpec"]["template"]["spec"]
    pod["containers"].append(submission.sidecar(job, cluster.spec, variables, settings))
    pod["restartPolicy"] = "Never"
    return ClusterSpec.model_validate(spec)
