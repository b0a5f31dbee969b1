"""What the `{{ .name }}` placeholders of a link stand for."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from urllib.parse import quote

from trimtab import Pod
from trimtab.controllers.flyte.attempt import Attempt

Variables = Mapping[str, str]
"""By name, in any letter case."""

_PLACEHOLDER = re.compile(r"{{\s*[.$](\w+(?:[.$]\w+)?)\s*}}")
_ADDRESS = re.compile(r"https?://[\w.:-]+(/[\w.~/-]*)?", re.ASCII)


def of_attempt(attempt: Attempt) -> dict[str, str]:
    spec, template = attempt.action.spec, attempt.template
    return {
        "namespace": attempt.action.namespace,
        "generatedName": attempt.name,
        "nodeID": attempt.name,
        "taskRetryAttempt": str(attempt.number - 1),
        "taskID": template.id.name,
        "taskVersion": template.id.version,
        "taskOrg": template.id.org,
        "taskProject": template.id.project,
        "taskDomain": template.id.domain,
        "runName": spec.run_name,
        "actionName": spec.action_name,
        "executionName": spec.run_name,
        "executionProject": spec.project,
        "executionDomain": spec.domain,
        **{f"taskConfig.{key}": value for key, value in template.config.items()},
    }


def of_period(start: datetime, finish: datetime) -> dict[str, str]:
    variables = {}
    for name, moment in (("Start", start), ("Finish", finish)):
        variables[f"podUnix{name}Time"] = str(int(moment.timestamp()))
        variables[f"podRFC3339{name}Time"] = f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return variables


def of_container(pod: Pod, name: str) -> dict[str, str]:
    statuses = pod.status.get("containerStatuses", [])
    id = next((each.get("containerID", "") for each in statuses if each["name"] == name), "")
    return {
        "podName": pod.name,
        "podUID": pod.uid,
        "hostname": pod.spec.get("hostname", ""),
        "containerName": name,
        "containerID": id.rpartition("://")[2],
    }


def filled(template: str, variables: Variables, escape: Callable[[str], str] = str) -> str:
    """In one pass, so that a value stays text. A placeholder without a value stays as it is."""
    return _PLACEHOLDER.sub(lambda found: escape(_value(found, variables)) or found[0], template)


def filled_uri(template: str, variables: Variables) -> str:
    """Values are percent-encoded. But a template may begin with one that is a server's address."""
    first = _PLACEHOLDER.match(template)
    if first and _ADDRESS.fullmatch(address := _value(first, variables)):
        template = address + template[first.end() :]
    return filled(template, variables, lambda value: quote(value, safe=""))


def _value(placeholder: re.Match[str], variables: Variables) -> str:
    wanted = placeholder[1].replace("$", ".").lower()
    return next((value for name, value in variables.items() if name.lower() == wanted), "")
