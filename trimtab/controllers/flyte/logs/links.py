"""From templates to the links of a report."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice

from flyteidl2.core.execution_pb2 import TaskLog

from trimtab import Pod
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.logs.providers import templates_of
from trimtab.controllers.flyte.logs.variables import (
    Variables,
    filled,
    filled_uri,
    of_attempt,
    of_container,
    of_period,
)
from trimtab.controllers.flyte.pods.targets import target_of
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.settings.logs import LinkTemplate, Logs

MAX_LINKS = 500
MAX_OWN_LINKS = 20
MAX_URI_LENGTH = 8000
_DEBUGGER, _DEBUGGER_VARIABLE = "vscode", "_F_E_VS"
_WEB_LINK = re.compile(r"https?://|/", re.IGNORECASE)


def links(attempt: Attempt, logs: Logs, variables: Variables) -> list[TaskLog]:
    """The task's own, then those of the settings. The variable `logName` ends each name."""
    own = _own(attempt, {**of_attempt(attempt), **variables})
    return [*own, *configured(attempt, logs, variables)]


def configured(attempt: Attempt, logs: Logs, variables: Variables) -> list[TaskLog]:
    templates = templates_of(logs, {**of_attempt(attempt), **variables})
    return [link for each in templates for link in from_template(attempt, each, variables)]


def of_pods(
    attempt: Attempt, pods: Mapping[str, Pod | str], container: str, start: datetime, now: datetime
) -> Iterator[TaskLog]:
    """Those of `plugins.logs`, for each role's pod, or its name if it is not there."""
    for role, pod in pods.items():
        variables = {"logName": role and f" ({role})", **of_period(start, now)}
        if isinstance(pod, str):
            variables |= {"podName": pod, "containerName": container}
        else:
            variables |= of_container(pod, container)
        yield from links(attempt, attempt.settings.plugins.logs, variables)


def from_template(attempt: Attempt, template: LinkTemplate, variables: Variables) -> list[TaskLog]:
    variables = {**of_attempt(attempt), **variables}
    typed = [(uri, template.link_type) for uri in template.template_uris]
    if template.dynamic_template_uris and template.name in _asked_for(attempt):
        type = "IDE" if template.name == _DEBUGGER else template.link_type
        typed += [(uri, type) for uri in template.dynamic_template_uris]
    return [
        TaskLog(
            uri=filled_uri(uri, variables),
            name=filled(template.display_name, variables) + variables.get("logName", ""),
            message_format=template.message_format,
            link_type=type,
            icon_uri=template.icon_uri,
            ready=True,
            ShowWhilePending=template.show_while_pending,
            HideOnceFinished=template.hide_once_finished,
        )
        for uri, type in typed
    ]


def with_links(report: Report, found: Iterable[TaskLog]) -> Report:
    """Each address once, since a link that names no pod comes out the same for every pod."""
    by_uri: dict[str, TaskLog] = {}
    for link in found:
        if len(by_uri) == MAX_LINKS:
            break
        if len(link.uri) <= MAX_URI_LENGTH:
            by_uri.setdefault(link.uri, link)
    return replace(report, log_links=list(by_uri.values()))


def served_by(report: Report, pod: Pod | None, container: str, dashboard: str = "") -> Report:
    """The debugger's link, and a dashboard's, are ready once this container is.

    The message says so too: only a change of the status sends Flyte the links again.
    """
    statuses = pod.status.get("containerStatuses", []) if pod else []
    is_ready = any(each["name"] == container and each.get("ready") for each in statuses)
    servers = {TaskLog.IDE: "Vscode server", TaskLog.DASHBOARD: dashboard}
    said = {report.message: None}
    for link in report.log_links:
        if server := servers.get(link.link_type):
            link.ready = is_ready
            said[f"{server} is {'ready' if is_ready else 'not ready'}"] = None
    if report.phase is not Phase.RUNNING:
        return report
    return replace(report, message="; ".join(filter(None, said)))


def _own(attempt: Attempt, variables: Variables) -> Iterator[TaskLog]:
    """Other people click on these, so one that is no web address, such as a script, is left out."""
    for given in islice(attempt.template.metadata.log_links, MAX_OWN_LINKS):
        if len(given.uri) <= MAX_URI_LENGTH and _WEB_LINK.match(
            uri := filled_uri(given.uri, variables)
        ):
            yield TaskLog(
                uri=uri,
                name=filled(given.name[:200], variables) + variables.get("logName", ""),
                message_format=given.message_format,
                link_type=TaskLog.DASHBOARD,
                icon_uri=given.icon_uri if len(given.icon_uri) <= MAX_URI_LENGTH else "",
                ready=True,
            )


def _asked_for(attempt: Attempt) -> set[str]:
    names = {each.strip() for each in attempt.template.config.get("link_type", "").split(",")}
    return names | {_DEBUGGER} if _is_debugged(attempt) else names


def _is_debugged(attempt: Attempt) -> bool:
    template = attempt.template
    env = {each.key: each.value for each in template.container.env}
    if template.HasField("k8s_pod"):
        containers = target_of(attempt)[0]["containers"]
        env = {v["name"]: v.get("value", "") for each in containers for v in each.get("env", [])}
    env = {**attempt.settings.plugins.k8s.default_env_vars, **env, **attempt.action.spec.env_vars}
    return str(env.get(_DEBUGGER_VARIABLE)).lower() in ("1", "t", "true")
