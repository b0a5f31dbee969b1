"""Quotas on the jobs that connectors run."""

from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.task import Task


class ResourceManager:
    """Grants everything. Name a subclass in the setting `resource_manager` to replace it.

    Either call may be repeated for one attempt, on any worker.
    """

    def __init__(self, settings: FlyteSettings) -> None:
        self.settings = settings

    def acquire(self, task: Task) -> bool:
        """With false, the task waits for resources and asks again."""
        return True

    def release(self, task: Task) -> None:
        """Also called for a task that was granted nothing."""
