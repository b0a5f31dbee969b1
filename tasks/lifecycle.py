"""Ties Trimtab's start and end to Celery's."""

import os
import resource
import threading
import warnings
from contextlib import suppress
from typing import Any

from celery import signals
from celery.concurrency import get_implementation

from tasks import runtime
from tasks.broker import check_broker
from tasks.liveness import ConsumerCheck
from trimtab.config.setup import Setup
from trimtab.engine.remote import transport_to
from trimtab.kube.client import Api
from trimtab.kube.kubeconfig import CONTEXT_VARIABLE
from trimtab.kube.models import Resource
from trimtab.kube.startup import patiently
from trimtab.kube.transport import Transport
from trimtab.logs import log
from trimtab.roles.heartbeat import start_heartbeat
from trimtab.roles.logging import start_logging
from trimtab.roles.probes import serve_probes
from trimtab.roles.startup import join_fleet, one_line_exit, settle_heap, trace_as
from trimtab.spec.remote import remotes_in
from trimtab.store.connection import check_access, connect
from trimtab.store.identity import Identity


class Lifecycle:
    _identity: Identity

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._config = setup.config
        self._ready = threading.Event()

    def setup_logging(self, **_: Any) -> None:
        start_logging(self._setup, None)

    def worker_init(self, sender: Any, **_: Any) -> None:
        with one_line_exit():
            start_logging(self._setup, "worker")
            trace_as("worker", self._config)
            _allow_many_sockets()
            serve_probes(self._config.health, self._ready.is_set)
            api = Api(Transport())
            _check_remotes(self._setup)
            # Children start later, perhaps after a `kubectl config use-context`.
            os.environ[CONTEXT_VARIABLE] = api.transport.context
            self._identity = join_fleet(self._config, api)
            patiently(lambda: check_broker(self._config))
        # Threads and connections do not survive a fork, so each child of that pool starts its own.
        if get_implementation(sender.pool_cls) is not get_implementation("prefork"):
            runtime.start(self._setup, self._identity, api)

    def worker_process_init(self, **_: Any) -> None:
        runtime.start(self._setup, self._identity, Api(Transport()))

    def worker_ready(self, sender: Any, **_: Any) -> None:
        start_heartbeat(
            self._setup, "worker", ConsumerCheck(self._setup, sender.controller.concurrency).check
        )
        # Only now, since Celery puts its own filters first as it starts.
        warnings.filterwarnings("ignore", r"\s*In Celery 5.1 we introduced an optional breaking")
        _build_models(self._setup)
        settle_heap()
        self._ready.set()
        log.info("worker started", controllers=list(self._setup.controllers))

    def worker_shutting_down(self, **_: Any) -> None:
        self._ready.clear()
        runtime.drain()

    def worker_shutdown(self, **_: Any) -> None:
        runtime.stop()

    def beat_init(self, **_: Any) -> None:
        with one_line_exit():
            start_logging(self._setup, "beat")
            serve_probes(self._config.health, self._ready.is_set)
            patiently(lambda: check_access(connect(self._config), self._config))
        start_heartbeat(self._setup, "beat")
        self._ready.set()
        log.info("beat started", controllers=list(self._setup.controllers))


def _check_remotes(setup: Setup) -> None:
    """Only their kubeconfigs: a cluster that is down must not keep a worker from its other work."""
    for spec in setup.roots:
        for remote in remotes_in(spec.settings).values():
            transport_to(remote, spec)


def _allow_many_sockets() -> None:
    """Each awaiting pass may hold one, and the soft limit is often 1,024. Go does the same."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _build_models(setup: Setup) -> None:
    """pydantic would do it during the first reconciles, in each of their threads."""
    for spec in setup.controllers.values():
        if issubclass(primary := spec.controller.primary, Resource):
            primary.model_rebuild(raise_errors=False)


def install(setup: Setup) -> None:
    lifecycle = Lifecycle(setup)
    signals.setup_logging.connect(lifecycle.setup_logging, weak=False)
    signals.worker_init.connect(lifecycle.worker_init, weak=False)
    signals.worker_process_init.connect(lifecycle.worker_process_init, weak=False)
    signals.worker_ready.connect(lifecycle.worker_ready, weak=False)
    signals.worker_shutting_down.connect(lifecycle.worker_shutting_down, weak=False)
    signals.worker_shutdown.connect(lifecycle.worker_shutdown, weak=False)
    signals.worker_process_shutdown.connect(lifecycle.worker_shutdown, weak=False)
    signals.beat_init.connect(lifecycle.beat_init, weak=False)
