"""The sections of the plugins that hand their tasks to an operator."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from trimtab import JSON, Duration
from trimtab.controllers.flyte.settings.logs import LinkTemplate, Logs, MainLogs
from trimtab.controllers.flyte.settings.section import DashedSection, Section, Texts


class RayNode(Section):
    start_parameters: Texts = Field(default_factory=dict)
    ip_address: str = ""


class RayNodes(Section):
    head_node: RayNode = RayNode()
    worker_node: RayNode = RayNode()


class Ray(Section):
    unused = frozenset({"remoteClusterConfig"})

    shutdown_after_job_finishes: bool = True
    ttl_seconds_after_finished: int = Field(default=3600, ge=0, lt=2**31)
    submission_mode: Annotated[
        Literal["K8sJobMode", "HTTPMode", "SidecarMode"],
        BeforeValidator(lambda given: given or "K8sJobMode"),
    ] = "K8sJobMode"
    service_account: str = "default"

    # Whoever reaches Ray's dashboard can run code, so by default nothing outside the cluster does.
    service_type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = "ClusterIP"
    enable_ingress: bool = False
    token_auth: bool = True

    include_dashboard: bool = True
    dashboard_host: str = "0.0.0.0"
    enable_usage_stats: bool = False
    node_ip_address: str = Field(default="$MY_POD_IP", alias="nodeIPAddress")
    defaults: RayNodes = RayNodes()

    logs: Logs = Logs()
    logs_sidecar: JSON | None = None
    dashboard_url_template: LinkTemplate | None = Field(default=None, alias="dashboardURLTemplate")


class SparkFeature(DashedSection):
    name: str
    spark_config: Texts = Field(default_factory=dict)


class SparkLogs(DashedSection):
    mixed: MainLogs = MainLogs()
    user: Logs = Logs()
    system: Logs = Logs()
    all_user: Logs = Logs()


class Spark(DashedSection):
    unused = frozenset({"pod-template-detection-timeout"})
    """It limits a read of the CRD. We make none: an older CRD refuses the template itself."""

    spark_config_default: Texts = Field(default_factory=dict)
    spark_history_server_url: str = ""
    features: list[SparkFeature] = Field(default_factory=list)
    enable_pod_template: bool = True
    logs: SparkLogs = SparkLogs()


class Dask(Section):
    logs: MainLogs = MainLogs()


class Kubeflow(Section):
    timeout: Duration = 60
    """For the operator to start on a job."""
