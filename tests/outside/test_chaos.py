"""One limit, shared by a plain and an async controller, judged from the vendor's own log."""

import os
import signal
import time
from contextlib import contextmanager
from functools import partial
from typing import ClassVar

import pytest

from tests.chaos.faults import redis_failover, redis_flushed
from tests.chaos.plane import audited_control_plane
from tests.chaos.run import Run, judge, schedule
from tests.chaos.seal import replace_seal_key
from tests.chaos.subject import Subject
from tests.support import callers
from tests.support.callers import BOTH, Order
from tests.support.journal import most_at_once
from tests.support.vendor import Vendor, most_beyond_rate
from trimtab import ConfigMap
from trimtab.testing import eventually

ORDERS = 16
ACCOUNTS = ("quick", "slow")
"""Quick calls are bound by the rate, and slow ones by the places."""
SECONDS = {"quick": 0, "slow": 0.25}
RETRY_AFTER = 3
LATE_SECONDS = 0.25
"""What a busy machine may put between a decision and the vendor's note of it."""


@contextmanager
def vendor_refuses(run):
    run.subject.vendor.retry_after.update(dict.fromkeys(ACCOUNTS, RETRY_AFTER))
    yield


@contextmanager
def vendor_refuses_and_redis_is_flushed(run):
    with vendor_refuses(run):
        yield
    eventually(lambda: not run.subject.vendor.retry_after)
    run.fleet.store.redis.flushall()


@contextmanager
def during_long_calls(fault, run):
    """They go on until the fleet has had time to start others."""
    vendor = run.subject.vendor
    vendor.open_gates.discard("")
    yield
    eventually(vendor.under_way)
    with fault(run):
        pass
    time.sleep(run.fleet.setup.config.lease + 2)
    vendor.open_gates.add("")


@contextmanager
def redis_paused(run):
    """For longer than a lease, so that every place runs out."""
    primary = run.fleet.redis.process  # A Sentinel names another meanwhile.
    primary.signal(signal.SIGSTOP)
    yield
    time.sleep(run.fleet.setup.config.lease + 1)
    primary.signal(signal.SIGCONT)
    run.fleet.store.redis.connection_pool.disconnect()


@contextmanager
def seal_key_replaced(run):
    replace_seal_key(run, ["watch"])
    yield
    run.fleet.store.follow_seal_key()


class Orders(Subject):
    controllers = ("plain", "awaiting")
    load = (callers.__file__,)
    kinds = (Order, ConfigMap)
    faults: ClassVar = {
        "vendor refuses": vendor_refuses,
        "vendor refuses, Redis flushed": vendor_refuses_and_redis_is_flushed,
        "Redis flushed in long calls": partial(during_long_calls, redis_flushed),
        "Redis paused in long calls": partial(during_long_calls, redis_paused),
        "seal key replaced in long calls": partial(during_long_calls, seal_key_replaced),
    }
    failovers: ClassVar = {
        "Redis failed over in long calls": partial(during_long_calls, redis_failover)
    }
    limit = "both"

    def __init__(self, run):
        super().__init__(run)
        self.vendor, self.versions = Vendor(), {}
        run.callback(self.vendor.close)

    def settings(self):
        section = {"url": self.vendor.url, "folder": str(self.run.directory), "timeout": 20}
        return dict.fromkeys(self.controllers, section)

    def step(self):
        for number in self.random.sample(range(ORDERS), ORDERS * 3 // 4):
            name, account = f"order{number}", ACCOUNTS[number % 2]
            self.versions[name] = self.versions.get(name, 0) + 1
            spec = {"version": self.versions[name]}
            if spec["version"] > 1:
                self.insist(self.cluster.patch, Order, name, {"spec": spec})
                continue
            spec |= {"limit": self.limit, "account": account, "seconds": SECONDS[account]}
            spec["calls"] = 3 if account == "quick" else 1
            metadata = {"name": name, "labels": {"team": self.controllers[number // 2 % 2]}}
            self.insist(self.cluster.create, Order(metadata=metadata, spec=spec))

    def has_converged(self):
        return self.end_state()["versions"] == self.versions

    def end_state(self):
        orders = self.cluster.list(Order)
        return {
            "versions": {e["metadata"]["name"]: e.get("status", {}).get("version") for e in orders},
            "children": {
                e["metadata"]["name"]: e["data"]
                for e in self.cluster.list(ConfigMap)
                if e["metadata"]["name"] in self.versions
            },
        }

    def violations(self):
        for account in ACCOUNTS:
            calls = [each for each in self.vendor.log if each.account == account]
            if (most := most_at_once(calls)) > BOTH.concurrency:
                yield f"concurrency passed: {most} calls at once for {account}"
            if (most := most_beyond_rate(calls, BOTH.qps)) > BOTH.burst + BOTH.qps * LATE_SECONDS:
                yield f"rate passed: a burst of {most:.1f} calls for {account}"
            for refusal in (each for each in calls if each.retry_after):
                held = refusal.end + LATE_SECONDS, refusal.start + refusal.retry_after
                if early := [each for each in calls if held[0] < each.start < held[1]]:
                    yield f"hold-off passed: {len(early)} calls for {account}"

    def facts(self):
        by_account = [[e for e in self.vendor.log if e.account == each] for each in ACCOUNTS]
        return {
            "calls": len(self.vendor.log),
            "most at once": max(map(most_at_once, by_account)),
            "largest burst": round(max(most_beyond_rate(each, BOTH.qps) for each in by_account), 1),
            "hold-offs": sum(bool(each.retry_after) for each in self.vendor.log),
        }


class Unlimited(Orders):
    limit = ""


pytestmark = [pytest.mark.slow, pytest.mark.chaos, pytest.mark.timeout(1800)]


@pytest.mark.parametrize("redis", ["one server", "Sentinel"])
def test_a_limit_holds_through_every_fault(tmp_path, redis):
    count = int(os.environ.get("CHAOS_FAULTS", 30))
    names = schedule(Orders, 1, count, redis=redis)
    with audited_control_plane(tmp_path, Orders) as (plane, audit):
        violations, facts = judge(Orders, plane, audit, tmp_path, 1, names, redis=redis)
    assert violations == []
    assert facts["most at once"] == BOTH.concurrency
    print(f"Orders ({redis}): {len(names)} faults, no violation; {facts}")


def test_the_checker_fails_a_controller_without_the_limit(tmp_path):
    with (
        audited_control_plane(tmp_path, Unlimited) as (plane, audit),
        Run(Unlimited, plane, audit, tmp_path / "run", 1) as run,
    ):
        run.start(["watch", "worker", "worker"])
        found = set()

        def is_caught():
            run.subject.step()
            found.update(each.partition(" ")[0] for each in run.subject.violations())
            return found >= {"concurrency", "rate"}

        eventually(is_caught)
