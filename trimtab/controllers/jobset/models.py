"""The JobSet resource. Our CRD is generated from these models."""

from typing import Annotated, Literal

from pydantic import Field

from trimtab import Column, Condition, KeyedBy, Model, Resource, Rule
from trimtab.controllers.jobset.templates import ClaimTemplate, Int32, JobTemplate, PodTemplate

Count = Annotated[Int32, Field(ge=0)]
Immutable = Rule("self == oldSelf", "Value is immutable")

Action = Literal[
    "FailJobSet",
    "RestartJobSet",
    "RestartJobSetAndIgnoreMaxRestarts",
    "RestartJob",
    "RestartJobAndIgnoreMaxRestarts",
]


class Dependency(Model):
    name: str
    """An earlier replicated job."""
    status: Literal["Ready", "Complete"]


class ReplicatedJob(Model):
    name: str
    group_name: str = "default"
    """Jobs are also counted and indexed within their group."""
    template: JobTemplate
    replicas: Count = 1
    """How many Jobs to make from the template."""
    depends_on: Annotated[list[Dependency], Field(max_length=5), KeyedBy("name"), Immutable] = (
        Field(default_factory=list)
    )
    """These Jobs are created or resumed only while every entry holds."""

    @property
    def pod(self) -> PodTemplate:
        return self.template.spec.template


class Network(Model):
    enable_dns_hostnames: bool | None = Field(default=None, alias="enableDNSHostnames")
    """Give each pod a hostname under a headless Service."""
    subdomain: str | None = None
    """The Service's name; by default the JobSet's."""
    publish_not_ready_addresses: bool | None = None


class SuccessPolicy(Model):
    operator: Literal["All", "Any"]
    target_replicated_jobs: list[str] = Field(default_factory=list)
    """Empty means all of them."""


class FailureRule(Model):
    """Matches a failed Job that meets all three of its lists. An empty list matches anything."""

    name: str | None = None
    action: Action
    on_job_failure_reasons: list[str] = Field(default_factory=list)
    on_job_failure_message_patterns: list[str] = Field(default_factory=list)
    """RE2 patterns, found anywhere in the message."""
    target_replicated_jobs: list[str] = Field(default_factory=list)


class FailurePolicy(Model):
    max_restarts: Int32 = Field(default_factory=int)
    restart_strategy: Literal["Recreate", "BlockingRecreate", "InPlaceRestart"] = "Recreate"
    """With BlockingRecreate, no new Job is made until every old one has gone."""
    rules: list[FailureRule] = Field(default_factory=list)
    """The first that matches decides. With no match, the JobSet restarts."""


class StartupPolicy(Model):
    startup_policy_order: Literal["AnyOrder", "InOrder"]


class Coordinator(Model):
    """One pod whose address every Job and pod is labelled with."""

    replicated_job: str
    job_index: int = Field(default_factory=int)
    pod_index: int = Field(default_factory=int)


class RetentionPolicy(Model):
    when_deleted: Literal["Delete", "Retain"] = "Delete"


class VolumeClaimPolicy(Model):
    templates: list[ClaimTemplate] = Field(default_factory=list, max_length=50)
    retention_policy: RetentionPolicy | None = None

    @property
    def retains(self) -> bool:
        return self.retention_policy is not None and self.retention_policy.when_deleted == "Retain"


_NoClaimNamespace = Rule(
    "!has(self.templates) || !self.templates.exists(claim, has(claim.metadata)"
    " && has(claim.metadata.__namespace__) && claim.metadata.__namespace__ != '')",
    "namespace cannot be set for VolumeClaimPolicies templates",
)
_OneWayToOrder = Rule(
    "!has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != 'InOrder'"
    " || !has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn))",
    "StartupPolicy and DependsOn APIs are mutually exclusive",
)


class JobSetSpec(Model):
    replicated_jobs: Annotated[list[ReplicatedJob], KeyedBy("name")] = Field(default_factory=list)
    network: Annotated[Network | None, Immutable] = None
    success_policy: Annotated[SuccessPolicy | None, Immutable] = None
    failure_policy: Annotated[FailurePolicy | None, Immutable] = None
    """Without one, the JobSet fails as soon as a Job does."""
    startup_policy: Annotated[StartupPolicy | None, Immutable] = None
    coordinator: Coordinator | None = None
    volume_claim_policies: Annotated[
        list[Annotated[VolumeClaimPolicy, _NoClaimNamespace]], Field(max_length=50), Immutable
    ] = Field(default_factory=list)
    suspend: bool | None = None
    managed_by: str | None = None
    """Another controller that is to run this JobSet."""
    ttl_seconds_after_finished: Count | None = None
    """Delete the JobSet this long after it completes or fails."""

    @property
    def in_order(self) -> bool:
        return bool(self.startup_policy and self.startup_policy.startup_policy_order == "InOrder")

    @property
    def dns_hostnames(self) -> bool:
        return bool(self.network and self.network.enable_dns_hostnames)


class ReplicatedJobStatus(Model):
    name: str
    ready: Int32
    succeeded: Int32
    failed: Int32
    active: Int32
    suspended: Int32
    job_restarts: list[Int32] = Field(default_factory=list, max_length=1024)
    """By index, how often each Job was restarted alone."""
    job_restarts_count_towards_max: list[Int32] = Field(default_factory=list, max_length=1024)


class JobSetStatus(Model):
    conditions: Annotated[list[Condition], KeyedBy("type")] = Field(default_factory=list)
    restarts: Int32 | None = None
    restarts_count_towards_max: Int32 | None = None
    terminal_state: str | None = None
    """Completed or Failed, once it is."""
    replicated_jobs_status: Annotated[list[ReplicatedJobStatus], KeyedBy("name")] = Field(
        default_factory=list
    )
    previous_in_place_restart_attempt: Count | None = None
    """A pod at this attempt or an earlier one must restart."""
    current_in_place_restart_attempt: Count | None = None
    """All pods have reached this attempt, and may run."""


class JobSet(Resource, group="jobset.x-k8s.io", version="v1alpha2"):
    """A group of Jobs that start, fail and restart together."""

    spec: Annotated[JobSetSpec, _OneWayToOrder] = Field(default_factory=JobSetSpec)
    status: JobSetStatus = Field(default_factory=JobSetStatus)

    columns = (
        Column("TerminalState", ".status.terminalState"),
        Column("Restarts", ".status.restarts"),
        Column("Completed", '.status.conditions[?(@.type=="Completed")].status'),
        Column("Suspended", ".spec.suspend"),
        Column("Age", ".metadata.creationTimestamp", "date"),
    )

    @property
    def subdomain(self) -> str:
        return (self.spec.network and self.spec.network.subdomain) or self.name

    @property
    def attempt(self) -> int:
        return self.status.restarts or 0

    @property
    def ending(self) -> Condition | None:
        """The condition that says it has completed or failed."""
        final = (each for each in self.status.conditions if each.type in ("Completed", "Failed"))
        return next((each for each in final if each.status == "True"), None)

    def condition(self, type: str) -> Condition | None:
        return next((each for each in self.status.conditions if each.type == type), None)
