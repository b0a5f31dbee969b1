"""Real roles, in processes of their own, on a Redis of their own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import yaml

from trimtab.admission.conversion import converted_kinds
from trimtab.admission.registration import configurations
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.engine.lease_identity import holder_on, holder_stem
from trimtab.errors import ApiError, Conflict, NotFound, StoreUnavailable
from trimtab.install import install
from trimtab.kube.builtin import Lease
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import is_newer
from trimtab.kube.leases import release
from trimtab.kube.merge_patch import merged
from trimtab.roles.startup import join_fleet
from trimtab.sandbox.accounts import grant_accounts, pools_of
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.processes import Process, await_ready
from trimtab.sandbox.programs import find_programs
from trimtab.sandbox.redis_server import RedisServer
from trimtab.sandbox.roles import Roles
from trimtab.spec.streams import Stream
from trimtab.store.client import Store
from trimtab.store.maintenance import Maintenance
from trimtab.store.permits import redis_id
from trimtab.testing.converter import take_over_conversions
from trimtab.testing.guard import needs_sandbox
from trimtab.testing.waiting import eventually


class Fleet:
    """Use it in a `with` block. `config` is the content of a config file."""

    def __init__(
        self,
        plane: ControlPlane,
        directory: Path,
        *,
        controllers: Sequence[str] = (),
        load: Sequence[str | Path] = (),
        config: JSON | None = None,
        env: Mapping[str, str] | None = None,
        redis: RedisServer | None = None,
    ) -> None:
        needs_sandbox(plane.api, "a Fleet runs Redis and Trimtab's roles on this machine")
        self._plane = plane
        self._directory = directory
        self.kubeconfigs: dict[str, Path] = {}
        """By Deployment, such as `watch`, `worker` and `worker-eno`."""
        self.redis = redis or RedisServer(find_programs()["redis-server"], directory, directory)
        options = Options(controllers, [str(each) for each in load], directory / "config.yaml")
        self.roles = Roles(options, plane.kubeconfig, self.redis.url, directory, env)
        here = {"redis_url": self.redis.url, "webhook": {"url": self.roles.webhook_url}}
        try:
            (directory / "config.yaml").write_text(yaml.safe_dump(merged(config or {}, here)))
            self.setup = Setup.load(options)
            self.redis.await_ready()
            joined = join_fleet(self.setup.config, plane.api)
        except BaseException:
            self.redis.process.kill()  # The `with` block never begins, so nothing else would.
            raise
        self.store = Store(self.setup.config, joined, plane.api)
        self.maintenance = Maintenance(self.store)
        self._redis_ids = {redis_id(self.store)}

    def install(self) -> None:
        """Apply the CRDs and webhook configurations."""
        list(install(self._plane.api, self.setup))

    def use_service_accounts(self) -> None:
        """Roles started from now on have only the permissions that a deployment gives them."""
        self.kubeconfigs = grant_accounts(self._plane, self.setup, self._directory)

    def start(self, *roles: str) -> list[Process]:
        """Start a process for each name, such as `"watch", "worker", "worker"`.

        Under service accounts, `"worker"` starts one in each pool that a deployment has.
        If there are conversions, the first call also starts their webhook server.
        """
        if any(converted_kinds(self.setup)) and not self.roles.processes and "webhook" not in roles:
            self.start("webhook")
        started = [
            self.roles.start(role, env=env) for role in roles for env in self._environments(role)
        ]
        self.roles.await_ready(*started)
        return started

    def _environments(self, role: str) -> Iterator[dict[str, str]]:
        if role != "worker" or not self.kubeconfigs:
            path = self.kubeconfigs.get(role)
            yield {"KUBECONFIG": str(path)} if path else {}
            return
        for name, env in pools_of(self.setup, self.roles.options.load).items():
            yield env | {"KUBECONFIG": str(self.kubeconfigs[name])}

    def await_serving(self) -> None:
        """Wait until every controller has a leading watcher, and a worker that may claim."""
        names = self.setup.controllers
        await_ready(
            "the fleet", lambda: self.maintenance.fleet_state().serves(names), [self.redis.process]
        )

    def await_delivery(self, controller: str) -> None:
        """Until the watcher has stored the present version of every object that it watches."""
        for stream in self.setup.controllers[controller].streams:
            try:
                bodies = self._plane.api.list(stream.kind, stream.namespace, str(stream.selector))
            except NotFound:
                continue  # Its CRD is not installed, so there is nothing to deliver.
            versions = [body["metadata"]["resourceVersion"] for body in bodies]
            eventually(partial(self._has_reached, stream, max(versions, key=int, default="0")))

    def await_idle(self, controller: str) -> None:
        """Until no key is ready or running. Delayed ones may remain."""
        self.await_delivery(controller)

        def idle() -> bool:
            state = self.maintenance.fleet_state().controllers[controller]
            return not (state.fresh or state.low or state.running)

        eventually(idle)

    def _has_reached(self, stream: Stream, version: str) -> bool:
        checkpoint = self.maintenance.checkpoint(stream)
        return checkpoint is not None and not is_newer(version, checkpoint)

    def processes(self, role: str) -> list[Process]:
        """Those that are running."""
        return [p for p in self.roles.processes if p.role == role and p.exit_status is None]

    def log(self, role: str) -> str:
        """What every process of this role has logged."""
        return "".join(p.log.read_text() for p in self.roles.processes if p.role == role)

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.roles.processes:
            process.kill()
        self._release_leases()
        self.redis.process.kill()
        self.store.close()
        for configuration in configurations(self.setup):
            with suppress(NotFound):
                self._plane.api.delete(configuration.kind, configuration.key)
        take_over_conversions(self._plane.api, self.setup)

    def _release_leases(self) -> None:
        """Or the next fleet would wait for them to run out. Those of a fleet beside us are left."""
        config, api = self.setup.config, self._plane.api
        with suppress(StoreUnavailable):
            self._redis_ids.add(redis_id(self.store))
        ours = {
            holder_on(holder_stem(config.namespace, config.installation, each.name), id)
            for each in self.setup.roots
            for id in self._redis_ids
        }

        def released() -> bool:
            try:
                for lease in map(Lease.from_json, api.list(Lease.kind)):
                    if lease.holder in ours:
                        release(api, lease)
            except Conflict:
                return False  # A last renewal was on its way.
            return True

        with suppress(ApiError):
            while not released():
                pass
