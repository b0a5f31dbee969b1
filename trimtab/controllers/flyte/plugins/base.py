"""What a plugin must do. docs/flyte.md says how another package publishes one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from trimtab import Permission
from trimtab.controllers.flyte.reports import Report
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.task import Task


class Plugin(ABC):
    """Made once in each process and shared by its threads, so facts go in `task.remember`."""

    id: ClassVar[str]
    permissions: ClassVar[Sequence[Permission]] = ()
    """What it needs of the cluster."""

    def __init__(self, settings: FlyteSettings) -> None:
        self.settings = settings

    @property
    def task_types(self) -> Sequence[str]:
        """The types that it serves. By default, its `id`."""
        return (self.id,)

    @abstractmethod
    def step(self, task: Task) -> Report:
        """Launch the task or look at it. The same step may be taken again, on any worker.

        It may raise `BadTask`, `PluginError` or `Unreachable`.
        """

    def abort(self, task: Task) -> bool:
        """Stop whatever was launched, and say whether it is gone. It too may be repeated."""
        return True
