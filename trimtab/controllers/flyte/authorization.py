"""What a TaskAction's author must be allowed, since its text chooses how our credentials are used.

Whoever may create actions in Flyte's own namespace can run pods beside its secrets, and so stands
for its control plane. Anyone else needs grants there, on two resources that exist only in RBAC.
"""

from collections.abc import Iterable

from trimtab import Author, Context
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.kinds import PodTemplate

PROJECTS, STORES = "projects.flyte.org", "stores.flyte.org"
MAX_GRANTED_STEPS = 4
"""Of a folder that a grant names, below its bucket. Each costs a question at admission."""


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
    return is_control_plane(author, settings) or author.may(
        "get", PodTemplate, namespace=namespace, name=name
    )


def may_read_cached(action: TaskAction, outputs: Location, ctx: Context) -> bool:
    """Whoever reaches the cache service can make an entry that names any file."""
    settings = ctx.settings(FlyteSettings)
    if action.namespace == settings.flyte_namespace:
        return True
    author, where = ctx.author(action), settings.flyte_namespace
    return is_control_plane(author, settings) or any(
        author.may("use", STORES, namespace=where, name=name)
        for name in folder_names(outputs.unsharded())
    )


def require_rights(
    action: TaskAction, rights: Iterable[tuple[str, str, str]], ctx: Context
) -> None:
    """Each is what needs it, a verb and a resource in the action's namespace. Raises `BadTask`."""
    settings, where, needed = ctx.settings(FlyteSettings), action.namespace, list(rights)
    if not needed or where == settings.flyte_namespace:
        return
    author = ctx.author(action)
    if is_control_plane(author, settings):
        return
    lacking = [
        f"{what} needs the right to {verb} {resource}"
        for what, verb, resource in needed
        if not author.may(verb, resource, namespace=where)
    ]
    if lacking:
        raise BadTask(f"{author.name} lacks rights in namespace {where}: {'; '.join(lacking)}")


def is_control_plane(author: Author, settings: FlyteSettings) -> bool:
    return author.may("create", TaskAction, namespace=settings.flyte_namespace)


def folder_names(folder: Location) -> list[str]:
    depths = range(min(len(folder.steps), MAX_GRANTED_STEPS) + 1)
    return [str(folder._replace(steps=folder.steps[:depth])) for depth in depths]
