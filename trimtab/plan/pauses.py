"""Which objects a fleet would find paused."""

from contextlib import suppress
from functools import lru_cache

from trimtab.engine.pauses import PauseList
from trimtab.errors import ApiError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.transport import Transport
from trimtab.spec.annotations import is_marked_paused
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.installation import Home


def would_be_paused(spec: ControllerSpec, transport: Transport, body: JSON) -> bool:
    listed = _pause_list(transport, spec.home)
    return listed.holds(body) or (is_marked_paused(body) and not listed.has_carried_over(spec.name))


@lru_cache(maxsize=1)
def _pause_list(transport: Transport, home: Home) -> PauseList:
    """A plan needs only to read objects. Without the list it goes by their annotations."""
    with suppress(ApiError):
        return PauseList.read(Api(transport), home)
    return PauseList({})
