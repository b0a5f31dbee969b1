"""The TaskAction resource."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from trimtab import Column, Condition, KeyedBy, Model, Resource

Name = Annotated[str, Field(min_length=1, max_length=30)]
Scope = Annotated[str, Field(min_length=1, max_length=63)]
Base64 = Annotated[str, Field(json_schema_extra={"format": "byte"})]

_REQUIRED_OF_TASKS = ("taskType", "taskTemplate", "inputUri", "runOutputBase")


class TaskActionSpec(Model):
    run_name: Name
    action_name: Name
    project: Scope
    domain: Scope
    action_type: Literal["task", "condition"] | None = None
    """A task, unless it says otherwise."""
    task_type: str = Field(default_factory=str, max_length=63)
    """Chooses the plugin."""
    task_template: Base64 = Field(default_factory=str)
    """A flyteidl2.core.TaskTemplate, in protobuf's binary form."""
    input_uri: str = Field(default_factory=str)
    """inputs.pb, or the folder that holds it."""
    run_output_base: str = Field(default_factory=str)
    """Each attempt's output folder is derived from this."""
    env_vars: dict[str, str] = Field(default_factory=dict)
    interruptible: bool | None = None
    cache_key: str = Field(default_factory=str, max_length=256)
    """The version of the task's entries in the cache."""
    condition_spec: Base64 = Field(default_factory=str)
    """A flyteidl2.workflow.ConditionAction, in protobuf's binary form."""
    parent_action_name: Name | None = None
    short_name: str | None = Field(default=None, max_length=63)
    group: str | None = Field(default=None, max_length=256)

    @property
    def empty_fields(self) -> list[str]:
        """Those that a task needs. The CRD cannot require them, since a condition has none."""
        given = self.to_json()
        return [name for name in _REQUIRED_OF_TASKS if not given.get(name)]


class Transition(Model):
    phase: str
    occurred_at: datetime
    message: str | None = None


class ErrorState(Model):
    code: str = Field(default_factory=str)
    kind: str = Field(default_factory=str)
    """USER, SYSTEM, or empty if the task did not say."""
    message: str = Field(default_factory=str)


class TaskActionStatus(Model):
    conditions: Annotated[list[Condition], KeyedBy("type")] = Field(default_factory=list)
    phase_history: list[Transition] = Field(default_factory=list)
    plugin_phase: str = Field(default_factory=str)
    plugin_phase_version: int = Field(default_factory=int)
    plugin_state: Base64 = Field(default_factory=str)
    """Private to the controller."""
    plugin_state_version: int = Field(default_factory=int)
    attempts: int = Field(default_factory=int)
    """The present attempt, from 1."""
    system_failures: int = Field(default_factory=int)
    cache_status: int = Field(default_factory=int)
    """A flyteidl2.core.CatalogCacheStatus."""
    error_state: ErrorState | None = None
    state_json: str | None = None
    signal_value: Base64 | None = None
    """Set by whoever answers a condition."""
    signalled_by: str | None = None
    signalled_at: str | None = Field(default=None, json_schema_extra={"format": "date-time"})

    def true_condition(self, *types: str) -> Condition | None:
        return next((c for c in self.conditions if c.type in types and c.status == "True"), None)


class TaskAction(Resource, group="flyte.org", version="v1"):
    """One task of a Flyte run, or a condition that the run waits for."""

    columns: ClassVar[Sequence[Column]] = (
        Column("Run", ".spec.runName"),
        Column("Action", ".spec.actionName"),
        Column("TaskType", ".spec.taskType"),
        Column("Status", ".status.conditions[?(@.type=='Progressing')].reason"),
        Column("Age", ".metadata.creationTimestamp", "date"),
    )

    spec: TaskActionSpec
    status: TaskActionStatus = Field(default_factory=TaskActionStatus)

    @property
    def ending(self) -> Condition | None:
        """The condition that says that it has succeeded or failed, if it has."""
        return self.status.true_condition("Succeeded", "Failed")

    @property
    def is_condition(self) -> bool:
        """Whether it waits for a signal, and runs no task."""
        return self.spec.action_type == "condition"

    @property
    def is_runnable(self) -> bool:
        """Whether it is a task, and has every field that it needs."""
        return not (self.is_condition or self.spec.empty_fields)
