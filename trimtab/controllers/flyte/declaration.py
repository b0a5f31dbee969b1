"""The controller, and what it watches. Its other modules register their parts on it."""

from collections.abc import Iterable, Iterator

from trimtab import Controller, Key, Permission, Pod, Secret, View
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.development.demo import DEMO
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.settings import FlyteSettings, upstream
from trimtab.controllers.flyte.settings.extensions import installed_plugins
from trimtab.kinds import Event, PodTemplate


class JobSet(View, group="jobset.x-k8s.io", version="v1alpha2"):
    pass


def _permissions(settings: FlyteSettings) -> Iterator[Permission]:
    yield Permission(TaskAction, "delete")
    yield Permission(PodTemplate, "get")
    yield Permission(Secret, "get", "create", "patch", "delete")
    if settings.namespaces and "embedded" in settings.webhook.managers:
        yield Permission(Secret, "get", namespace=settings.flyte_namespace)
    if settings.namespaces:
        yield Permission(PodTemplate, "get", namespace=settings.pod_template_namespace)
    for plugin in installed_plugins():
        yield from plugin.permissions


actions = Controller(
    "flyte",
    TaskAction,
    owns=dict.fromkeys((Pod, JobSet), f"{keys.MANAGED}=true"),
    concurrency=100,
    settings=FlyteSettings,
    permissions=_permissions,
    manual_finalizers=dict.fromkeys((Pod, JobSet), keys.CHILD_FINALIZER),
    demo=DEMO,
)
actions.upstream_config(*upstream.FLAGS, file_keys=("executor", "plugins", "storage"))(
    upstream.translate
)


@actions.watch(Event)
def wakes_nothing(event: Event) -> Iterable[Key]:
    """Events are only cached, and passed on by the next pass that happens anyway."""
    return ()


@actions.index(Event)
def by_subject(event: Event) -> Iterator[str]:
    if uid := event.to_json().get("regarding", {}).get("uid"):
        yield uid


@actions.index(Pod)
def by_jobset(pod: Pod) -> Iterator[str]:
    if name := pod.labels.get(keys.JOBSET_NAME):
        yield name
