"""The settings and services that `trimtab dev` and compose supply."""

from pathlib import Path
from wsgiref.types import WSGIApplication

from trimtab import JSON
from trimtab.controllers.flyte.declaration import actions


@actions.dev_settings
def defaults(folder: Path, url: str) -> JSON:
    return {
        "executor": {"EventsServiceURL": url, "cacheServiceURL": url},
        "storage": {"root": str(folder), "hostPath": True},
    }


@actions.dev_service
def services(folder: Path) -> WSGIApplication:
    from trimtab.controllers.flyte.development.services import EventLog, MemoryCache, application

    return application(EventLog(folder / "events.jsonl"), MemoryCache())
