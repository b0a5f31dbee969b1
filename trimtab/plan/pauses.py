"""Which objects a fleet would find paused."""

from contextlib import suppress
from functools import lru_cache

from trimtab.engine.enabled import Enabled
from trimtab.engine.home import Home
from trimtab.engine.pauses import PauseList, is_marked
from trimtab.errors import ApiError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.transport import Transport


def would_be_paused(enabled: Enabled, transport: Transport, body: JSON) -> bool:
    listed = _pause_list(transport, enabled.home)
    return listed.holds(body) or (is_marked(body) and not listed.has_carried_over(enabled.name))


@lru_cache(maxsize=1)
def _pause_list(transport: Transport, home: Home) -> PauseList:
    """A plan needs only to read objects. Without the list it goes by their annotations."""
    with suppress(ApiError):
        return PauseList.read(Api(transport), home)
    return PauseList({})
