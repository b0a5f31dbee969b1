"""The controller's settings. Its sections and keys are those of the executor's own file."""

from typing import Any, Self

from pydantic import ConfigDict, Field, ImportString, model_validator

from trimtab import Duration, LeaderElection, Settings
from trimtab.controllers.flyte.settings.connectors import ConnectorService
from trimtab.controllers.flyte.settings.executor import Executor, Otel
from trimtab.controllers.flyte.settings.extensions import installed_plugins
from trimtab.controllers.flyte.settings.logs import MainLogs
from trimtab.controllers.flyte.settings.operators import Dask, Kubeflow, Ray, Spark
from trimtab.controllers.flyte.settings.pods import K8s
from trimtab.controllers.flyte.settings.secrets import GlobalSecrets, Webhook
from trimtab.controllers.flyte.settings.section import DurationOrZero, Section, Texts
from trimtab.controllers.flyte.settings.storage import Storage


class CatalogCache(Section):
    unused = frozenset({"reader", "writer"})

    max_cache_age: DurationOrZero = 0


class Plugins(Section):
    """Other sections are kept in `model_extra`, for the plugins of other packages."""

    model_config = ConfigDict(extra="allow")

    k8s: K8s = Field(default=K8s(), alias="k8s")
    connector_service: ConnectorService = Field(
        default=ConnectorService(), alias="connector-service"
    )
    catalog_cache: CatalogCache = CatalogCache()
    logs: MainLogs = MainLogs()
    ray: Ray = Ray()
    spark: Spark = Spark()
    dask: Dask = Dask()
    kf_operator: Kubeflow = Field(default=Kubeflow(), alias="kf-operator")


class TaskPlugins(Section):
    unused = frozenset({"enabled-plugins"})

    default_for_task_types: Texts = Field(default_factory=dict, alias="default-for-task-types")


class Tasks(Section):
    task_plugins: TaskPlugins = Field(default=TaskPlugins(), alias="task-plugins")


class FlyteSettings(Settings):
    timeout: Duration = 120
    """One pass may wait for the cache, the store, a connector and the events service in turn."""
    leader_election: LeaderElection = LeaderElection(
        enabled=False, names=["abf369a8.flyte.org"], usual_namespaces=["flyte", "executor-system"]
    )

    executor: Executor = Executor()
    plugins: Plugins = Plugins()
    tasks: Tasks = Tasks()
    storage: Storage = Storage()
    webhook: Webhook = Webhook()
    secrets: GlobalSecrets = GlobalSecrets()
    otel: Otel = Otel()

    pod_template_namespace: str = "flyte"
    """Searched after the task's own."""
    resource_manager: ImportString[Any] | None = None
    """`module:Class`, of a `ResourceManager`."""

    @property
    def flyte_namespace(self) -> str:
        """That of Flyte's control plane, which keeps its secrets there."""
        return self.webhook.embedded_secret_manager_config.k8s_config.namespace

    @model_validator(mode="after")
    def _plugins_load(self) -> Self:
        installed_plugins()
        return self
