"""A pass's backend for another cluster. Its claim and its memory are those of the pass."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.backend import Backend, Change
from trimtab.engine.limits import Place
from trimtab.engine.listers import Lister, LiveLister
from trimtab.errors import ConfigError
from trimtab.kube.absence import confirming_absence
from trimtab.kube.client import Forward, Request
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.transport import Transport
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Counter, Histogram
from trimtab.spec.limits import Limit
from trimtab.spec.remote import RemoteCluster, remotes_in


def transport_to(remote: RemoteCluster, spec: ControllerSpec) -> Transport:
    """The one that this process shares. Raises `ConfigError`."""
    keys = [key for key, each in remotes_in(spec.settings).items() if each == remote]
    if not keys:
        # A kubeconfig can run programs, so only an administrator may choose one.
        raise TypeError(f"give ctx.remote a RemoteCluster from the settings of {spec.root}")
    try:
        return _transport(remote.kubeconfig, os.getpid())
    except ConfigError as error:
        problem = str(error).removesuffix("; set KUBECONFIG").removesuffix("; give --context")
        raise ConfigError(f"controllers.{spec.root}.{keys[0]}: {problem}") from None


@cache
def _transport(kubeconfig: str, pid: int) -> Transport:
    """By process, since connections do not survive a fork."""
    return Transport(kubeconfig)


class RemoteBackend(Backend):
    """Nothing of that cluster is watched, so every read is live."""

    def __init__(
        self, local: Backend, remote: RemoteCluster, throttle: Callable[[], None] = lambda: None
    ) -> None:
        transport = transport_to(remote, local.spec)
        super().__init__(local.spec, replace(local.api, transport=transport))
        self.context = transport.context
        self._local = local
        self._throttle = throttle
        self._confirmed = partial(confirming_absence, replace(self.api, intercept=None))

    def remote(self, cluster: RemoteCluster) -> Backend:
        return self._local.remote(cluster)

    def check_claim(self) -> None:
        self._local.check()

    def throttle(self) -> None:
        self._throttle()

    def place_under(self, limit: Limit, key: str) -> Place:
        raise TypeError("call limit on the pass's own context, not on a remote one")

    def digest(self, facts: object) -> str:
        return self._local.digest(facts)

    def send(self, request: Request, forward: Forward) -> JSON:
        return self._confirmed(request, forward)

    @property
    def lister(self) -> Lister:
        return LiveLister(self.spec, self.api)

    @property
    def approvals(self) -> Approvals:
        raise TypeError("authors are known only in the controller's own cluster")

    def is_paused(self, body: JSON) -> bool:
        return False

    def record(self, change: Change) -> None:
        self._local.record(change._replace(context=self.context))

    def note_unconfirmed_write(self) -> None:
        """Live reads will show whether it was stored."""

    def is_noop(self, kind: Kind, body: JSON, facts: object) -> bool:
        return self._local.is_noop(kind, body, facts)

    def note_noop(self, kind: Kind, body: JSON, facts: object) -> None:
        self._local.note_noop(kind, body, facts)

    def shared(self, name: str) -> object:
        return self._local.shared(name)

    def count(self, counter: Counter, labels: Mapping[str, str]) -> None:
        self._local.count(counter, labels)

    def observe(self, histogram: Histogram, value: float, labels: Mapping[str, str]) -> None:
        self._local.observe(histogram, value, labels)

    def note_stuck(self, reasons: Mapping[Key, str]) -> None:
        self._local.note_stuck(reasons)

    def _allows(self, action: str) -> bool:
        return self._local.may(action)

    def _keep_shared(self, name: str, value: object, seconds: float) -> None:
        self._local.share(name, value, seconds)
