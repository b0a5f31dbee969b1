"""Mistakes in a limit, a backoff or their settings, and the pure rules behind both."""

import random
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tests.support.callers import Order
from tests.support.passes import context_on, live_backend, spec_of
from tests.support.vendor import most_beyond_rate
from trimtab import Backoff, ConfigError, ConfigMap, Controller, Limit, Secret, Settings
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.engine.limits import LocalLimits
from trimtab.kube.client import Api
from trimtab.sdk.limits import hold_off_seconds
from trimtab.spec.spec_changes import spec_version

VENDOR = Limit("vendor", qps=10, burst=2)


def controller(name="shop", reconcile=lambda obj, ctx: None, **declared):
    made = Controller(name, Order, **declared)
    made.reconcile(reconcile)
    return made


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: Limit("Vendor API", qps=1), "lower-case letters"),
        (lambda: Limit("vendor"), "give it `qps`, `concurrency` or both"),
        (lambda: Limit("vendor", qps=0), "qps: Input should be greater"),
        (lambda: Limit("vendor", qps=float("nan")), "qps: "),
        (lambda: Limit("vendor", qps="10"), "qps: Input should be a valid number"),
        (lambda: Limit("vendor", concurrency=1.5), "concurrency: "),
        (lambda: Limit("vendor", concurrency=True), "concurrency: "),
        (lambda: Limit("vendor", concurrency=1, burst=5), "needs `qps`"),
        (lambda: controller(limits=VENDOR), r"as in limits=\[Limit"),
        (lambda: controller(limits=["vendor"]), r"as in limits=\[Limit"),
        (lambda: spec_of(controller(limits=[VENDOR, Limit("vendor", qps=1)])), "two limits"),
        (lambda: Backoff(first=10, longest=1), "`first` no more than `longest`"),
        (lambda: Backoff(first="1s", longest=9), "takes seconds"),
        (lambda: Backoff(first=1, longest=9, factor=0.5), "`factor` from 1"),
        (lambda: controller(backoff=5), "takes a Backoff"),
    ],
)
def test_a_mistake_is_told_with_its_remedy(mistake, remedy):
    with pytest.raises(ConfigError, match=remedy):
        mistake()


class Client:
    async def call(self, ctx):
        async with ctx.limit(VENDOR):
            pass


async def through_a_class(obj, ctx):
    await ctx.client(Client).call(ctx)


def helper(ctx):
    return [ctx.limit(VENDOR) for _ in "a"]


@pytest.mark.parametrize("reconcile", [through_a_class, lambda obj, ctx: helper(ctx)])
def test_a_limit_that_is_used_but_not_declared_fails_as_it_loads(reconcile):
    with pytest.raises(ConfigError, match=r"shop: it uses the limit vendor .*limits=\[\.\.\.\]"):
        spec_of(controller(reconcile=reconcile))
    assert spec_of(controller(reconcile=reconcile, limits=[VENDOR])).limits == {"vendor": VENDOR}


@pytest.mark.parametrize(
    ("limit", "remedy"), [("vendor", "takes a Limit"), (VENDOR, "without declaring it")]
)
def test_a_limit_that_only_a_pass_can_tell_is_refused_there(limit, remedy):
    ctx = context_on(live_backend(controller(), Api(None)))
    with pytest.raises(ConfigError, match=remedy):
        ctx.limit(limit)


def test_settings_change_what_they_name_and_are_refused_for_an_unknown_limit():
    shop = controller(limits=[VENDOR])
    spec = spec_of(shop, Settings(limits={"vendor": {"qps": 1, "concurrency": "4"}}))
    assert spec.limits["vendor"] == Limit("vendor", qps=1, burst=2, concurrency=4)
    with pytest.raises(ConfigError, match=r"shop\.limits\.vendr: .* did you mean vendor"):
        spec_of(shop, Settings(limits={"vendr": {"qps": 1}}))


def test_controllers_that_share_a_limit_must_agree_on_it():
    one = spec_of(controller("one", limits=[VENDOR]), Settings(limits={"vendor": {"qps": 1}}))
    two = spec_of(controller("two", limits=[VENDOR]))
    with pytest.raises(ConfigError, match="controllers one and two share the limit vendor"):
        Setup(Config.model_construct(), {"one": one, "two": two})


def test_settings_may_have_a_key_limits_of_their_own():
    class Own(Settings):
        limits: dict[str, str]

    assert spec_of(controller(settings=Own), Own(limits={"cpu": "1"})).limits == {}


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (2.5, 2.5),
        (" 30 ", 30),
        ("Fri, 01 Jan 2027 00:01:00 GMT", 60),
        ("Fri Jan  1 00:01:00 2027", 60),
        ("Thu, 31 Dec 2026 00:00:00 GMT", 0),
        ("-5", 0),
        ("9" * 400, 3600),
        *((each, 1) for each in (None, "", "soon", "nan")),
    ],
)
def test_a_retry_after_is_read_as_it_comes(header, seconds):
    assert hold_off_seconds(header, datetime(2027, 1, 1, tzinfo=UTC)) == seconds


def test_a_backoff_grows_to_its_longest():
    backoff = Backoff(first=2, longest=30, factor=3)
    assert [backoff.after(each) for each in (1, 2, 3, 4, 10**6)] == [2, 6, 18, 30, 30]


@pytest.mark.parametrize("seed", range(5))
def test_a_process_without_a_fleet_keeps_to_the_rate_and_uses_it(seed):
    dice, now, calls = random.Random(seed), 1.0, []
    limits = LocalLimits(waits=True, clock=lambda: now)
    while now < 21:
        now += dice.expovariate(100)
        if limits.place(VENDOR, "").ask(0, False) == "granted":
            calls.append(SimpleNamespace(start=now))
    assert most_beyond_rate(calls, 10) <= 2.001
    assert len(calls) > 190


@pytest.mark.parametrize(
    ("kind", "counts", "ignored"),
    [
        (Order, {"metadata": {"generation": 2}}, {"status": {"a": 1}}),
        (ConfigMap, {"data": {"a": "b"}}, {"metadata": {"resourceVersion": "2"}}),
        (Secret, {"metadata": {"resourceVersion": "2"}}, {}),
    ],
)
def test_the_spec_is_all_but_the_metadata_and_the_status(kind, counts, ignored):
    body = {"metadata": {"resourceVersion": "1"} | ({"generation": 1} if kind is Order else {})}
    assert spec_version(kind, body | counts) != spec_version(kind, body)
    assert spec_version(kind, body | ignored) == spec_version(kind, body)
