"""Flower, with defaults that are safe to run beside a production cluster."""

import asyncio
import os
import secrets
import sys
import threading
from contextlib import suppress

from celery import Celery
from platformdirs import user_state_path

from tasks.broker import check_broker
from trimtab.config.schema import Config, host_and_port
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, StoreUnavailable
from trimtab.logs import log
from trimtab.roles.health import LivenessCheck
from trimtab.roles.heartbeat import start_heartbeat
from trimtab.roles.logging import start_logging
from trimtab.roles.probes import serve_probes

USER = "trimtab"
LIVENESS_SECONDS = 1
TASKS_IN_THREAD = 500
"""Flower takes about 7 kB for each, and a single pod is meant to be small."""


def prepare(setup: Setup) -> None:
    """Call it before Flower's own command starts."""
    from tornado.ioloop import IOLoop

    # It starts during an outage too, and is ready once Redis is back.
    with suppress(StoreUnavailable):
        check_broker(setup.config)
    start_logging(setup, "flower")
    _configure(setup.config)
    ready = threading.Event()
    serve_probes(setup.config.health, ready.is_set)
    IOLoop.current().add_callback(ready.set)
    start_heartbeat(setup, "flower")


def serve_in_thread(app: Celery, ready: threading.Event) -> None:
    """Does not return. Flower's own command handles signals, which only a main thread can."""
    from flower import command
    from flower.app import Flower

    setup = app.conf.trimtab_setup
    asyncio.set_event_loop(asyncio.new_event_loop())
    os.environ.setdefault("FLOWER_MAX_TASKS", str(TASKS_IN_THREAD))
    _configure(setup.config)
    command.apply_env_options()
    command.extract_settings()
    command.setup_logging()
    server = Flower(capp=app, options=command.options, **command.settings)
    try:
        server.start_http_server()
    except OSError as error:
        raise ConfigError(
            f"Flower cannot listen on {setup.config.flower.address}: {error.strerror}"
        ) from None
    start_heartbeat(setup, "flower", as_thread=True)
    ready.set()
    server.start()


def _configure(config: Config) -> None:
    """Flower's own flags and variables override what this sets."""
    from tornado.ioloop import PeriodicCallback

    for name, value in _defaults(config).items():
        os.environ.setdefault(f"FLOWER_{name}", value)
    PeriodicCallback(
        LivenessCheck("the event loop", LIVENESS_SECONDS).beat, LIVENESS_SECONDS * 1000
    ).start()


def _defaults(config: Config) -> dict[str, str]:
    """Left alone, it listens everywhere, lets anyone stop workers, and keeps 100,000 tasks."""
    host, port = host_and_port(config.flower.address or "127.0.0.1:5555")
    defaults = {
        "ADDRESS": host,
        "PORT": str(port),
        "READ_ONLY": "true",
        "MAX_TASKS": "5000",
        "MAX_WORKERS": "500",
        "PURGE_OFFLINE_WORKERS": "300",
        "TASKS_COLUMNS": "name,state,result,runtime,received,worker,uuid",
    }
    has_own_login = os.environ.keys() & {"FLOWER_BASIC_AUTH", "FLOWER_AUTH"} or any(
        word.replace("_", "-").startswith(("--basic-auth", "--auth")) for word in sys.argv
    )
    return defaults if has_own_login else defaults | {"BASIC_AUTH": f"{USER}:{_password(config)}"}


def _password(config: Config) -> str:
    password = config.flower.password.get_secret_value() if config.flower.password else _generated()
    if "," in password:
        raise ConfigError("flower.password: Flower cannot take a password with a comma")
    return password


def _generated() -> str:
    saved = user_state_path("trimtab") / "flower-password"
    try:
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.touch(mode=0o600)
        if not saved.read_text().strip():
            saved.write_text(secrets.token_hex(12))
        password = saved.read_text().strip()
    except OSError as error:
        raise ConfigError(f"flower.password: set it, since {saved}: {error.strerror}") from None
    log.warning(f"log in as {USER}, with the password in {saved}")
    return password
