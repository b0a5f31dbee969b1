"""Copies a controller's pauses from the cluster into Redis, where claims see them."""

from trimtab.engine.enabled import Enabled
from trimtab.engine.pauses import PauseList, carried_over, is_marked, write_entries
from trimtab.errors import ConfigError, NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key
from trimtab.logs import log


def pauses_of(enabled: Enabled, api: Api) -> tuple[bool, dict[str, str]]:
    """Whether the controller is paused, and the UIDs of its paused objects by key."""
    listed = PauseList.read(api, enabled.home)
    if not listed.has_carried_over(enabled.name):
        _carry_over(enabled, api, listed)
        listed = PauseList.read(api, enabled.home)
    paused = enabled.name in listed.controllers or enabled.family in listed.controllers
    return paused, listed.uids_by_key(enabled.controller.primary.kind)


def _carry_over(enabled: Enabled, api: Api, listed: PauseList) -> None:
    """Once, before the first reconcile: objects that an annotation had paused stay paused."""
    kind, marked = enabled.controller.primary.kind, _marked(enabled, api)
    try:
        entries = listed.adding(kind, marked)
    except ConfigError:
        entries = {enabled.name: listed.controllers.get(enabled.name) or timestamp()}
        log.error("paused the controller: too many objects were paused", controller=enabled.name)
    write_entries(api, enabled.home, entries | carried_over(enabled.name))
    for body in marked:
        log.warning("carried over a pause", kind=kind.name, object=str(Key.of(body)))


def _marked(enabled: Enabled, api: Api) -> list[JSON]:
    kind, selector = enabled.controller.primary.kind, str(enabled.primary_selector)
    scopes = {stream.namespace for stream in enabled.streams_for(kind)}
    try:
        pages = (p for each in scopes for p in api.pages(kind, each, selector, metadata_only=True))
        return [body for page in pages for body in page.items if is_marked(body)]
    except NotFound:
        return []  # Its CRD is not installed.
