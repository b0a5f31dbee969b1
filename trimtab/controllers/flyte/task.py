"""An attempt together with its reach into the world: what a plugin is handed."""

from dataclasses import dataclass
from functools import cached_property

from flyteidl2.core.literals_pb2 import LiteralMap

from trimtab import JSON, Context
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import PluginError
from trimtab.controllers.flyte.locations import INPUTS, OUTPUTS
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.state import State
from trimtab.controllers.flyte.storage import DataStore


@dataclass
class Task(Attempt):
    """What a plugin is handed: one attempt, with the context and the data store."""

    ctx: Context
    state: State

    @classmethod
    def of(cls, action: TaskAction, ctx: Context) -> "Task":
        """The action's current attempt."""
        number = max(action.status.attempts, 1)
        return cls(action, ctx.settings(FlyteSettings), number, ctx, State.of(action.status))

    @property
    def memory(self) -> JSON:
        """What the plugin has remembered of this attempt."""
        return self.state.memory

    def remember(self, memory: JSON, *, at_once: bool = False) -> None:
        """It is saved with the report, unless its event fails. `at_once` is for what must last."""
        self.state = self.state.but(memory=memory)
        if at_once:
            self.action = self.ctx.set_status(self.action, self.state.stored_in(self.action.status))

    def as_before(self) -> Report:
        """The report of a plugin that has no news."""
        status = self.action.status
        progress = status.true_condition("Progressing")
        phase = next((each for each in Phase if each == status.plugin_phase), Phase.QUEUED)
        return Report(phase, progress.message if progress else "")

    @property
    def store(self) -> DataStore:
        """Reads and writes the data store. Each write asks `ctx.may` first."""
        return self.ctx.client(DataStore).asking(self.ctx.may)

    @cached_property
    def inputs(self) -> LiteralMap:
        """Raises `PluginError` if the task declares inputs that are not in the store."""
        inputs = self.store.read(self.input_folder / INPUTS, LiteralMap)
        if inputs is None and self.template.interface.inputs.variables:
            raise PluginError(f"{self.input_folder / INPUTS} does not exist")
        return inputs or LiteralMap()

    def check_outputs(self) -> None:
        """Raises unless the outputs that the task declares can be read."""
        location = self.output_folder / OUTPUTS
        if self.declares_outputs and self.store.read(location, LiteralMap) is None:
            raise PluginError(f"the task declares outputs, but {location} does not exist")
