"""Each fault is a context manager: it begins on entry, and is over on exit.

The sleeps here are how long a fault lasts, not waits for something to happen.
"""

import signal
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial

import redis

from tests.chaos import refusals
from tests.support.cache import cached
from trimtab.store.claim_reads import FRESH_SECONDS
from trimtab.testing import eventually

LONGEST_API_FAULT = 10
DELAY_SECONDS = 0.02


def victim_among(run, role):
    """The leader, among watchers. Any, among the rest."""
    running = eventually(lambda: run.fleet.processes(role))
    first = next(iter(run.fleet.setup.controllers))
    leader = eventually(lambda: run.fleet.maintenance.fleet_state().controllers[first].leader)
    leading = [process for process in running if leader.endswith(f"-{process.pid}")]
    return run.random.choice(leading or running)


@contextmanager
def kill(role, run):
    victim_among(run, role).kill()
    yield


@contextmanager
def pause(role, run):
    victims = run.fleet.processes(role)[:-1] if role == "worker" else [victim_among(run, role)]
    for victim in victims:
        victim.signal(signal.SIGSTOP)
    yield
    time.sleep(run.fleet.setup.config.lease + 1)
    for victim in victims:
        victim.signal(signal.SIGCONT)


@contextmanager
def redis_killed(run, *, snapshot):
    server = run.fleet.redis
    saved = run.directory / "dump.rdb"
    if snapshot and not saved.exists():
        run.fleet.store.redis.save()
        time.sleep(0.3)
    if not snapshot:
        saved.unlink(missing_ok=True)
    server.process.kill()
    yield
    server.process.start()
    server.await_ready()


@contextmanager
def redis_flushed(run):
    run.fleet.store.redis.flushall()
    yield


@contextmanager
def redis_full(run):
    run.fleet.store.redis.config_set("maxmemory", 1)
    yield
    time.sleep(run.random.uniform(0.3, 3))
    run.fleet.store.redis.config_set("maxmemory", 0)


def fail_over(run):
    run.fleet.redis.fail_over()
    # Or the harness would aim its next fault at a demoted server.
    run.fleet.store.redis.connection_pool.disconnect()


@contextmanager
def redis_failover(run):
    run.fleet.redis.await_ready()
    failing_over = threading.Thread(target=fail_over, args=(run,))
    failing_over.start()
    yield
    failing_over.join()


@contextmanager
def delayed(run, *, redis_too):
    """The fleet must converge while the delay lasts."""
    relays = [run.proxy, run.fleet.redis] if redis_too else [run.proxy]
    for relay in relays:
        relay.delay = DELAY_SECONDS
    yield
    run.await_convergence()
    for relay in relays:
        relay.delay = 0


@contextmanager
def api_restarted(run):
    (server,) = [process for process in run.plane.processes if process.role == "apiserver"]
    server.kill()
    server.start()
    yield
    run.plane.await_api()


@contextmanager
def api_answers(run, fault, share, applies=lambda request: True):
    # It also ends by itself, or a change whose admission hook needs the API would wait for ever.
    ends_at = time.monotonic() + LONGEST_API_FAULT
    run.proxy.fault = lambda request: (
        fault
        if time.monotonic() < ends_at and applies(request) and run.dice.random() < share
        else None
    )
    if fault == "expired":
        run.proxy.cut_watches()
    if fault == "hang":
        run.proxy.silence_watches()
    yield
    time.sleep(1)
    run.proxy.fault = lambda request: None


@contextmanager
def wakeups(run, copies):
    """Competes with the workers for messages, and puts back none, or several."""
    queues = [f"trimtab:broker:reconcile.{name}" for name in run.fleet.setup.controllers]
    over = threading.Event()

    def intercept():
        while not over.is_set():
            with suppress(redis.RedisError):
                if (taken := run.fleet.store.redis.brpop(queues, timeout=0.2)) and copies:
                    run.fleet.store.redis.lpush(taken[0], *[taken[1]] * copies)
                    time.sleep(0.1)

    thieves = [threading.Thread(target=intercept) for _ in range(2 if copies else 6)]
    for thief in thieves:
        thief.start()
    yield
    time.sleep(1)
    over.set()
    for thief in thieves:
        thief.join()


def _cached(run, count):
    objects = cached(run.fleet.store.redis, epoch=run.fleet.maintenance.fleet_state().epoch)
    return run.dice.sample(objects, min(count, len(objects)))


@contextmanager
def cache_corrupted(run):
    for each in _cached(run, 15):
        if body := each.body:
            each.replace_body(body[::-1])
    yield


@contextmanager
def cache_replayed(run):
    """Hides some objects and rewinds others. Until a resync, no pass is blamed for its reads."""
    began = time.monotonic()
    old = {each: each.body for each in _cached(run, 10)}
    yield
    for number, (each, body) in enumerate(old.items()):
        if number % 2 and body:
            each.replace_body(body)
        else:
            each.hide()
    run.resync()
    # A later pass in a claim that began before the resync still reads what that claim brought.
    run.blind_spells.append((began, time.monotonic() + FRESH_SECONDS))


ROLES = {"worker": "worker", "watcher": "watch", "beat": "beat"}
ANYWHERE = {
    **{f"{name} killed": partial(kill, role) for name, role in ROLES.items()},
    **{f"{name} paused": partial(pause, role) for name, role in ROLES.items()},
    "Redis flushed": redis_flushed,
    "Redis out of memory": redis_full,
    "API server restarted": api_restarted,
    "API compacted": partial(api_answers, fault="expired", share=0.5, applies=lambda r: r.is_watch),
    "API slow": partial(api_answers, fault=0.7, share=0.5),
    "API 429": partial(api_answers, fault=429, share=0.5),
    "API 500": partial(api_answers, fault=500, share=0.5),
    "API black-holed": partial(api_answers, fault="hang", share=1),
    "API reply lost": partial(
        api_answers, fault="lose reply", share=0.5, applies=lambda r: r.is_write
    ),
    "API 20 ms away": partial(delayed, redis_too=False),
    "RBAC revoked": refusals.rbac_revoked,
    "our webhook down": refusals.our_webhook_down,
    "a policy webhook down": refusals.policy_webhook_down,
    "wake-ups dropped": partial(wakeups, copies=0),
    "wake-ups duplicated": partial(wakeups, copies=3),
    "cache corrupted": cache_corrupted,
    "cache hidden and replayed": cache_replayed,
}
BY_REDIS = {
    "one server": {
        "Redis killed": partial(redis_killed, snapshot=False),
        "Redis restored": partial(redis_killed, snapshot=True),
    },
    "Sentinel": {"Redis failed over": redis_failover},
    "managed": {
        "Redis demoted": redis_failover,
        "Redis and API 20 ms away": partial(delayed, redis_too=True),
    },
}
"""Those that need Redis to be run in a certain way."""
