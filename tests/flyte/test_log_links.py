"""Links to logs, from each kind of template."""

import base64
import gzip
from datetime import UTC, datetime
from urllib.parse import unquote

import pytest
from flyteidl2.core.execution_pb2 import TaskLog

from tests.flyte.manifests import action, container_status, template
from trimtab import Pod
from trimtab.controllers.flyte import Phase, Report, TaskAction
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.logs.links import MAX_LINKS, of_pods, served_by, with_links
from trimtab.controllers.flyte.settings import FlyteSettings

START, NOW = datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 1, 2, tzinfo=UTC)
QUIET = {"kubernetes-enabled": False}


def pod(**state):
    status = container_status("main", **state) | {"containerID": "containerd://c1"}
    metadata = {"name": "p0", "uid": "u1"}
    return Pod(metadata=metadata, spec={}, status={"containerStatuses": [status]})


def found(logs, task=None, pods=None, **spec):
    manifest = action(task or template(), metadata={"namespace": "ns"}, **spec)
    attempt = Attempt(TaskAction.from_json(manifest), FlyteSettings(plugins={"logs": logs}), 2)
    links = of_pods(attempt, pods or {"": pod(running={})}, "main", START, NOW)
    return with_links(Report(Phase.RUNNING), links).log_links


def uri_of(text, task=None):
    (link,) = found(QUIET | {"templates": [{"templateUris": [text]}]}, task)
    return link.uri


def test_the_named_providers():
    logs = {
        "kubernetes-url": "https://k8s",
        "cloudwatch-enabled": True,
        "cloudwatch-region": "eu",
        "cloudwatch-log-group": "g",
        "stackdriver-enabled": True,
        "gcp-project": "gp",
    }
    kubernetes, aws, google = found(logs)
    assert kubernetes.uri == "https://k8s/#!/log/ns/p0/pod?namespace=ns"
    assert aws.uri.endswith("eu#logEventViewer:group=g;stream=var.log.containers.p0_ns_main-c1.log")
    assert ("project=gp&" in google.uri, google.uri.endswith("pod_name%3Dp0")) == (True, True)
    assert [each.name for each in (kubernetes, aws)] == ["Kubernetes Logs", "Cloudwatch Logs"]
    assert found({"kubernetes-template-uri": "https://x/{{.podUID}}"})[0].uri == "https://x/u1"


@pytest.mark.parametrize(
    ("placeholder", "value"),
    [
        ("{{ .PODNAME }}{{$containerId}}", "p0c1"),
        ("{{.generatedName}}/{{.nodeID}}/{{.taskRetryAttempt}}", "r1-a0-1/r1-a0-1/1"),
        ("{{.taskProject}}/{{.taskDomain}}/{{.taskID}}/{{.taskVersion}}", "p/d/t/v1"),
        ("{{.runName}}/{{.executionName}}/{{.actionName}}/{{.executionDomain}}", "r1/r1/a0/d"),
        ("{{.podUnixStartTime}}/{{.podRFC3339FinishTime}}", "1767225600/2026-01-02T00%3A00%3A00Z"),
        ("{{.hostname}}{{.unknown}}", "{{.hostname}}{{.unknown}}"),
    ],
)
def test_variables(placeholder, value):
    assert uri_of(f"https://x/{placeholder}") == f"https://x/{value}"


def test_users_text_stays_text():
    name = "a&admin=1#/{{.podName}} é"
    uri = uri_of("https://x/?task={{.taskID}}", template(id={"name": name}))
    value = uri.removeprefix("https://x/?task=")
    assert (unquote(value), set(value) & set("&=#/{ ")) == (name, set())


@pytest.mark.parametrize(
    ("host", "start"),
    [
        ("https://wandb.example:8/a", "https://wandb.example:8/a"),
        ("javascript:x", "javascript%3Ax"),
    ],
)
def test_only_a_web_address_may_begin_a_link(host, start):
    assert uri_of("{{.taskConfig.host}}/runs", template(config={"host": host})) == f"{start}/runs"


def test_a_tasks_own_links_come_first_and_are_web_addresses():
    own = [{"name": "Mine", "uri": "https://m/{{.podName}}"}, {"uri": " javascript:alert(1)"}]
    mine, kubernetes = found({}, template(metadata={"log_links": own}))
    assert (mine.name, mine.uri, mine.link_type) == ("Mine", "https://m/p0", TaskLog.DASHBOARD)
    assert kubernetes.link_type == TaskLog.EXTERNAL


def test_azures_query_is_packed_into_the_link():
    azure = {"templateUris": ["https://portal/q/"], "queryFormat": 'Task == "{{.taskID}}"'}
    (link,) = found(QUIET | {"azure-log-templates": [azure]}, template(id={"name": 'a" or "b'}))
    packed = base64.b64decode(unquote(link.uri.removeprefix("https://portal/q/")))
    assert gzip.decompress(packed) == rb'Task == "a\" or \"b"'


def test_dynamic_links_are_for_tasks_that_ask_and_the_debugger_says_when_it_is_ready():
    dynamic = [{name: {"templateUris": [f"https://{name}"]}} for name in ("vscode", "wandb")]
    logs = QUIET | {"dynamic-log-links": dynamic}
    assert found(logs) == []
    assert [e.uri for e in found(logs, template(config={"link_type": "x,wandb"}))] == [
        "https://wandb"
    ]

    report = Report(Phase.RUNNING, log_links=found(logs, envVars={"_F_E_VS": "1"}))
    (link,) = report.log_links
    assert served_by(report, pod(waiting={}), "main").message == "Vscode server is not ready"
    assert (link.link_type, link.ready) == (TaskLog.IDE, False)
    assert served_by(report, pod(running={}), "main").message == "Vscode server is ready"
    assert link.ready


def test_links_are_not_repeated_and_not_without_end():
    templates = [{"displayName": "One", "templateUris": ["https://same"]}]
    pods = {f"rank-{n}": f"p{n}" for n in range(2 * MAX_LINKS)}
    links = found({"templates": templates}, pods=pods)
    assert len({each.uri for each in links}) == len(links) == MAX_LINKS
    assert links[2].name == "Kubernetes Logs (rank-1)"
