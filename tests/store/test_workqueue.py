import pytest
from click.testing import CliRunner

from tests.store.world import IDENTITY, World, child, new_spec, parent
from trimtab import Key
from trimtab.cli.cluster import reset
from trimtab.engine.outcome import Outcome
from trimtab.errors import ClaimLost, ConfigError, LeaderLockLost
from trimtab.store import client
from trimtab.store.cache_writer import CacheWriter
from trimtab.store.client import Store
from trimtab.store.identity import Identity
from trimtab.store.workqueue import WorkQueue


def running(world, version=2):
    world.deliver(parent(version))
    return world.claim()


def test_a_running_key_that_changes_runs_once_more_afterwards(world):
    claim = running(world)
    for version in (3, 4, 5):
        world.deliver(parent(version))
    assert world.claim() is None
    world.finish(claim)
    assert world.drain() == ["a"]


@pytest.mark.parametrize(
    "outcome",
    [{"result": "terminal"}, {"result": "error"}, {"result": "requeue_after", "delay": 3600}],
)
def test_a_change_in_mid_run_overrides_how_the_run_ends(world, outcome):
    claim = running(world)
    world.deliver(parent(3))
    world.finish(claim, **outcome)
    assert world.drain() == ["a"]


@pytest.mark.parametrize("result", ["terminal", "error"])
@pytest.mark.parametrize("order", ["write, event, end", "event, write, end", "write, end, event"])
def test_neither_our_own_write_nor_a_resync_overrides_a_hold(world, result, order):
    claim = running(world)
    steps = {
        "write": lambda: world.write(child(3), claim=claim),
        "event": lambda: world.deliver(child(3)),
        "end": lambda: world.finish(claim, result, wrote=True),
    }
    for step in order.split(", "):
        steps[step]()
    world.maintenance.resync("main")
    world.relist([parent(2), child(3)], 3)
    assert world.drain() == []

    world.deliver(child(4))
    assert world.drain() == ["a"]


def test_a_pass_that_wrote_is_followed_by_exactly_one_more(world):
    claim = running(world)
    world.write(child(3), claim=claim)
    world.finish(claim, wrote=True)
    assert world.drain() == ["a"]
    world.deliver(child(3))
    assert world.drain() == []


def test_a_change_between_our_read_and_our_write_is_not_taken_for_an_echo(world):
    claim = running(world)
    world.write(parent(4), parent(2), claim=claim)
    world.finish(claim, "terminal", wrote=True)
    world.deliver(parent(3))
    assert world.drain() == ["a"]


def test_a_reconcile_that_always_writes_is_slowed_down(world):
    claim, passes = running(world), 0
    while claim:
        world.finish(claim, wrote=True)
        claim, passes = world.claim(), passes + 1
    assert passes == 11
    assert world.maintenance.fleet_state().delayed == 1


def test_reset_says_whose_redis_it_would_erase_and_waits_for_a_yes(world, redis_server):
    answer = CliRunner().invoke(reset, input="n\n", env={"TRIMTAB_REDIS_URL": redis_server.url})
    assert f"Redis at 127.0.0.1:{redis_server.port} belongs to this cluster." in answer.output
    assert (answer.exit_code, world.redis.exists("trimtab:meta")) == (1, 1)


def test_backoff_doubles_up_to_the_cap_and_success_resets_it(redis_server):
    world = World(redis_server, max_backoff=100)
    world.sync()
    world.deliver(parent(2))
    delays = []
    for _ in range(18):
        world.finish(world.claim(), "error")
        delays.append(world.delay_of("a"))
        world.backdate("delayed")
    assert 32 - 1 < delays[13] <= 0.005 * 2**13
    assert all(80 - 1 < delay <= 100 for delay in delays[15:])

    world.finish(world.claim())
    world.finish(running(world, 3), "error")
    assert world.delay_of("a") <= 0.006


def test_an_expired_claim_is_recovered_and_its_holder_is_ignored(world):
    stale = running(world)
    assert world.backdate("claims").expired == ["main ns/a"]
    successor = world.claim()
    assert (successor.unconfirmed_write, successor.isolate) == ("?", False)

    world.queue.renew([stale])
    world.finish(stale, "terminal")
    stale.valid_until = successor.valid_until = 0
    with pytest.raises(ClaimLost):
        world.queue.check_claim(stale)
    world.queue.check_claim(successor)


def test_repeated_crashes_lead_to_isolation_and_then_a_backoff_that_nothing_shortens(world):
    world.deliver(parent(2))
    isolated = []
    for _ in range(3):
        isolated.append(world.claim().isolate)
        world.backdate("claims")
    assert isolated == [False, False, True]
    world.deliver(parent(3))
    assert world.claim() is None
    assert world.delay_of("a") > 4

    world.backdate("delayed")
    world.finish(world.claim())
    assert not running(world, 4).isolate


