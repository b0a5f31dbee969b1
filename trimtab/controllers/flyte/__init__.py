"""A drop-in replacement for the Flyte v2 executor. docs/flyte.md lists the differences.

Beside the controller, these names are what a plugin of another package needs.
"""

from trimtab.controllers.flyte import collection, controller
from trimtab.controllers.flyte.declaration import actions
from trimtab.controllers.flyte.development import stand_ins
from trimtab.controllers.flyte.errors import BadTask, PluginError, Unreachable
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.plugins.base import Plugin
from trimtab.controllers.flyte.plugins.resources import ResourceManager
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.secrets import webhook
from trimtab.controllers.flyte.task import Task

__all__ = [
    "BadTask",
    "Phase",
    "Plugin",
    "PluginError",
    "Report",
    "ResourceManager",
    "Task",
    "TaskAction",
    "Unreachable",
    "actions",
    "collection",
    "controller",
    "stand_ins",
    "webhook",
]
