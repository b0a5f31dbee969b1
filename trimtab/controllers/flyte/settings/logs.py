"""The section `plugins.logs`, and the sections of that shape which some plugins have."""

from typing import Annotated, Literal

from flyteidl2.core.execution_pb2 import TaskLog
from pydantic import BeforeValidator, Field

from trimtab.controllers.flyte.settings.section import DashedSection, Section

_FORMATS = {number: name for name, number in TaskLog.MessageFormat.items()}


def _format(given: object) -> str:
    return _FORMATS.get(given, str(given)) if isinstance(given, int) else str(given).upper()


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


class Logs(DashedSection):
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
    dynamic_log_links: dict[str, LinkTemplate] = Field(default_factory=dict)


class MainLogs(Logs):
    """Those that link to the Kubernetes dashboard by default."""

    kubernetes_enabled: bool = True
