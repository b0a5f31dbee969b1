"""`trimtab dev`: the sandbox and every role, in the foreground."""

import json
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from pydantic import SecretStr

from trimtab.config import development
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install.apply import Caveat, install
from trimtab.kube.schema import builtin_definition, builtin_names
from trimtab.logs.escapes import printable
from trimtab.roles.startup import join_fleet
from trimtab.sandbox import accounts
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.demo import Demo
from trimtab.sandbox.load_check import users_files
from trimtab.sandbox.metrics import serve_sum_of
from trimtab.sandbox.pods.network import ClusterNetwork
from trimtab.sandbox.pods.settings import ProcessPods
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready, stop_all
from trimtab.sandbox.programs import find_programs
from trimtab.sandbox.redis_server import RedisServer
from trimtab.sandbox.refusals import Refusals
from trimtab.sandbox.reloading import Reloader, Sources
from trimtab.sandbox.roles import Roles
from trimtab.store.client import Store
from trimtab.store.maintenance import Maintenance
from trimtab.store.workqueue import WorkQueue

POLL_SECONDS = 0.2
RESTART_PAUSE_SECONDS = 2
STOP_SECONDS = 5
STATE, FILES, LOGS, SUMMARY = "sandbox-state", "sandbox-files", "sandbox-logs", "sandbox.json"


