"""Admission: the rights of a TaskAction's author, and the secrets that other pods ask for."""

from collections.abc import Iterator

from trimtab import JSON, Denied, Pod, Review, canonical
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.authorization import PROJECTS, STORES, folder_names, is_control_plane
from trimtab.controllers.flyte.controller import actions
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.secret_annotations import from_annotations
from trimtab.controllers.flyte.secrets.managers import READING_NOTHING, Delivery, inject
from trimtab.controllers.flyte.secrets.names import Declined
from trimtab.controllers.flyte.settings import FlyteSettings


def _checked_fields(action: TaskAction) -> JSON | None:
    """All of a task, since whoever can change its command gets its secrets."""
    if action.is_condition:
        return None
    return dict(canonical(action.spec))


@actions.authorize(
    "taskactions.flyte.org",
    fields=_checked_fields,
    begun=lambda action: bool(action.status.conditions or action.status.plugin_state),
    describe=lambda action: (
        f"project {action.spec.project}/{action.spec.domain}, reads {action.spec.input_uri}, "
        f"writes {action.spec.run_output_base}"
    ),
    manual=True,
)
def check_author(action: TaskAction, review: Review[TaskAction]) -> None:
    settings, author = review.settings(FlyteSettings), review.author
    if action.namespace == settings.flyte_namespace or is_control_plane(author, settings):
        return
    try:
        needs = list(_needs(Attempt(action, settings, 1)))
    except BadTask as error:
        raise Denied(str(error), status=400) from None
    where = settings.flyte_namespace
    for field, resource, names in needs:
        if not any(author.may("use", resource, namespace=where, name=name) for name in names):
            grant = f"the verb use on {resource} named {names[-1]}, in namespace {where}"
            raise Denied(f"{field}: {author.name} needs {grant}")


def _needs(attempt: Attempt) -> Iterator[tuple[str, str, list[str]]]:
    """Each field, with the names of which one must be granted, the widest first."""
    spec, id = attempt.action.spec, attempt.template.id
    yield "spec.project", PROJECTS, _project_names(spec.project, spec.domain)
    # This one chooses the cache's entries, and the connector.
    yield "spec.taskTemplate: id.project", PROJECTS, _project_names(id.project, id.domain, id.org)
    yield "spec.inputUri", STORES, folder_names(attempt.input_folder)
    yield "spec.runOutputBase", STORES, folder_names(attempt.output_base)


def _project_names(project: str, domain: str, org: str = "") -> list[str]:
    if not project or "/" in project + domain or ":" in project:
        raise BadTask("a task and its run must each name a project, with no / or : in it")
    name = f"{org}:{project}" if org else project
    return [name, f"{name}/{domain}"]


@actions.mutate(Pod, "flyte-pod-webhook.flyte.org", selector=f"{keys.INJECT_SECRETS}=true")
def inject_secrets(pod: Pod, review: Review[Pod]) -> Pod:
    """For pods that ask for secrets and were not given them by a worker.

    Anyone can send it a request, with any labels. So it reads no secret, and adds only references.
    """
    if keys.SECRETS_GIVEN in pod.annotations:
        return pod
    try:
        requests = from_annotations(pod.annotations)
        configured = review.settings(FlyteSettings).webhook.managers
        managers = [each for each in configured if each in READING_NOTHING]
        if requests and not managers:
            raise Denied("only the pods of a TaskAction get the secrets of Flyte's projects")
        annotations = pod.metadata.get("annotations", {})
        inject(requests, managers, Delivery(pod.spec, annotations, review))
    except (ValueError, Declined) as error:
        raise Denied(str(error), status=400) from None
    return pod
