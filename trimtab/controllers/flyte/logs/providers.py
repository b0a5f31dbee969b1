"""The templates of the log services that Flyte knows by name."""

import base64
import gzip
import json
from collections.abc import Iterator
from urllib.parse import quote

from trimtab.controllers.flyte.logs.variables import Variables, filled
from trimtab.controllers.flyte.settings.logs import AzureTemplate, LinkTemplate, Logs

_AZURE_QUERY = """\
ContainerLogV2
| where PodNamespace == "{{.namespace}}" and PodName == "{{.podName}}"
| where ContainerName == "{{.containerName}}"
| where TimeGenerated >= todatetime("{{.podRFC3339StartTime}}") - 1h
| where TimeGenerated <= todatetime("{{.podRFC3339FinishTime}}") + 1h"""


def templates_of(logs: Logs, variables: Variables) -> Iterator[LinkTemplate]:
    if logs.kubernetes_enabled:
        path = "#!/log/{{.namespace}}/{{.podName}}/pod?namespace={{.namespace}}"
        usual = f"{logs.kubernetes_url}/{path}"
        yield _template("Kubernetes Logs", logs.kubernetes_template_uri or usual)
    if logs.cloudwatch_enabled:
        yield _template("Cloudwatch Logs", logs.cloudwatch_template_uri or _cloudwatch(logs))
    if logs.stackdriver_enabled:
        yield _template("Google Cloud Logs", logs.stackdriver_template_uri or _stackdriver(logs))
    for azure in logs.azure_log_templates:
        query = _azure_query(azure, variables)
        yield _template(azure.display_name, *(base + query for base in azure.template_uris))
    yield from logs.templates
    for name, dynamic in logs.dynamic_log_links.items():
        uris = {"template_uris": [], "dynamic_template_uris": dynamic.template_uris}
        yield dynamic.model_copy(update=uris | {"name": name, "message_format": "JSON"})


def _template(name: str, *uris: str) -> LinkTemplate:
    given = {"displayName": name, "templateUris": uris, "messageFormat": "JSON"}
    return LinkTemplate.model_validate(given)


def _cloudwatch(logs: Logs) -> str:
    stream = "var.log.containers.{{.podName}}_{{.namespace}}_{{.containerName}}-{{.containerId}}"
    return (
        f"https://console.aws.amazon.com/cloudwatch/home?region={logs.cloudwatch_region}"
        f"#logEventViewer:group={logs.cloudwatch_log_group};stream={stream}.log"
    )


def _stackdriver(logs: Logs) -> str:
    return (
        f"https://console.cloud.google.com/logs/viewer?project={logs.gcp_project}"
        f"&angularJsUrl=%2Flogs%2Fviewer%3Fproject%3D{logs.gcp_project}"
        f"&resource={logs.stackdriver_logresourcename}"
        "&advancedFilter=resource.labels.pod_name%3D{{.podName}}"
    )


def _azure_query(azure: AzureTemplate, variables: Variables) -> str:
    template = _AZURE_QUERY if azure.query_format is None else azure.query_format
    query = filled(template, variables, lambda value: json.dumps(value)[1:-1].replace("'", r"\'"))
    return quote(base64.b64encode(gzip.compress(query.encode(), mtime=0)), safe="")
