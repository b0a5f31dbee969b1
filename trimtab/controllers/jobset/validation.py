"""The rules that a JobSet must meet to be created or changed. All pure."""

import re
from collections.abc import Iterator, Mapping, Sequence

from trimtab import (
    Fault,
    Invalid,
    PersistentVolumeClaim,
    TerminalError,
    is_dns_label,
    is_dns_subdomain,
    is_label_value,
    same_meaning,
)
from trimtab.controllers.jobset import deadline, elastic, in_place, job_restarts
from trimtab.controllers.jobset.children import claim_name, coordinator_address, job_name
from trimtab.controllers.jobset.gates import NO_GATES, Gate, Gates
from trimtab.controllers.jobset.models import JobSet, ReplicatedJob
from trimtab.controllers.jobset.templates import ClaimTemplate
from trimtab.kinds import PersistentVolumeClaimSpec

MAX_NAME = 63
MAX_PODS = 2**31 - 1
MAX_RULE_NAME = 128
GENERATED_SUFFIX = "abcde"
FAILURE_REASONS = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
)
_RULE_NAME = re.compile(r"[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?")
_URL_PATH = re.compile(r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+")
_DNS_1035 = "a DNS-1035 label: a lower-case letter, then up to 62 letters, digits and inner hyphens"

Faults = Iterator[Fault]


def with_final_name(jobset: JobSet) -> JobSet:
    """With a name as long as `generateName` will make it."""
    name = jobset.name or jobset.metadata.get("generateName", "") + GENERATED_SUFFIX
    return jobset.model_copy(update={"metadata": jobset.metadata | {"name": name}})


def creation_faults(
    jobset: JobSet, existing_claims: Mapping[str, PersistentVolumeClaim], gates: Gates = NO_GATES
) -> Faults:
    spec = jobset.spec
    names = [each.name for each in spec.replicated_jobs]
    for index, replicated in enumerate(spec.replicated_jobs):
        path = f"spec.replicatedJobs[{index}]"
        yield from _replicated_job_faults(jobset.name, replicated, path)
        yield from _dependency_faults(replicated, names[: index + 1], path)
    if spec.network and spec.network.subdomain and not _is_dns_1035(spec.network.subdomain):
        yield Fault("spec.network.subdomain", f"must be {_DNS_1035}")
    if spec.managed_by is not None and not _is_controller_name(spec.managed_by):
        problem = (
            f"must be a domain-prefixed path such as acme.io/foo, of at most {MAX_NAME} characters"
        )
        yield Fault("spec.managedBy", problem)
    if spec.success_policy:
        yield from _target_faults(
            spec.success_policy.target_replicated_jobs, names, "spec.successPolicy"
        )
    yield from _feature_faults(jobset, gates)
    yield from _failure_policy_faults(jobset, names)
    yield from _coordinator_faults(jobset)
    yield from _claim_faults(jobset, existing_claims)


def update_faults(new: JobSet, old: JobSet, gates: Gates = NO_GATES) -> Faults:
    may_reschedule, may_resize = bool(old.spec.suspend or new.spec.suspend), Gate.ELASTIC in gates
    before, after = (
        [_frozen_part(each, may_reschedule, may_resize) for each in jobset.spec.replicated_jobs]
        for jobset in (old, new)
    )
    if not same_meaning(before, after, list[ReplicatedJob]):
        yield Fault("spec.replicatedJobs", "field is immutable")
    if new.spec.managed_by != old.spec.managed_by:
        yield Fault("spec.managedBy", "field is immutable")
    if may_resize:
        yield from elastic.resize_faults(new, old)
    # The CRD's rule of immutability does not keep an absent policy from being added. A fault that
    # is stored already must not keep the JobSet from being suspended.
    stored = {fault.field for fault in _changeable_faults(old, gates)}
    yield from (fault for fault in _changeable_faults(new, gates) if fault.field not in stored)


def refusal_of(jobset: JobSet, gates: Gates) -> TerminalError | None:
    """Why it cannot run. It may have been admitted under other gates, or by no webhook."""
    if lacking := "; ".join(map(str, _gate_faults(jobset, gates))):
        return TerminalError(f"JobSet {jobset.key} waits: {lacking}", reason="UnsupportedFeature")
    faults = list(_fatal_faults(jobset))
    return Invalid(faults, subject=f'JobSet "{jobset.name}"') if faults else None


def _changeable_faults(jobset: JobSet, gates: Gates) -> Faults:
    yield from _feature_faults(jobset, gates)
    if Gate.ELASTIC in gates:
        yield from _coordinator_faults(jobset)
        for index, replicated in enumerate(jobset.spec.replicated_jobs):
            yield from _replicated_job_faults(
                jobset.name, replicated, f"spec.replicatedJobs[{index}]"
            )


def _feature_faults(jobset: JobSet, gates: Gates) -> Faults:
    yield from _gate_faults(jobset, gates)
    yield from _fatal_faults(jobset)
    yield from in_place.template_faults(jobset)


def _gate_faults(jobset: JobSet, gates: Gates) -> Faults:
    if in_place.is_used_by(jobset) and Gate.IN_PLACE_RESTART not in gates:
        problem = f"InPlaceRestart needs the alpha gate {Gate.IN_PLACE_RESTART}, which is off"
        yield Fault("spec.failurePolicy.restartStrategy", problem)
    if Gate.RESTART_JOB not in gates:
        for index, action in job_restarts.rules_in(jobset).items():
            problem = f"{action} needs the alpha gate {Gate.RESTART_JOB}, which is off"
            yield Fault(f"spec.failurePolicy.rules[{index}].action", problem)


def _fatal_faults(jobset: JobSet) -> Faults:
    yield from job_restarts.size_faults(jobset)
    yield from in_place.size_faults(jobset)
    yield from deadline.faults(jobset)


def _frozen_part(
    replicated: ReplicatedJob, may_reschedule: bool, may_resize: bool
) -> ReplicatedJob:
    frozen = replicated.model_copy(deep=True)
    if may_resize and elastic.is_elastic(frozen):
        frozen.template.spec.parallelism = frozen.template.spec.completions = None
    if may_reschedule:
        metadata, spec = frozen.pod.metadata, frozen.pod.spec
        metadata.labels, metadata.annotations = {}, {}
        spec.node_selector, spec.tolerations, spec.scheduling_gates = {}, [], []
    return frozen


def _replicated_job_faults(jobset_name: str, replicated: ReplicatedJob, path: str) -> Faults:
    job = replicated.template.spec
    if not _is_dns_1035(replicated.group_name):
        yield Fault(f"{path}.groupName", f"must be {_DNS_1035}")
    if replicated.replicas * (1 if job.parallelism is None else job.parallelism) > MAX_PODS:
        yield Fault(f"{path}.replicas", f"replicas times parallelism must not exceed {MAX_PODS}")

    longest = {"job": job_name(jobset_name, replicated.name, max(replicated.replicas - 1, 0))}
    if job.completion_mode == "Indexed" and job.completions is not None:
        longest["pod"] = f"{longest['job']}-{max(job.completions - 1, 0)}-{GENERATED_SUFFIX}"
    for what, name in longest.items():
        subject = f"{what} names generated for this JobSet"
        if len(name) > MAX_NAME:
            yield Fault(f"{path}.name", f"{subject} will exceed {MAX_NAME} characters")
        elif not _is_dns_1035(name):
            yield Fault(f"{path}.name", f"{subject}, such as {name}, must each be {_DNS_1035}")


def _dependency_faults(replicated: ReplicatedJob, so_far: Sequence[str], path: str) -> Faults:
    if replicated.depends_on and len(so_far) == 1:
        yield Fault(f"{path}.dependsOn", "cannot be set on the first replicated job")
        return
    for index, dependency in enumerate(replicated.depends_on):
        if dependency.name not in so_far:
            problem = f"{dependency.name} is not an earlier replicated job"
            yield Fault(f"{path}.dependsOn[{index}].name", problem)


def _target_faults(targets: Sequence[str], names: Sequence[str], path: str) -> Faults:
    for index, target in enumerate(targets):
        if target not in names:
            yield Fault(
                f"{path}.targetReplicatedJobs[{index}]", f"{target} is not a replicated job"
            )


def _failure_policy_faults(jobset: JobSet, names: Sequence[str]) -> Faults:
    if (policy := jobset.spec.failure_policy) is None:
        return
    rule_names = [rule.name or "" for rule in policy.rules]
    for index, (rule, name) in enumerate(zip(policy.rules, rule_names, strict=True)):
        path = f"spec.failurePolicy.rules[{index}]"
        if len(name) > MAX_RULE_NAME or not _RULE_NAME.fullmatch(name):
            problem = f"must be 1 to {MAX_RULE_NAME} characters that match {_RULE_NAME.pattern}"
            yield Fault(f"{path}.name", problem)
        elif name in rule_names[:index]:
            yield Fault(f"{path}.name", f"{name} is already the name of an earlier rule")
        yield from _target_faults(rule.target_replicated_jobs, names, path)
        for position, reason in enumerate(rule.on_job_failure_reasons):
            if reason not in FAILURE_REASONS:
                problem = f"{reason} is not one of {', '.join(FAILURE_REASONS)}"
                yield Fault(f"{path}.onJobFailureReasons[{position}]", problem)


def _coordinator_faults(jobset: JobSet) -> Faults:
    if (chosen := jobset.spec.coordinator) is None:
        return
    path = "spec.coordinator"
    named = [each for each in jobset.spec.replicated_jobs if each.name == chosen.replicated_job]
    if not named:
        yield Fault(f"{path}.replicatedJob", f"{chosen.replicated_job} is not a replicated job")
        return
    replicas, job = named[0].replicas, named[0].template.spec
    if not 0 <= chosen.job_index < replicas:
        yield Fault(f"{path}.jobIndex", f"must be at least 0 and below the {replicas} replicas")
    if job.completion_mode != "Indexed" or job.completions is None:
        yield Fault(f"{path}.replicatedJob", "must be Indexed, with completions set")
    elif not 0 <= chosen.pod_index < job.completions:
        yield Fault(
            f"{path}.podIndex", f"must be at least 0 and below the {job.completions} completions"
        )
    if not is_label_value(address := coordinator_address(jobset) or ""):
        yield Fault(path, f"its address {address} must be a label value, of at most 63 characters")


def _claim_faults(jobset: JobSet, existing: Mapping[str, PersistentVolumeClaim]) -> Faults:
    seen: set[str] = set()
    for outer, policy in enumerate(jobset.spec.volume_claim_policies):
        for inner, template in enumerate(policy.templates):
            path = f"spec.volumeClaimPolicies[{outer}]"
            name_path = f"{path}.templates[{inner}].metadata.name"
            yield from (
                Fault(name_path, problem)
                for problem in _claim_name_problems(jobset, template, seen)
            )
            seen.add(template.name)
            if claim := existing.get(claim_name(jobset.name, template)):
                if not same_meaning(claim.spec, template.spec, PersistentVolumeClaimSpec):
                    problem = f"must equal that of the existing claim {claim.name}"
                    yield Fault(f"{path}.templates[{inner}].spec", problem)
                if not policy.retains:
                    problem = f"must be Retain, because the claim {claim.name} already exists"
                    yield Fault(f"{path}.retentionPolicy.whenDeleted", problem)


def _claim_name_problems(jobset: JobSet, template: ClaimTemplate, seen: set[str]) -> Iterator[str]:
    pods = [each.pod.spec for each in jobset.spec.replicated_jobs]
    if template.name in seen:
        yield f"{template.name} is already the name of an earlier template"
    if not is_dns_subdomain(template.name):
        yield "must be a DNS-1123 name: lower-case letters, digits, and inner hyphens and dots"
    if len(claim_name(jobset.name, template)) > MAX_NAME:
        yield f"the claim's name will exceed {MAX_NAME} characters"
    if not any(pod.mounts(template.name) for pod in pods):
        yield f"no container mounts {template.name}"
    if any(volume.name == template.name for pod in pods for volume in pod.volumes):
        yield f"a pod already has a volume named {template.name}"


def _is_dns_1035(text: str) -> bool:
    return is_dns_label(text) and text[0].isalpha()


def _is_controller_name(text: str) -> bool:
    domain, _, path = text.partition("/")
    return len(text) <= MAX_NAME and is_dns_subdomain(domain) and bool(_URL_PATH.fullmatch(path))
