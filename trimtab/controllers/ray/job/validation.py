"""What is wrong with a RayJob. All pure."""

from collections.abc import Iterator

from trimtab import Fault, Invalid, TerminalError, is_dns_subdomain
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster import validation as of_cluster
from trimtab.controllers.ray.go_yaml import parse_mapping
from trimtab.controllers.ray.job import deletion
from trimtab.controllers.ray.json_text import parse_amounts
from trimtab.controllers.ray.models.job import HTTP, INTERACTIVE, K8S_JOB, SIDECAR, JobSpec, RayJob
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.validation import rejection


def rejection_of(job: RayJob, settings: RaySettings) -> TerminalError | None:
    return rejection(job, _faults(job, settings))


def _faults(job: RayJob, settings: RaySettings) -> Iterator[Fault]:
    spec = job.spec
    if job.borrows_cluster:
        yield from _selector_faults(spec)
    elif spec.ray_cluster_spec:
        yield from of_cluster.embedded_faults(
            spec.ray_cluster_spec, job, "spec.rayClusterSpec", settings
        )
    else:
        yield Fault("spec", "needs rayClusterSpec or clusterSelector")
    yield from _lifecycle_faults(spec)
    yield from deletion.faults(job, settings)
    yield from _submission_faults(spec)
    if spec.mode == SIDECAR:
        yield from _sidecar_faults(spec)


def _selector_faults(spec: JobSpec) -> Iterator[Fault]:
    if not is_dns_subdomain(spec.cluster_selector.get(keys.CLUSTER, "")):
        yield Fault("spec.clusterSelector", f"must name a cluster under {keys.CLUSTER}")
    for field, used in (("suspend", spec.suspend), ("backoffLimit", spec.backoff_limit > 0)):
        if used:
            yield Fault(f"spec.{field}", "cannot be used with clusterSelector")


def _lifecycle_faults(spec: JobSpec) -> Iterator[Fault]:
    ttl = spec.ttl_seconds_after_finished
    for field, used in (("suspend", spec.suspend), ("ttlSecondsAfterFinished", ttl > 0)):
        if used and not spec.shutdown_after_job_finishes:
            yield Fault(f"spec.{field}", "needs shutdownAfterJobFinishes")
    for field, number in (("ttlSecondsAfterFinished", ttl), ("backoffLimit", spec.backoff_limit)):
        if number < 0:
            yield Fault(f"spec.{field}", "cannot be negative")
    if spec.active_deadline_seconds is not None and spec.active_deadline_seconds <= 0:
        yield Fault("spec.activeDeadlineSeconds", "must be positive")


def _submission_faults(spec: JobSpec) -> Iterator[Fault]:
    if spec.mode not in (K8S_JOB, HTTP, INTERACTIVE, SIDECAR):
        yield Fault("spec.submissionMode", f"must be {K8S_JOB}, {HTTP}, {INTERACTIVE} or {SIDECAR}")
    if spec.mode == INTERACTIVE and spec.backoff_limit > 0:
        yield Fault("spec.backoffLimit", f"cannot be used in {INTERACTIVE}")
    template = spec.submitter_pod_template
    if spec.mode == K8S_JOB and template and not template.spec.containers:
        yield Fault("spec.submitterPodTemplate.spec.containers", "needs a container")
    if spec.entrypoint_resources and parse_amounts(spec.entrypoint_resources) is None:
        yield Fault("spec.entrypointResources", "must be a JSON object of numbers")
    try:
        parse_mapping(spec.runtime_env_yaml, "spec.runtimeEnvYAML")
    except Invalid as error:
        yield from error.faults


def _sidecar_faults(spec: JobSpec) -> Iterator[Fault]:
    others = {
        "clusterSelector": spec.cluster_selector,
        "submitterPodTemplate": spec.submitter_pod_template,
        "submitterConfig": spec.submitter_config,
    }
    for field, given in others.items():
        if given:
            yield Fault(f"spec.{field}", f"cannot be used in {SIDECAR}")
    if spec.ray_cluster_spec is None:
        return
    head, at = spec.ray_cluster_spec.head.template.spec, "spec.rayClusterSpec.headGroupSpec"
    if head.restart_policy not in (None, "", "Never"):
        yield Fault(f"{at}.template.spec.restartPolicy", f"must be Never in {SIDECAR}")
    if any(each.name == keys.SUBMITTER for each in (*head.containers, *head.init_containers)):
        yield Fault(f"{at}.template.spec", f"the name {keys.SUBMITTER} is for the submitter")
