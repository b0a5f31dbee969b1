"""Admission of JobSets: defaults or the stored spelling, then validation."""

from trimtab import (
    Invalid,
    Permission,
    PersistentVolumeClaim,
    Review,
    as_json,
    is_dns_subdomain,
    same_meaning,
)
from trimtab.controllers.jobset.children import claim_name, claim_templates
from trimtab.controllers.jobset.controller import jobsets
from trimtab.controllers.jobset.models import (
    JobSet,
    JobSetSpec,
    Network,
    RetentionPolicy,
    StartupPolicy,
    SuccessPolicy,
)
from trimtab.controllers.jobset.policies import named_rules
from trimtab.controllers.jobset.settings import JobSetSettings
from trimtab.controllers.jobset.validation import creation_faults, update_faults, with_final_name

_IMMUTABLE = (
    "network",
    "success_policy",
    "startup_policy",
    "failure_policy",
    "volume_claim_policies",
)
_COMPLETION_MODE, _RESTART_POLICY = "Indexed", "OnFailure"


@jobsets.mutate(JobSet, "mjobset.kb.io", operations=["CREATE", "UPDATE"])
def mutate(jobset: JobSet, review: Review[JobSet]) -> JobSet:
    return as_stored(jobset, review.old) if review.old else with_defaults(jobset)


@jobsets.validate(JobSet, "vjobset.kb.io", permissions=[Permission(PersistentVolumeClaim, "get")])
def validate(jobset: JobSet, review: Review[JobSet]) -> None:
    gates = review.settings(JobSetSettings).gates
    if review.old:
        faults = list(update_faults(jobset, review.old, gates))
    else:
        jobset = with_final_name(jobset)
        names = {claim_name(jobset.name, template) for template, _ in claim_templates(jobset)}
        found = (
            review.get(PersistentVolumeClaim, name) for name in filter(is_dns_subdomain, names)
        )
        claims = {claim.name: claim for claim in found if claim}
        faults = list(creation_faults(jobset, claims, gates))
    if faults:
        raise Invalid(faults)


def as_stored(submitted: JobSet, old: JobSet) -> JobSet:
    """With the stored spelling and defaults of what cannot change, where it means the same.

    The CRD's rules of immutability compare JSON. They would refuse a Go client's spelling, and the
    file that made the JobSet, which lacks the defaults.
    """
    jobset, defaulted = submitted.model_copy(deep=True), with_defaults(submitted)
    for name in _IMMUTABLE:
        declared = JobSetSpec.model_fields[name].annotation
        stored, *readings = (getattr(each.spec, name) for each in (old, submitted, defaulted))
        if as_json(stored) == as_json(readings[0]):
            continue
        if any(same_meaning(stored, each, declared) for each in readings):
            setattr(jobset.spec, name, stored)
        elif stored and readings[0]:  # To be refused as a change, and not for a missing default.
            setattr(jobset.spec, name, readings[1])
    before = {each.name: each for each in old.spec.replicated_jobs}
    for replicated in (each for each in jobset.spec.replicated_jobs if each.name in before):
        job, pod, was = replicated.template.spec, replicated.pod.spec, before[replicated.name]
        if not job.completion_mode and was.template.spec.completion_mode == _COMPLETION_MODE:
            job.completion_mode = _COMPLETION_MODE
        if not pod.restart_policy and was.pod.spec.restart_policy == _RESTART_POLICY:
            pod.restart_policy = _RESTART_POLICY
    return jobset


def with_defaults(submitted: JobSet) -> JobSet:
    jobset = submitted.model_copy(deep=True)
    spec = jobset.spec
    spec.success_policy = spec.success_policy or SuccessPolicy(operator="All")
    spec.startup_policy = spec.startup_policy or StartupPolicy(startup_policy_order="AnyOrder")
    network = spec.network = spec.network or Network()
    network.enable_dns_hostnames = network.enable_dns_hostnames is not False
    network.publish_not_ready_addresses = network.publish_not_ready_addresses is not False
    for replicated in spec.replicated_jobs:
        job, pod = replicated.template.spec, replicated.pod.spec
        job.completion_mode = job.completion_mode or _COMPLETION_MODE
        pod.restart_policy = pod.restart_policy or _RESTART_POLICY
    if spec.failure_policy and spec.failure_policy.rules:
        spec.failure_policy.rules = named_rules(spec.failure_policy.rules)
    for policy in spec.volume_claim_policies:
        policy.retention_policy = policy.retention_policy or RetentionPolicy(when_deleted="Delete")
    return jobset
