"""The Jobs, Service and claims that a JobSet should have. All pure."""

import hashlib
from collections.abc import Iterator, Sequence

from trimtab import JSON, Job, PersistentVolumeClaim, Service, as_json, canonical
from trimtab.controllers.jobset import job_ttl, keys
from trimtab.controllers.jobset.gates import NO_GATES, Gate, Gates
from trimtab.controllers.jobset.job_restarts import restarts_of
from trimtab.controllers.jobset.models import JobSet, ReplicatedJob, VolumeClaimPolicy
from trimtab.controllers.jobset.templates import ClaimTemplate, Named
from trimtab.kinds import JobSpec, PodSchedulingGate, Toleration


def job_name(jobset: str, replicated_job: str, index: int) -> str:
    return f"{jobset}-{replicated_job}-{index}"


def claim_name(jobset: str, template: ClaimTemplate) -> str:
    return f"{template.name}-{jobset}"


def coordinator_address(jobset: JobSet) -> str | None:
    if (chosen := jobset.spec.coordinator) is None:
        return None
    job = job_name(jobset.name, chosen.replicated_job, chosen.job_index)
    return f"{job}-{chosen.pod_index}.{jobset.subdomain}"


def claim_templates(jobset: JobSet) -> Iterator[tuple[ClaimTemplate, VolumeClaimPolicy]]:
    for policy in jobset.spec.volume_claim_policies:
        for template in policy.templates:
            yield template, policy


def job_for(jobset: JobSet, replicated: ReplicatedJob, index: int, gates: Gates = NO_GATES) -> Job:
    name = job_name(jobset.name, replicated.name, index)
    template = replicated.template.model_copy(deep=True)
    pod = template.spec.template
    identity = _identity(jobset, replicated, index, gates)
    placement = _placement_annotations(jobset, replicated)
    for metadata in (template.metadata, pod.metadata):
        metadata.labels |= identity
        metadata.annotations |= identity | placement

    if jobset.spec.dns_hostnames:
        pod.spec.subdomain = jobset.subdomain
    if template.metadata.annotations.keys() >= {
        keys.EXCLUSIVE_TOPOLOGY,
        keys.NODE_SELECTOR_STRATEGY,
    }:
        pod.spec.node_selector[keys.NAMESPACED_JOB] = f"{jobset.namespace}_{name}"
        toleration = {"key": keys.NO_SCHEDULE, "operator": "Exists", "effect": "NoSchedule"}
        pod.spec.tolerations.append(toleration)
    for claim, _ in claim_templates(jobset):
        if pod.spec.mounts(claim.name):
            source = {"persistentVolumeClaim": {"claimName": claim_name(jobset.name, claim)}}
            pod.spec.volumes.append(Named.model_validate({"name": claim.name, **source}))

    spec: JobSpec = as_json(template.spec)
    if job_ttl.is_ttl(spec.get("ttlSecondsAfterFinished")):  # The server refuses any other.
        del spec["ttlSecondsAfterFinished"]
    return Job(
        metadata={
            "name": name,
            "labels": template.metadata.labels,
            "annotations": template.metadata.annotations,
        },
        spec=spec | {"suspend": bool(jobset.spec.suspend)},
    )


def _identity(
    jobset: JobSet, replicated: ReplicatedJob, index: int, gates: Gates
) -> dict[str, str]:
    everyone = jobset.spec.replicated_jobs
    group = [each for each in everyone if each.group_name == replicated.group_name]
    full_name = f"{jobset.namespace}/{job_name(jobset.name, replicated.name, index)}"
    restarts = restarts_of(jobset.status, replicated.name, index)
    values = {
        keys.JOBSET_NAME: jobset.name,
        keys.JOBSET_UID: jobset.uid,
        keys.REPLICATED_JOB_NAME: replicated.name,
        keys.REPLICATED_JOB_REPLICAS: replicated.replicas,
        keys.JOB_INDEX: index,
        keys.GLOBAL_REPLICAS: sum(each.replicas for each in everyone),
        keys.JOB_GLOBAL_INDEX: _replicas_before(replicated, everyone) + index,
        keys.GROUP_NAME: replicated.group_name,
        keys.GROUP_REPLICAS: sum(each.replicas for each in group),
        keys.JOB_GROUP_INDEX: _replicas_before(replicated, group) + index,
        keys.JOB_KEY: hashlib.sha1(full_name.encode(), usedforsecurity=False).hexdigest(),
        keys.RESTART_ATTEMPT: jobset.attempt,
        keys.JOB_RESTART_ATTEMPT: restarts if restarts or Gate.RESTART_JOB in gates else None,
        keys.COORDINATOR: coordinator_address(jobset),
    }
    return {key: str(value) for key, value in values.items() if value is not None}


def _replicas_before(replicated: ReplicatedJob, among: Sequence[ReplicatedJob]) -> int:
    position = [each.name for each in among].index(replicated.name)
    return sum(each.replicas for each in among[:position])


def _placement_annotations(jobset: JobSet, replicated: ReplicatedJob) -> dict[str, str]:
    """The strategy counts only beside a topology, and the replicated job's own win."""
    return {
        key: source[key]
        for source in (jobset.annotations, replicated.template.metadata.annotations)
        if keys.EXCLUSIVE_TOPOLOGY in source
        for key in (keys.EXCLUSIVE_TOPOLOGY, keys.NODE_SELECTOR_STRATEGY)
        if key in source
    }


def service_for(jobset: JobSet) -> Service:
    network = jobset.spec.network
    return Service(
        metadata={"name": jobset.subdomain},
        spec={
            "clusterIP": "None",
            "selector": {keys.JOBSET_NAME: jobset.name},
            "publishNotReadyAddresses": not network
            or network.publish_not_ready_addresses is not False,
        },
    )


def claim_for(jobset: JobSet, template: ClaimTemplate) -> PersistentVolumeClaim:
    return PersistentVolumeClaim(
        metadata={
            "name": claim_name(jobset.name, template),
            "labels": template.metadata.labels | {keys.JOBSET_NAME: jobset.name},
            "annotations": template.metadata.annotations,
        },
        spec=as_json(template.spec),
    )


def resumption(job: Job, replicated: ReplicatedJob) -> JSON:
    """The merge patch that resumes a Job, with what was added to its template while it waited."""
    pod, current = replicated.pod, job.spec["template"]["spec"]
    metadata = {"labels": pod.metadata.labels, "annotations": pod.metadata.annotations}
    spec = {
        "nodeSelector": pod.spec.node_selector,
        "tolerations": _union(Toleration, current.get("tolerations", []), pod.spec.tolerations),
        "schedulingGates": _union(
            PodSchedulingGate, current.get("schedulingGates", []), pod.spec.scheduling_gates
        ),
    }
    template = {"metadata": _not_empty(metadata), "spec": _not_empty(spec)}
    return {"spec": {"suspend": False, "template": template}}


def _union(part: type, *lists: Sequence[object]) -> list[JSON]:
    distinct: list[JSON] = []
    for entry in (canonical(each, part) for entries in lists for each in entries):
        if entry not in distinct:
            distinct.append(entry)
    return distinct


def _not_empty(fields: JSON) -> JSON:
    return {name: value for name, value in fields.items() if value}
