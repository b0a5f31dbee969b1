"""The controller, and what it watches. Its other modules register their parts on it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from wsgiref.types import WSGIApplication

from trimtab import JSON, Controller, Key, Pod
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.demo import DEMO
from trimtab.controllers.flyte.kinds import JobSet
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.permissions import permissions
from trimtab.controllers.flyte.settings import FlyteSettings, upstream
from trimtab.kinds import Event

actions = Controller(
    "flyte",
    TaskAction,
    owns=dict.fromkeys((Pod, JobSet), f"{keys.MANAGED}=true"),
    concurrency=100,
    settings=FlyteSettings,
    permissions=permissions,
    manual_finalizers=dict.fromkeys((Pod, JobSet), keys.CHILD_FINALIZER),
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
    return kind in ("Pod", "JobSet", None)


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
