"""A person's view of the two layers under a fleet. When one is down, the other still tells."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, ValidationError

from trimtab.config.schema import Config
from trimtab.engine.pauses import PauseList
from trimtab.errors import ApiError, KnownError
from trimtab.kube.builtin import Namespace
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.transport import Transport
from trimtab.spec.installation import Home
from trimtab.store.client import Store
from trimtab.store.connection import address_of, check_access
from trimtab.store.identity import identify_as_guest
from trimtab.store.maintenance import Maintenance
from trimtab.store.status import FleetState

PATIENCE_SECONDS = 5
IDENTITY_SECONDS = 60
FORBIDDEN = 403


class Layer(BaseModel):
    address: str
    ok: bool = True
    problem: str = ""


class Connections:
    """Looking changes nothing, in the cluster or in Redis."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.home = Home(config.namespace, config.installation)
        self._transport: Transport | None = None
        self.api_server = self._reach_api_server()
        self._open_store()
        self.fleet = FleetState()
        self.redis = self._reach_redis()

    def look_again(self) -> None:
        """At the same cluster, whatever has become of the kubeconfig's current context."""
        self.api_server = self._reach_api_server()
        # The seal's key may have been replaced. The one we have outlasts an outage.
        if self.api_server.ok and time.monotonic() >= self._identify_at:
            self.store.close()
            self._open_store()
        self.fleet = FleetState()
        self.redis = self._reach_redis()

    @property
    def api(self) -> Api:
        """Each use gets its own patience."""
        if self._transport is None:
            raise ApiError(self.api_server.problem)
        return replace(Api(self._transport), deadline=time.monotonic() + PATIENCE_SECONDS)

    def pauses(self) -> PauseList:
        """Empty if the list cannot be read."""
        with suppress(KnownError):
            return PauseList.read(self.api, self.home) if self.api_server.ok else PauseList({})
        return PauseList({})

    def broken_layers(self) -> Iterator[str]:
        for name, layer in (("The API server", self.api_server), ("Redis", self.redis)):
            if not layer.ok:
                yield f"{name} cannot be used: {layer.problem}"

    def _open_store(self) -> None:
        identity = identify_as_guest(self.api if self.api_server.ok else None, self.config)
        self.store = Store(self.config, identity, guest=True)
        self.maintenance = Maintenance(self.store)
        self._identify_at = time.monotonic() + (IDENTITY_SECONDS if self.api_server.ok else 0)

    def _reach_api_server(self) -> Layer:
        try:
            self._transport = self._transport or Transport()
            # An object, because an API server that has lost its etcd still answers for the rest.
            self.api.get(Namespace.kind, Key("", "kube-system"))
        except KnownError as error:
            if not (isinstance(error, ApiError) and error.status == FORBIDDEN):
                address = self._transport.authority if self._transport else ""
                return Layer(address=address, ok=False, problem=str(error))
        assert self._transport
        return Layer(address=self._transport.authority)

    def _reach_redis(self) -> Layer:
        address = address_of(self.config)
        try:
            check_access(self.store.redis, self.config)
            self.fleet = self.maintenance.fleet_state()
        except KnownError as error:
            return Layer(address=address, ok=False, problem=str(error))
        except ValidationError:
            problem = "something else has changed Trimtab's keys; run `trimtab reset`"
            return Layer(address=address, ok=False, problem=problem)
        return Layer(address=address)
