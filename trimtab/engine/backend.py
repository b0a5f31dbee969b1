"""The one seam between the engine and the world: the cluster, the cache and the fleet's state.

A worker's implementation is in `store/`. `plan` and the test harness each have their own.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, final

from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.attempts import Attempts
from trimtab.engine.limits import Place
from trimtab.engine.listers import Lister
from trimtab.engine.pauses import PauseList
from trimtab.errors import Limited
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Counter, Histogram
from trimtab.spec.limits import Limit
from trimtab.spec.remote import RemoteCluster

MOST_NOOPS = 8
"""How many writes that would change nothing are remembered for one object and controller."""
NOOP_SECONDS = 24 * 3600
"""For how long, if the object is not cached. Otherwise they last as long as it does."""


class Change(NamedTuple):
    """What a write did, as far as the API server's answer tells."""

    kind: Kind
    before: JSON | None
    after: JSON
    gone: bool = False
    ours: bool = True
    """False if the object was found as wanted, which the cache may not know yet."""
    context: str = ""
    """Names the cluster, if it is a remote one. No cache holds its objects."""


class Backend(ABC):
    """Serves one pass over one key.

    Metrics aside, a pass acts through `api`, after `may`, or with `share`. This class checks the
    claim before each of them, so neither a caller nor an implementation can forget to.
    """

    can_suspend = False
    """Whether its caller lets go of the thread while an async function runs."""
    attempts = Attempts()
    """The key's, before this pass."""
    has_called = False
    """Whether this pass has made a call under a limit, which running it again would repeat."""
    limited: Limited | None = None
    """Set once a limit has stopped the pass. It stays stopped, even if its code catches that."""
    context = ""
    """Names the cluster, if it is a remote one."""

    def __init__(self, spec: ControllerSpec, api: Api) -> None:
        self.spec = spec
        self.api = replace(api, gate=self._before_attempt, intercept=self.send)

    @cached_property
    def pauses(self) -> PauseList:
        """As the cluster has them. Read once in a pass."""
        return PauseList.read(self.api, self.spec.home)

    @final
    def check(self) -> None:
        """Raise unless this pass may go on."""
        if self.limited:
            raise Limited(str(self.limited))
        self.check_claim()

    @final
    def _before_attempt(self) -> None:
        self.throttle()
        self.check()  # Last, since the claim may run out during the wait.

    @final
    def may(self, action: str) -> bool:
        """Whether to change something outside Kubernetes."""
        self.check()
        return self._allows(action)

    @final
    def share(self, name: str, value: object, seconds: float) -> None:
        """Keep a value for later passes. It may be lost at any time."""
        self.check()
        self._keep_shared(name, value, seconds)

    @abstractmethod
    def remote(self, cluster: RemoteCluster) -> "Backend":
        """Serves this same pass in another cluster."""

    @abstractmethod
    def check_claim(self) -> None:
        """Raise unless this pass still holds its key."""

    @abstractmethod
    def throttle(self) -> None:
        """Wait until the rate limit allows one more request."""

    @abstractmethod
    def place_under(self, limit: Limit, key: str) -> Place: ...

    @abstractmethod
    def digest(self, facts: object) -> str:
        """Of JSON that may be secret."""

    @abstractmethod
    def send(self, request: Request, forward: Forward) -> JSON:
        """Is handed every request of `api`. `forward` sends it to the API server."""

    @property
    @abstractmethod
    def lister(self) -> Lister:
        """Its reads show every change that was given to `record`."""

    @property
    @abstractmethod
    def approvals(self) -> Approvals: ...

    @abstractmethod
    def is_paused(self, body: JSON) -> bool: ...

    @abstractmethod
    def record(self, change: Change) -> None:
        """Make a write visible to later reads."""

    @abstractmethod
    def note_unconfirmed_write(self) -> None:
        """A write may or may not have been stored, so a cache may lack it."""

    @abstractmethod
    def is_noop(self, kind: Kind, body: JSON, facts: object) -> bool:
        """Whether `note_noop` was told these facts about this object. It may forget."""

    @abstractmethod
    def note_noop(self, kind: Kind, body: JSON, facts: object) -> None:
        """Remember that a write would change nothing while `facts` hold. They may be secret."""

    @abstractmethod
    def shared(self, name: str) -> object: ...

    @abstractmethod
    def count(self, counter: Counter, labels: Mapping[str, str]) -> None: ...

    @abstractmethod
    def observe(self, histogram: Histogram, value: float, labels: Mapping[str, str]) -> None: ...

    @abstractmethod
    def note_stuck(self, reasons: Mapping[Key, str]) -> None:
        """Say which objects the controller's test finds stuck."""

    @abstractmethod
    def _allows(self, action: str) -> bool: ...

    @abstractmethod
    def _keep_shared(self, name: str, value: object, seconds: float) -> None: ...
