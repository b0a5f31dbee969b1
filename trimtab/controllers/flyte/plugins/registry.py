"""Which plugin runs which task type."""

from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.plugins.base import Plugin
from trimtab.controllers.flyte.plugins.clustered import ClusteredPlugin
from trimtab.controllers.flyte.plugins.connector import ConnectorPlugin
from trimtab.controllers.flyte.plugins.dask import DaskPlugin
from trimtab.controllers.flyte.plugins.kubeflow import MPIPlugin, PyTorchPlugin, TensorFlowPlugin
from trimtab.controllers.flyte.plugins.pod import PodPlugin
from trimtab.controllers.flyte.plugins.ray import RayPlugin
from trimtab.controllers.flyte.plugins.sleep import SleepPlugin
from trimtab.controllers.flyte.plugins.spark import SparkPlugin
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.settings.extensions import PluginClass, installed_plugins

_BUILT_IN: list[type[Plugin]] = [
    *(PodPlugin, ClusteredPlugin, SleepPlugin),
    *(RayPlugin, SparkPlugin, DaskPlugin, PyTorchPlugin, TensorFlowPlugin, MPIPlugin),
    ConnectorPlugin,
]


class Registry:
    """Settings win over other packages' plugins, and those over ours."""

    def __init__(self, settings: FlyteSettings) -> None:
        classes: list[PluginClass] = [*_BUILT_IN, *installed_plugins()]
        by_id: dict[str, Plugin] = {each.id: each(settings) for each in classes}
        chosen = settings.tasks.task_plugins.default_for_task_types
        self._default = by_id[PodPlugin.id]
        self._by_type = {type: plugin for plugin in by_id.values() for type in plugin.task_types}
        self._by_type |= {type: by_id[id] for type, id in chosen.items() if id in by_id}

    def plugin_for(self, action: TaskAction) -> Plugin:
        return self._by_type.get(action.spec.task_type, self._default)
