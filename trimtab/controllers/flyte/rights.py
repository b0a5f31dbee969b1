"""What a TaskAction's author must be allowed, since its text chooses how our credentials are used.

Whoever may create actions in Flyte's own namespace can run pods beside its secrets, and so stands
for its control plane. Anyone else needs grants there, on two resources that exist only in RBAC.
"""

from collections.abc import Iterator

from trimtab import JSON, Author, Context, Denied, Review, canonical
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.declaration import actions
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.kinds import PodTemplate

PROJECTS, STORES = "projects.flyte.org", "stores.flyte.org"
MAX_GRANTED_STEPS = 4
"""Of a folder that a grant names, below its bucket. Each costs a question at admission."""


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
    if action.namespace == settings.flyte_namespace or _is_control_plane(author, settings):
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


def require_checked(action: TaskAction, ctx: Context) -> None:
    """Raises `Unapproved`."""
    if action.namespace != ctx.settings(FlyteSettings).flyte_namespace:
        ctx.author(action)


def may_report(action: TaskAction, ctx: Context) -> bool:
    """Otherwise the run that it names may be anyone's. No condition is ever checked."""
    is_at_home = action.namespace == ctx.settings(FlyteSettings).flyte_namespace
    return not action.is_condition and (is_at_home or ctx.is_approved(action))


def may_read_template(action: TaskAction, namespace: str, name: str, ctx: Context) -> bool:
    settings = ctx.settings(FlyteSettings)
    if action.namespace in (namespace, settings.flyte_namespace):
        return True
    author = ctx.author(action)
    return _is_control_plane(author, settings) or author.may(
        "get", PodTemplate, namespace=namespace, name=name
    )


def may_read_cached(action: TaskAction, outputs: Location, ctx: Context) -> bool:
    """Whoever reaches the cache service can make an entry that names any file."""
    settings = ctx.settings(FlyteSettings)
    if action.namespace == settings.flyte_namespace:
        return True
    author, where = ctx.author(action), settings.flyte_namespace
    return _is_control_plane(author, settings) or any(
        author.may("use", STORES, namespace=where, name=name)
        for name in _folder_names(outputs.unsharded())
    )


def _is_control_plane(author: Author, settings: FlyteSettings) -> bool:
    return author.may("create", TaskAction, namespace=settings.flyte_namespace)


def _needs(attempt: Attempt) -> Iterator[tuple[str, str, list[str]]]:
    """Each field, with the names of which one must be granted, the widest first."""
    spec, id = attempt.action.spec, attempt.template.id
    yield "spec.project", PROJECTS, _project_names(spec.project, spec.domain)
    # This one chooses the cache's entries, and the connector.
    yield "spec.taskTemplate: id.project", PROJECTS, _project_names(id.project, id.domain, id.org)
    yield "spec.inputUri", STORES, _folder_names(attempt.input_folder)
    yield "spec.runOutputBase", STORES, _folder_names(attempt.output_base)


def _project_names(project: str, domain: str, org: str = "") -> list[str]:
    if not project or "/" in project + domain or ":" in project:
        raise BadTask("a task and its run must each name a project, with no / or : in it")
    name = f"{org}:{project}" if org else project
    return [name, f"{name}/{domain}"]


def _folder_names(folder: Location) -> list[str]:
    depths = range(min(len(folder.steps), MAX_GRANTED_STEPS) + 1)
    return [str(folder._replace(steps=folder.steps[:depth])) for depth in depths]
