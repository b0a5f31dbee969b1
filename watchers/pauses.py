"""Copies a controller's pauses from the cluster into Redis, where claims see them."""

from trimtab.engine.pauses import PauseList, carried_over, write_entries
from trimtab.errors import ConfigError, NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key
from trimtab.logs import log
from trimtab.spec.annotations import is_marked_paused
from trimtab.spec.controller import ControllerSpec


def pauses_of(spec: ControllerSpec, api: Api) -> tuple[bool, dict[str, str]]:
    """Whether the controller is paused, and the UIDs of its paused objects by key."""
    listed = PauseList.read(api, spec.home)
    if not listed.has_carried_over(spec.name):
        _carry_over(spec, api, listed)
        listed = PauseList.read(api, spec.home)
    paused = spec.name in listed.controllers or spec.root in listed.controllers
    return paused, listed.uids_by_key(spec.controller.primary.kind)


def _carry_over(spec: ControllerSpec, api: Api, listed: PauseList) -> None:
    """Once, before the first reconcile: objects that an annotation had paused stay paused."""
    kind, marked = spec.controller.primary.kind, _marked(spec, api)
    try:
        entries = listed.adding(kind, marked)
    except ConfigError:
        entries = {spec.name: listed.controllers.get(spec.name) or timestamp()}
        log.error("paused the controller: too many objects were paused", controller=spec.name)
    write_entries(api, spec.home, entries | carried_over(spec.name))
    for body in marked:
        log.warning("carried over a pause", kind=kind.name, object=str(Key.of(body)))


def _marked(spec: ControllerSpec, api: Api) -> list[JSON]:
    kind, selector = spec.controller.primary.kind, str(spec.primary_selector)
    scopes = {stream.namespace for stream in spec.streams_for(kind)}
    try:
        pages = (p for each in scopes for p in api.pages(kind, each, selector, metadata_only=True))
        return [body for page in pages for body in page.items if is_marked_paused(body)]
    except NotFound:
        return []  # Its CRD is not installed.
