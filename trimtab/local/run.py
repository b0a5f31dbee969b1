"""Checks the cluster, starts a Redis and `trimtab standalone`, and stops them again."""

import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from trimtab.config.options import Options
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install.apply import install
from trimtab.kube.client import Api
from trimtab.kube.kubeconfig import CONTEXT_VARIABLE
from trimtab.kube.transport import Transport
from trimtab.local import hooks, preflight
from trimtab.local.fleets import refuse_other_fleets
from trimtab.roles.children import STOP_SIGNALS, spawn
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.programs import find_redis
from trimtab.sandbox.redis_server import RedisServer

POLL_SECONDS = 0.2


def run(
    options: Options,
    say: Callable[[str], None],
    *,
    flower: bool,
    install_crds: bool,
    allow_data_loss: Sequence[str],
) -> int:
    """Returns the exit status."""
    setup = Setup.load(options)
    if "redis-url" in options.flags or setup.config.redis_ca_file:
        raise ConfigError("run starts its own Redis; for yours, use `trimtab standalone`")
    hooks.refuse_conversions(setup, installs_crds=install_crds)
    api = Api(Transport())
    names = ", ".join(each.name for each in setup.roots)
    say(f"Running {names} against {api.transport.description}.")
    preflight.require_cluster(api)
    serves_hooks = hooks.serves_hooks(setup)
    if not install_crds:
        preflight.require_crds(api, setup)
    preflight.require_rights(api, setup, serves_hooks=serves_hooks)
    for line in refuse_other_fleets(api, setup):
        say(line)
    if serves_hooks:
        hooks.refuse_deployed_hooks(api, setup)
    program = find_redis()
    if install_crds:
        for line in install(api, setup, crds_only=True, allow_data_loss=allow_data_loss):
            say(line)
        preflight.require_crds(api, setup)

    # From here on a signal is only noted, so that none cuts the clean-up short.
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: signals.append(number))
    with ExitStack() as cleanup:
        state = Path(cleanup.enter_context(TemporaryDirectory(prefix="trimtab-")))
        redis = RedisServer(program, state, state)
        cleanup.callback(redis.process.kill)
        redis.await_ready()
        env = {
            **os.environ,
            **options.to_environment(),
            # The worker may be started again after a `kubectl config use-context`.
            CONTEXT_VARIABLE: api.transport.context,
            "TRIMTAB_REDIS_URL": redis.url,
            "TRIMTAB_REDIS_PASSWORD": redis.password,
            **(hooks.listener_variables(setup.config.webhook) if serves_hooks else {}),
        }
        for line in hooks.describe_hooks(setup):
            say(line)
        say(f"For `trimtab status` and `explain`: export TRIMTAB_REDIS_URL={redis.url}")
        if flower:
            env |= _flower_variables(setup.config, say)
        say("Press Ctrl-C to stop.")

        left_out = {"--no-webhook": not serves_hooks, "--no-flower": not flower}
        arguments = [flag for flag, is_out in left_out.items() if is_out]
        roles = spawn([sys.executable, "-P", "-m", "trimtab", "standalone", *arguments], env)
        cleanup.callback(_stop, roles, signals, say)
        if serves_hooks:
            cleanup.enter_context(hooks.registered(api, setup))
        while not (signals or _has_ended(roles)):
            if redis.process.exit_status is not None:
                say(f"Redis exited with status {redis.process.exit_status}; restarting it")
                redis.process.start()
                redis.await_ready()
        return 0 if signals else 2


def _flower_variables(config: Config, say: Callable[[str], None]) -> dict[str, str]:
    variables, flower = {}, config.flower
    address = flower.address if "address" in flower.model_fields_set else ""
    if not address:
        address = variables["TRIMTAB_FLOWER__ADDRESS"] = f"127.0.0.1:{free_port()}"
    login = ""
    if not flower.password:
        password = variables["TRIMTAB_FLOWER__PASSWORD"] = secrets.token_hex(12)
        login = f"trimtab:{password}@"
    say(f"Flower is at http://{login}{address}/")
    return variables


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(POLL_SECONDS)
    return process.returncode is not None


def _stop(roles: subprocess.Popen[bytes], signals: list[int], say: Callable[[str], None]) -> None:
    roles.terminate()
    if roles.poll() is None:
        with suppress(OSError):  # After SIGHUP there is no terminal.
            say("Stopping once the running reconciles have ended. Ctrl-C again stops at once.")
    while not _has_ended(roles):
        if signal.SIGINT in signals[1:]:
            roles.kill()
