"""Runs a key that was caught in repeated crashes in a process of its own.

If that process dies the key is the culprit, and it has taken nobody else with it.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time

import structlog

from trimtab.aio.jobs import GRACE_SECONDS
from trimtab.config.setup import Setup
from trimtab.engine.attempts import Attempts
from trimtab.engine.outcome import Outcome
from trimtab.engine.reconcile import run
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.transport import Transport
from trimtab.roles.logging import start_logging
from trimtab.roles.startup import trace_as
from trimtab.store import limits
from trimtab.store.backend import RedisBackend
from trimtab.store.claims import UNKNOWN, Claim
from trimtab.store.client import Store
from trimtab.store.identity import Identity
from trimtab.tracing import span

STARTUP_SECONDS = 60


def run_alone(identity: Identity, claim: Claim, timeout: float) -> Outcome:
    """The caller renews the claim."""
    with tempfile.TemporaryFile() as answer:
        order = {
            "owner": identity.owner,
            "seal_key": identity.seal_key.hex(),
            "unconfirmed_write": claim.unconfirmed_write,
            "paused": claim.paused,
            "attempts": claim.attempts,
            "id": claim.start.id,
            "traceparent": claim.start.traceparent,
            "answer_fd": answer.fileno(),
            **claim.identity,
        }
        try:
            status = subprocess.run(
                [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
                input=json.dumps(order).encode(),
                pass_fds=[answer.fileno()],
                start_new_session=True,
                timeout=timeout + STARTUP_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            status = -signal.SIGALRM
        answer.seek(0)
        if reply := answer.read():
            outcome, claim.unconfirmed_write = json.loads(reply)
            ended = Outcome(*outcome)
            return ended._replace(attempts=ended.attempts and Attempts(*ended.attempts))

    claim.unconfirmed_write = UNKNOWN
    if status == -signal.SIGALRM:
        return Outcome.overdue(timeout)
    how = f"signal {-status}" if status < 0 else f"exit status {status}"
    return Outcome.crash(f"the reconcile ended its process with {how}")


def main() -> None:
    order = json.load(sys.stdin)
    setup = Setup.from_environment(uses_api=True)
    start_logging(setup, None)
    trace_as("worker", setup.config)
    spec = setup.controllers[order["controller"]]
    store = Store(setup.config, Identity(order["owner"], bytes.fromhex(order["seal_key"])))
    claim = Claim(
        spec.name,
        Key.parse(order["key"]),
        order["token"],
        unconfirmed_write=order["unconfirmed_write"],
    )
    claim.paused, claim.attempts = order["paused"], Attempts(*order["attempts"])
    api = Api(Transport())

    # The kernel enforces this one, even on a reconcile that never gives up the interpreter.
    signal.setitimer(signal.ITIMER_REAL, spec.settings.timeout + GRACE_SECONDS)
    deadline = time.monotonic() + spec.settings.timeout
    backend = RedisBackend(spec, api, store, claim, deadline)
    structlog.contextvars.bind_contextvars(reconcile_id=order["id"])
    with span("isolated", "INTERNAL", {}, parent=order["traceparent"]):
        outcome = run(backend, claim.key)
    backend.flush()
    limits.flush(store)
    os.write(order["answer_fd"], json.dumps([outcome, claim.unconfirmed_write]).encode())
