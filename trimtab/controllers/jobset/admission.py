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
from trimtab.controllers.jobset.validation import creation_faults, update_faults, with_final_name

_IMMUTABLE = ("network", "success_policy", "failure_policy", "volume_claim_policies")


@jobsets.mutate(JobSet, "mjobset.kb.io", operations=["CREATE", "UPDATE"])
def mutate(jobset: JobSet, review: Review[JobSet]) -> JobSet | None:
    return with_stored_spelling(jobset, review.old) if review.old else with_defaults(jobset)


@jobsets.validate(JobSet, "vjobset.kb.io", permissions=[Permission(PersistentVolumeClaim, "get")])
def validate(jobset: JobSet, review: Review[JobSet]) -> None:
    if review.old:
        faults = list(update_faults(jobset, review.old))
    else:
        jobset = with_final_name(jobset)
        names = {claim_name(jobset.name, template) for template, _ in claim_templates(jobset)}
        found = (
            review.get(PersistentVolumeClaim, name) for name in filter(is_dns_subdomain, names)
        )
        faults = list(creation_faults(jobset, {claim.name: claim for claim in found if claim}))
    if faults:
        raise Invalid(faults)


def with_stored_spelling(submitted: JobSet, old: JobSet) -> JobSet | None:
    """The CRD's rules of immutability compare JSON, and would refuse a Go client's spelling."""
    respelled = {}
    for name in _IMMUTABLE:
        declared = JobSetSpec.model_fields[name].annotation
        stored, given = getattr(old.spec, name), getattr(submitted.spec, name)
        if as_json(stored) != as_json(given) and same_meaning(stored, given, declared):
            respelled[name] = stored
    spec = submitted.spec.model_copy(update=respelled)
    return submitted.model_copy(update={"spec": spec}) if respelled else None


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
        job.completion_mode = job.completion_mode or "Indexed"
        pod.restart_policy = pod.restart_policy or "OnFailure"
    if spec.failure_policy and spec.failure_policy.rules:
        spec.failure_policy.rules = named_rules(spec.failure_policy.rules)
    for policy in spec.volume_claim_policies:
        policy.retention_policy = policy.retention_policy or RetentionPolicy(when_deleted="Delete")
    return jobset