class Dev:
    """Each run starts from an empty cluster. Only the logs remain after it."""

    def __init__(
        self,
        options: Options,
        directory: Path,
        say: Callable[[str], None],
        allow_data_loss: Sequence[str] = (),
    ) -> None:
        self._allow_data_loss = allow_data_loss
        self._options = options
        self._directory = directory.absolute()
        self._say = say
        self._files = self._directory.resolve() / FILES
        self._stand_ins_port = free_port()
        os.environ[development.FILES] = str(self._files)
        os.environ[development.STAND_INS] = f"http://127.0.0.1:{self._stand_ins_port}"
        self._setup = Setup.load(options)
        self._refusals = Refusals()
        self._sources = Sources(users_files(options) if options.load else set())

    def run(self, workers: int, *, demo: bool, pods: ProcessPods | None = None) -> None:
        """Returns only by an exception, such as `KeyboardInterrupt`, having stopped everything."""
        programs = find_programs()
        with ExitStack() as cleanup:
            state, logs = self._prepare_directory(cleanup)
            began = time.monotonic()
            self._say("Starting etcd, the Kubernetes control plane and Redis")
            self._redis = RedisServer(programs["redis-server"], state, logs)
            cleanup.callback(self._redis.process.kill)
            pods = pods and pods.model_copy(update={"host_paths": [self._files]})
            self._plane = ControlPlane(programs, state, logs, pods=pods)
            cleanup.callback(self._plane.stop)
            self._plane.start()
            self._redis.await_ready()

            self._roles = Roles(self._options, self._plane.kubeconfig, self._redis.url, logs)
            cleanup.callback(stop_all, self._roles.processes, STOP_SECONDS)
            if self._plane.network:
                self._roles.run_workers_in(self._plane.network)
                self._admit_collector(self._plane.network)
            self._workers = workers
            self._start_roles()
            scraped = self._roles.metrics_url, self._roles.webhook_metrics_url
            self._metrics_url = serve_sum_of(scraped)
            self._write_summary()
            self._say(self._welcome(time.monotonic() - began, logs, pods))
            self._supervise(Demo(self._plane.api, self._setup, self._say) if demo else None)

    def _prepare_directory(self, cleanup: ExitStack) -> tuple[Path, Path]:
        state, logs = self._directory / STATE, self._directory / LOGS
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(FileLock(self._directory / "sandbox.lock", timeout=0))
            (self._directory / SUMMARY).unlink(missing_ok=True)
            for folder in (state, self._files, logs):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(mode=0o700)
            for spec in self._setup.roots:
                development.folder_of(spec.controller).mkdir()
        except Timeout:
            raise ConfigError(
                f"a sandbox is running in {self._directory}; pass another --dir"
            ) from None
        except OSError as error:
            raise ConfigError(f"--dir {self._directory}: {error.strerror}") from None
        for folder in (state, self._files):
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        cleanup.callback((self._directory / SUMMARY).unlink, missing_ok=True)
        return state, logs

    def _admit_collector(self, network: ClusterNetwork) -> None:
        collector = urlsplit(self._setup.config.tracing.endpoint)
        if collector.hostname in ("127.0.0.1", "localhost") and collector.port:
            network.admit(collector.port)

    def _start_roles(self) -> None:
        config = self._setup.config
        webhook = config.webhook.model_copy(update={"url": self._roles.webhook_url})
        here = {"webhook": webhook, "redis_url": SecretStr(self._redis.url)}
        setup = replace(self._setup, config=config.model_copy(update=here))
        # First, because a new Redis hands out no work until old claims must have lapsed.
        self._store = Store(
            setup.config, join_fleet(setup.config, self._plane.api), self._plane.api
        )
        maintenance = Maintenance(self._store)
        for line in install(self._plane.api, setup, allow_data_loss=self._allow_data_loss):
            if isinstance(line, Caveat):
                self._say(printable(line))
        for line in accounts.create_namespaces(self._plane.api, setup):
            self._say(line)
        kubeconfigs = accounts.grant_accounts(self._plane, setup, self._directory / STATE)

        self._say(f"Starting Trimtab with {', '.join(each.name for each in setup.roots)}")
        if any(each.controller.dev_application for each in setup.roots):
            self._roles.start_stand_ins(self._stand_ins_port)
        for role in ("watch", "webhook", "beat", "flower"):
            self._roles.start(role, env={"KUBECONFIG": str(kubeconfigs[role])})
        self._start_workers(accounts.pools_of(setup, self._options.load))
        self._roles.await_ready()
        self._plane.await_ready()
        await_ready(
            "the fleet",
            lambda: maintenance.fleet_state().serves(setup.controllers),
            self._processes,
        )

    def _start_workers(self, pools: accounts.Pools) -> None:
        """A pool after the first has one worker, which goes by the name of its Deployment."""
        self._pool_processes: list[Process] = []
        config, state = self._setup.config, self._directory / STATE
        for number, (pool, chosen) in enumerate(pools.items()):
            kubeconfig = accounts.kubeconfig_for(self._plane, config, pool, state)
            env = chosen | {"KUBECONFIG": str(kubeconfig)}
            for name in [pool] if number else ["worker"] * self._workers:
                self._pool_processes.append(self._roles.start("worker", env=env, name=name))

    @property
    def _processes(self) -> list[Process]:
        return [self._redis.process, *self._plane.processes, *self._roles.processes]

    def _supervise(self, demo: Demo | None) -> None:
        reloader = Reloader(
            self._sources,
            self._roles.env,
            self._say,
            webhooks=True,
            allow_data_loss=self._allow_data_loss,
        )
        while True:
            if reloader.has_good_news():
                self._reload(reloader)
            for process in self._processes:
                if reloader.is_broken and process in self._roles.processes:
                    continue  # It could not start.
                rested = time.monotonic() - process.started_at > RESTART_PAUSE_SECONDS
                if process.exit_status is not None and rested:
                    self._say(
                        f"{process.role} exited with status {process.exit_status}; restarting it"
                    )
                    process.start()
                    self._write_summary()
            for news in self._refusals.news(self._roles.processes):
                self._say(news)
            if demo:
                demo.advance()
            time.sleep(POLL_SECONDS)

    def _reload(self, reloader: Reloader) -> None:
        stale = [each for each in self._roles.processes if each.role != "flower"]
        stop_all(stale, STOP_SECONDS)
        self._refusals.start_over(stale)
        for process in stale:
            if process in self._pool_processes:  # New permissions may call for other pools.
                self._roles.processes.remove(process)
            else:
                process.start()
        self._start_workers(reloader.pools)
        self._write_summary()
        outcome = reloader.outcome
        try:
            self._roles.await_ready()
        except ConfigError as error:
            outcome = str(error)
        # Only now, as listing objects may need the webhook server to convert them.
        reloader.requeue_all(self._plane.api, WorkQueue(self._store))
        self._say(outcome)

    def _write_summary(self) -> None:
        summary = {
            "kubeconfig": str(self._plane.kubeconfig),
            "kubectl": str(self._plane.kubectl),
            "redis_url": self._redis.url,
            "flower_url": self._roles.flower_url,
            "metrics_url": self._metrics_url,
            "files": str(self._files),
            "processes": [{"role": each.role, "pid": each.pid} for each in self._processes],
        }
        draft = self._directory / STATE / SUMMARY
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(summary, indent=2) + "\n")
        draft.replace(self._directory / SUMMARY)

    def _welcome(self, seconds: float, logs: Path, pods: ProcessPods | None) -> str:
        listed = ",".join([*_defined_kinds(self._setup), "jobs", "pods"])
        fate = "Pods are simulated."
        if pods:
            globs = " or ".join(map(shlex.quote, pods.images))
            fate = f"Pods whose images match {globs} run as local processes. Others are simulated."
        if served := [e.name for e in self._setup.roots if e.controller.dev_application]:
            fate += (
                f"\nDevelopment stand-ins play the services that {', '.join(served)} would call."
            )
        if self._options.load:
            fate += "\nYour code is reloaded when you save it."
        return (
            f"Ready in {seconds:.0f} s. In another terminal:\n\n"
            f"    export KUBECONFIG={shlex.quote(str(self._plane.kubeconfig))}\n"
            f"    {shlex.quote(str(self._plane.kubectl))} get {listed}\n"
            f"    export TRIMTAB_REDIS_URL={self._redis.url}\n"
            f"    {shlex.quote(_own_command())} status\n\n"
            f"Flower   {self._roles.flower_url}\n"
            f"Metrics  {self._metrics_url}\n"
            f"Logs     {logs}\n\n"
            f"{fate}\nPress Ctrl-C to stop, and to discard the cluster.\n"
        )


def _defined_kinds(setup: Setup) -> list[str]:
    """As kubectl takes them. A plural that two kinds share needs its group."""
    defined = {
        model.kind.resource: model.kind.plural
        for spec in setup.controllers.values()
        for model in spec.controller.defines
    }
    served = (builtin_definition(name).get("served") for name in builtin_names())
    plurals = [*defined.values(), *(each["plural"] for each in served if each)]
    return [name if plurals.count(plural) > 1 else plural for name, plural in defined.items()]


def _own_command() -> str:
    """`make dev` runs it from an environment that is not on PATH."""
    beside_python = Path(sys.executable).with_name("trimtab")
    is_on_path = shutil.which("trimtab") == str(beside_python)
    return "trimtab" if is_on_path or not beside_python.exists() else str(beside_python)
