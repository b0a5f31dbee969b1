"""The controller, and what it watches. Its other modules register their parts on it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from wsgiref.types import WSGIApplication

from trimtab import JSON, Controller, Key, Permission, Pod, View
from trimtab.controllers.flyte import keys, ownership
from trimtab.controllers.flyte.demo import DEMO
from trimtab.controllers.flyte.kinds import OPERATOR_KINDS, JobSet
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.permissions import permissions
from trimtab.controllers.flyte.settings import FlyteSettings, upstream
from trimtab.kinds import Event

_MANAGED = f"{keys.MANAGED}=true"
_CHILD_KINDS: list[type[View]] = [Pod, JobSet, *OPERATOR_KINDS.values()]

actions = Controller(
    "flyte",
    TaskAction,
    owns=dict.fromkeys((Pod, JobSet), _MANAGED),
    concurrency=100,
    settings=FlyteSettings,
    permissions=permissions,
    manual_finalizers=dict.fromkeys(_CHILD_KINDS, keys.CHILD_FINALIZER),
    demo=DEMO,
)
actions.upstream_config(*upstream.FLAGS, file_keys=("executor", "plugins", "storage"))(
    upstream.translate
)


def _may_be_about_a_child(event: Event) -> bool:
    """An Event does not say who owns its subject. But an attempt's pod ends in its number."""
    regarding: dict[str, str] = event.to_json().get("regarding", {})
    kind, name = regarding.get("kind"), regarding.get("name")
    if kind == "Pod" and name:
        return name.rpartition("-")[2].isdecimal()
    return kind is None or any(kind == each.kind.name for each in _CHILD_KINDS)


actions.cache(
    Event,
    when=_may_be_about_a_child,
    fields=["regarding.kind", "regarding.name", "regarding.uid", "note", "eventTime"],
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


@actions.index(Pod)
def by_attempt(pod: Pod) -> Iterator[str]:
    """Those that an operator made, and those that have no owner."""
    references = pod.metadata.get("ownerReferences") or []
    if all(each["kind"] != TaskAction.kind.name for each in references):
        yield ownership.identity(pod.labels)


actions.watch(Pod, selector=_MANAGED)(ownership.action_of)
actions.watch(JobSet, selector=_MANAGED)(ownership.action_of)


@actions.index(TaskAction)
def operator_kinds(action: TaskAction) -> Iterator[str]:
    """Each is watched only while a task needs it, so one whose CRD is absent costs nothing."""
    if (child := OPERATOR_KINDS.get(action.spec.task_type)) and not action.ending:
        yield f"{child.kind.api_version}/{child.kind.name}"


def _to_watch_jobs(_: FlyteSettings) -> list[Permission]:
    return [Permission(kind, "list", "watch") for kind in OPERATOR_KINDS.values()]


actions.watch_kinds_in(operator_kinds, permissions=_to_watch_jobs)(ownership.action_of)


@actions.dev_settings
def defaults(folder: Path, url: str) -> JSON:
    return {
        "executor": {"EventsServiceURL": url, "cacheServiceURL": url},
        "storage": {"root": str(folder), "hostPath": True},
    }


@actions.dev_service
def services(folder: Path) -> WSGIApplication:
    # Here, so that only `trimtab dev` and compose load the servers.
    from trimtab.controllers.flyte.dev_services import EventLog, MemoryCache, application

    return application(EventLog(folder / "events.jsonl"), MemoryCache())
