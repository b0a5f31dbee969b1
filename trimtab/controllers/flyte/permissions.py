"""What workers need beyond the watched kinds."""

from collections.abc import Iterator

from trimtab import Permission, Secret
from trimtab.controllers.flyte.kinds import OPERATOR_KINDS
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.settings.extensions import installed_plugins
from trimtab.kinds import PodTemplate


def permissions(settings: FlyteSettings) -> Iterator[Permission]:
    yield Permission(TaskAction, "delete")
    yield Permission(PodTemplate, "get")
    yield Permission(Secret, "get", "create", "patch", "delete")
    for kind in OPERATOR_KINDS.values():
        yield Permission(kind, "get", "create", "patch", "delete")
    if settings.namespaces and "embedded" in settings.webhook.managers:
        yield Permission(Secret, "get", namespace=settings.flyte_namespace)
    if settings.namespaces:
        yield Permission(PodTemplate, "get", namespace=settings.pod_template_namespace)
    for plugin in installed_plugins():
        yield from plugin.permissions
