"""A drop-in replacement for the Flyte v2 executor. docs/flyte.md lists the differences.

Beside the controller, these names are what a plugin of another package needs.
"""

# Each of these modules registers something. Their order shows in the manifests.
# ruff: noqa: F401, I001
import trimtab.controllers.flyte.controller
import trimtab.controllers.flyte.reconcile
import trimtab.controllers.flyte.admission
import trimtab.controllers.flyte.metrics
import trimtab.controllers.flyte.garbage_collection

from trimtab.controllers.flyte.controller import actions
from trimtab.controllers.flyte.errors import BadTask, PluginError, Unreachable
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.plugins.base import Plugin
from trimtab.controllers.flyte.plugins.resources import ResourceManager
from trimtab.controllers.flyte.reports import Phase, Report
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
]
