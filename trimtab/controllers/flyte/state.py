"""What a task must remember between passes. It is kept in `status.pluginState`."""

import base64
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from trimtab import JSON
from trimtab.controllers.flyte.models import TaskActionStatus

_VERSION = 1
INHERITED: JSON = {"inherited": True}
"""A plugin's memory of a task that Flyte's own executor launched. Only Go can read its state."""

_GOB_TYPE = (
    b"\x19\xff\x81\x03\x01\x01\x01T\x01\xff\x82\x00\x01\x01\x01\x05Phase\x01\x06\x00\x00\x00"
)
_NOT_LAUNCHED, _LAUNCHED = _GOB_TYPE + b"\x03\xff\x82\x00", _GOB_TYPE + b"\x05\xff\x82\x01\x01\x00"
"""A struct whose `Phase` is 0 or 1, in Go's gob encoding. Flyte's executor fails a task whose state
it cannot decode, and ignores what follows that struct. So with this in front, it can take over."""


class Leftover(BaseModel, frozen=True):
    attempt: int
    memory: JSON


class State(BaseModel, frozen=True):
    memory: JSON = Field(default_factory=dict)
    """The plugin's own. It is empty until something has been launched."""
    versions: dict[str, int] = Field(default_factory=dict)
    """Of this attempt's last event in each phase."""
    relaunches: int = 0
    oom_kills: int = Field(default=0, ge=0)
    """Of all earlier attempts."""
    queued_since: datetime | None = None
    """After a retry or a relaunch."""
    running_since: datetime | None = None
    resting_until: datetime | None = None
    """For a backoff, or after a plugin error, since saving its count causes a pass."""
    leftover: Leftover | None = None
    """A child to remove. Were it removed before its outcome is saved, that could be lost."""
    runs_as_child: bool = Field(default=False, exclude=True)
    """Each attempt is one object, of which Flyte's executor needs to know only that it exists."""

    @classmethod
    def of(cls, status: TaskActionStatus) -> Self:
        try:
            stored = base64.b64decode(status.plugin_state)
            ours = stored.removeprefix(_NOT_LAUNCHED).removeprefix(_LAUNCHED)
            return cls.model_validate_json(ours or b"{}").but(runs_as_child=ours != stored)
        except ValueError:
            versions = {status.plugin_phase: status.plugin_phase_version}
            return cls(memory=INHERITED, versions=versions)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def stored_in(self, status: TaskActionStatus) -> TaskActionStatus:
        theirs = (_LAUNCHED if self.memory else _NOT_LAUNCHED) if self.runs_as_child else b""
        ours = self.model_dump_json(exclude_defaults=True).encode()
        text = base64.b64encode(theirs + ours).decode()
        return status.model_copy(update={"plugin_state": text, "plugin_state_version": _VERSION})
