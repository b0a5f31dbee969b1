"""What a task must remember between passes. It is kept in `status.pluginState`, as JSON."""

import base64
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from trimtab import JSON
from trimtab.controllers.flyte.models import TaskActionStatus

_VERSION = 1
INHERITED: JSON = {"inherited": True}
"""A plugin's memory of a task that Flyte's own executor launched. Only Go can read its state."""


class Leftover(BaseModel, frozen=True):
    attempt: int
    memory: JSON


class State(BaseModel, frozen=True):
    memory: JSON = Field(default_factory=dict)
    """The plugin's own. It is empty until something has been launched."""
    versions: dict[str, int] = Field(default_factory=dict)
    """Of this attempt's last event in each phase."""
    relaunches: int = 0
    running_since: datetime | None = None
    resting_until: datetime | None = None
    """After a plugin error. Saving its count causes a pass, which must not be the next try."""
    leftover: Leftover | None = None
    """A child to remove. Were it removed before its outcome is saved, that could be lost."""

    @classmethod
    def of(cls, status: TaskActionStatus) -> Self:
        try:
            return cls.model_validate_json(base64.b64decode(status.plugin_state) or b"{}")
        except ValueError:
            versions = {status.plugin_phase: status.plugin_phase_version}
            return cls(memory=INHERITED, versions=versions)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def stored_in(self, status: TaskActionStatus) -> TaskActionStatus:
        text = base64.b64encode(self.model_dump_json(exclude_defaults=True).encode()).decode()
        return status.model_copy(update={"plugin_state": text, "plugin_state_version": _VERSION})
