"""The `ray` section of the config file. docs/ray.md says what each key does."""

from typing import Literal

from pydantic import Field

from trimtab import Duration, LeaderElection, Settings
from trimtab.controllers.ray.models.templates import Container, Variable
from trimtab.controllers.ray.settings.gates import ON_BY_DEFAULT, Gate

__all__ = ["Gate", "RaySettings", "SchedulerName"]

SchedulerName = Literal["", "volcano", "yunikorn", "kai-scheduler", "scheduler-plugins"]


class RaySettings(Settings):
    qps: float | None = Field(default=400, gt=0)
    """KubeRay allows 100 for each kind apart, and a cluster takes four kinds."""
    burst: int = Field(default=800, ge=1)
    refuse_bad_names: bool | None = None
    leader_election: LeaderElection = LeaderElection(
        names=["ray-operator-leader"], usual_namespaces=["default", "ray-system"]
    )

    cluster_domain: str = Field(default="cluster.local", min_length=1)
    feature_gates: dict[Gate, bool] = Field(default_factory=dict)
    batch_scheduler: SchedulerName = ""
    use_kubernetes_proxy: bool = False
    metrics: bool = False

    head_sidecars: list[Container] = Field(default_factory=list)
    worker_sidecars: list[Container] = Field(default_factory=list)
    default_env: list[Variable] = Field(default_factory=list)
    default_labels: dict[str, str] = Field(default_factory=dict)
    default_annotations: dict[str, str] = Field(default_factory=dict)
    inject_init_container: bool = True
    inject_probes: bool = True
    login_shell: bool = False
    fixed_head_name: bool = False

    head_cluster_ip: bool = False
    ingress_on_openshift: bool = False
    forced_upgrade: bool = False
    delete_surplus_under_autoscaler: bool = False
    clean_up_redis: bool = True
    zero_downtime: bool = True
    delete_finished_jobs: bool = False

    poll_clusters: Duration = 300
    poll_jobs: Duration = 3
    poll_services: Duration = 2
    job_status_timeout: Duration = 300
    job_grace_period: Duration = 300

    def has(self, gate: Gate) -> bool:
        return self.feature_gates.get(gate, gate in ON_BY_DEFAULT)

    def needs_crd(self, resource: str) -> bool:
        return resource != "raycronjobs.ray.io" or self.has(Gate.CRON_JOB)

    @property
    def refuses_bad_names(self) -> bool:
        """By default, only for those who have chosen how webhooks are registered."""
        chosen = self.refuse_bad_names
        return "register_webhooks" in self.model_fields_set if chosen is None else chosen
