"""The section `plugins.logs`, and the sections of that shape which some plugins have."""

from typing import Annotated, Literal

from flyteidl2.core.execution_pb2 import TaskLog
from pydantic import BeforeValidator, ConfigDict, Field

from trimtab.controllers.flyte.settings.section import Section

DASHED = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))
_FORMATS = {number: name for name, number in TaskLog.MessageFormat.items()}


def _format(given: object) -> str:
    return _FORMATS.get(given, str(given)) if isinstance(given, int) else str(given).upper()


def _as_map(given: object) -> object:
    if isinstance(given, list) and all(isinstance(each, dict) for each in given):
        return {key: value for each in given for key, value in each.items()}
    return given


class LinkTemplate(Section):
    unused = frozenset({"scheme"})

    name: str = ""
    display_name: str = ""
    template_uris: list[str] = Field(default_factory=list)
    dynamic_template_uris: list[str] = Field(default_factory=list)
    """Only for the tasks that ask for `name`."""
    message_format: Annotated[Literal["UNKNOWN", "CSV", "JSON"], BeforeValidator(_format)] = (
        "UNKNOWN"
    )
    link_type: Annotated[
        Literal["EXTERNAL", "DASHBOARD", "IDE"],
        BeforeValidator(lambda given: str(given or "external").upper()),
    ] = "EXTERNAL"
    show_while_pending: bool = False
    hide_once_finished: bool = False
    icon_uri: str = ""


class AzureTemplate(LinkTemplate):
    query_format: str | None = None


class Logs(Section):
    model_config = DASHED

    kubernetes_enabled: bool = False
    kubernetes_url: str = "http://localhost:30082"
    kubernetes_template_uri: str = ""

    cloudwatch_enabled: bool = False
    cloudwatch_region: str = ""
    cloudwatch_log_group: str = ""
    cloudwatch_template_uri: str = ""

    stackdriver_enabled: bool = False
    gcp_project: str = ""
    stackdriver_logresourcename: str = ""
    stackdriver_template_uri: str = ""

    templates: list[LinkTemplate] = Field(default_factory=list)
    azure_log_templates: list[AzureTemplate] = Field(default_factory=list)
    dynamic_log_links: Annotated[dict[str, LinkTemplate], BeforeValidator(_as_map)] = Field(
        default_factory=dict
    )


class MainLogs(Logs):
    """Those that link to the Kubernetes dashboard by default."""

    kubernetes_enabled: bool = True