def test_the_last_slot_goes_to_the_least_recently_served_controller_with_a_worker(redis_server):
    world = World(redis_server, concurrency=2)
    for name in ("main", "other", "workerless"):
        world.sync(new_spec(name))
    world.redis.hdel(world.key("controller", "workerless"), "worker_seen")
    for version, name in enumerate("abcd", start=2):
        for controller in world.spec:
            world.deliver(parent(version, name), controller=controller)

    first = world.claim("main")
    world.queue.tick([world.spec["other"]])
    assert world.claim("main") is None
    second = world.claim("other")
    world.finish(second)
    world.queue.tick([world.spec["main"]])
    assert world.claim("other") is None
    assert (first.key.name, world.claim("main").key.name) == ("a", "b")


def test_wakeups_are_bounded_by_slots_and_not_by_the_backlog(world):
    world.sync(new_spec(concurrency=3))
    for version in range(2, 100):
        world.deliver(parent(version, f"p{version}"))
    assert world.redis.llen("trimtab:broker:reconcile.main") == 3


def test_an_aged_backlog_gets_every_fourth_turn(world):
    for number in range(3):
        world.queue.enqueue("main", Key("ns", f"low{number}"), low=True)
        world.redis.zadd(world.key("low", "main"), {f"ns/low{number}": number})
    for number in range(9):
        world.queue.enqueue("main", Key("ns", f"fresh{number}"))
    assert [name.startswith("low") for name in world.drain()] == [False, False, False, True] * 3


def test_an_idle_healthy_key_leaves_nothing_behind(world):
    before = set(world.redis.keys("trimtab:epoch:*"))
    claim = running(world)
    world.write(child(3), claim=claim)
    world.finish(claim, "error", wrote=True)
    world.deliver(child(3))
    world.deliver(child(4), removed=True)
    world.deliver(parent(5), removed=True)
    world.drain()
    left = {key.split(b":")[3] for key in set(world.redis.keys("trimtab:epoch:*")) - before}
    assert left <= {b"records"}
    assert world.cached() == []


def test_after_a_rollback_old_claims_are_void_and_nothing_is_claimed_until_they_lapse(
    world, redis_server
):
    world.deliver(parent(2))
    world.redis.save()
    before_rollback = world.claim()
    redis_server.process.kill()
    redis_server.process.start()
    redis_server.await_ready()

    before_rollback.valid_until = 0
    with pytest.raises(ClaimLost):
        world.queue.check_claim(before_rollback)
    with pytest.raises(LeaderLockLost):
        world.deliver(parent(3))
    assert CacheWriter.take(world.store, new_spec(), "too soon").retry_in > 500
    assert world.claim() is None
    world.sync(bodies=[parent(3)], version=3)
    assert world.drain() == ["a"]


def test_a_second_cluster_is_refused(world):
    other = Store(world.config, Identity("another cluster", IDENTITY.seal_key))
    with pytest.raises(ConfigError, match=r"belongs to this cluster.*trimtab reset"):
        other.check()


@pytest.mark.parametrize("step", [1, -1])
def test_another_layout_starts_over_once_our_watchers_have_stopped(world, monkeypatch, step):
    epoch = world.maintenance.fleet_state().epoch
    monkeypatch.setattr(client, "LAYOUT", client.LAYOUT + step)
    other = Store(world.config, IDENTITY)
    other.check()
    with pytest.raises(client.OtherLayout, match="has layout 2"):
        CacheWriter.take(other, new_spec(), "theirs")

    world.redis.hset("trimtab:meta", "watched_until", 1)
    with pytest.raises(client.OtherLayout):
        WorkQueue(other).tick()
    assert world.maintenance.fleet_state().epoch == epoch
    CacheWriter.take(other, new_spec(), "theirs")
    assert other.call("fleet_state")["epoch"] != epoch
    with pytest.raises(client.OtherLayout):
        CacheWriter.take(world.store, new_spec(), "ours")


def test_a_key_is_text_whatever_it_holds(world):
    name = "a b:c*\n'\"]] ü"
    world.queue.enqueue("main", Key("ns", name))
    world.finish(world.claim(), "error")
    world.backdate("delayed")
    assert world.drain() == [name]


def test_a_long_delay_fires_once_however_many_workers_tick(world):
    world.finish(running(world), "requeue_after", delay=7200)
    world.queue.tick()
    assert world.drain() == []
    ran = []
    for _ in range(3):
        world.backdate("delayed")
        ran += world.drain()
    assert ran == ["a"]


def test_a_batch_gives_way_to_another_controllers_wakeup(world):
    world.sync(new_spec("other"))
    world.sync(new_spec(concurrency=1))
    for version, name in enumerate("abc", start=2):
        world.deliver(parent(version, name))
    world.deliver(parent(9), controller="other")
    main, done = world.spec["main"], Outcome("success")
    second = world.queue.finish(main, world.claim(), done, "go on")
    assert second.key.name == "b"
    assert world.queue.finish(main, second, done, "give way") is None


@pytest.mark.parametrize(("crowded", "crashes"), [(0, 2), (1, 3), (4, 4)])
def test_a_pass_that_awaited_among_many_is_isolated_later(world, crowded, crashes):
    claim, seen = running(world), 0
    while not claim.isolate:
        world.queue.renew([claim], [claim] if seen < crowded else [])
        world.backdate("claims")
        claim, seen = world.claim(), seen + 1
    assert seen == crashes
