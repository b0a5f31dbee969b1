"""One attempt at a task: the names, places and labels that follow from its action. Pure."""

import base64
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from flyteidl2.core.tasks_pb2 import TaskTemplate
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message

from trimtab import APPROVAL_ANNOTATION
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.encoding import as_json, label_value
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.locations import INPUTS, Location
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.secret_annotations import to_annotations
from trimtab.controllers.flyte.settings import FlyteSettings

MessageT = TypeVar("MessageT", bound=Message)


@dataclass
class Attempt:
    action: TaskAction
    settings: FlyteSettings
    number: int
    """From 1."""

    @cached_property
    def template(self) -> TaskTemplate:
        """Raises `BadTask` if the action's template cannot be read."""
        try:
            return TaskTemplate.FromString(base64.b64decode(self.action.spec.task_template))
        except (ValueError, DecodeError):
            raise BadTask("spec.taskTemplate is not a TaskTemplate in binary form") from None

    def custom_as(self, type: type[MessageT]) -> MessageT:
        """The template's `custom`, which holds what only one plugin understands."""
        try:
            custom = as_json(self.template.custom)
            return json_format.ParseDict(custom, type(), ignore_unknown_fields=True)
        except json_format.ParseError as error:
            raise BadTask(f"custom: not a {type.__name__}: {error}") from None

    @property
    def name(self) -> str:
        """For the child that runs this attempt."""
        return f"{self.action.name}-{self.number - 1}"

    @property
    def declares_outputs(self) -> bool:
        """Whether the task's interface has any."""
        return bool(self.template.interface.outputs.variables)

    @property
    def input_folder(self) -> Location:
        """Where `inputs.pb` is."""
        uri = self.action.spec.input_uri.removesuffix(f"/{INPUTS}")
        return Location.of(uri, self.settings.storage.file_root, "spec.inputUri")

    @property
    def output_base(self) -> Location:
        """The folder under which the whole run writes."""
        uri = self.action.spec.run_output_base
        return Location.of(uri, self.settings.storage.file_root, "spec.runOutputBase")

    @property
    def output_folder(self) -> Location:
        """Where this attempt writes `outputs.pb`."""
        return self.output_folder_of(self.number)

    def output_folder_of(self, number: int) -> Location:
        """The same for another attempt, counted from 1."""
        sharded = self.output_base.sharded_by(str(self.action.key))
        return sharded / self.action.spec.action_name / str(number)

    @property
    def service_account(self) -> str:
        """The one that the task asks for, or else the default."""
        asked = self.template.security_context.run_as.k8s_service_account
        return asked or self.settings.executor.default_k8s_service_account

    @property
    def labels(self) -> dict[str, str]:
        """For the child: the action's own, and those that Flyte adds."""
        spec = self.action.spec
        ours = {
            "organization": "flyte",
            "project": spec.project,
            "domain": spec.domain,
            keys.MANAGED: "true",
            "run": label_value(spec.run_name),
            "action": label_value(spec.action_name),
            "attempt": str(self.number),
            "task-name": label_value(self.template.id.name),
            keys.INJECT_SECRETS: "true" if self.template.security_context.secrets else "",
        }
        return {**self.action.labels, **{name: text for name, text in ours.items() if text}}

    @property
    def annotations(self) -> dict[str, str]:
        """For the child: the action's own, and those that name its secrets."""
        passed_on = {k: v for k, v in self.action.annotations.items() if k != APPROVAL_ANNOTATION}
        return passed_on | to_annotations(self.template.security_context.secrets)

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables of the task's container."""
        spec, base = self.action.spec, self.output_base
        reserved = {
            "ACTION_NAME": spec.action_name,
            "RUN_NAME": spec.run_name,
            "_U_RUN_BASE": str(base) if base.scheme == "file" else spec.run_output_base,
            "_U_ORG_NAME": "local",
        }
        return reserved | {k: v for k, v in spec.env_vars.items() if k not in reserved}
