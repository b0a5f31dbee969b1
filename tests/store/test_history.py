from tests.store.world import parent
from trimtab import Key
from trimtab.store.maintenance import Maintenance

A = Key("ns", "a")


def run(world, key=A, result="success", **outcome):
    world.queue.requeue("main", key)
    world.finish(world.claim(), result, **outcome)
    if outcome.get("wrote"):
        world.drain()


def passes(world, key=A):
    about = world.maintenance.fleet_state().controllers["main"].about
    return world.maintenance.examine("main", about, key).passes


def test_quiet_passes_never_push_out_the_last_twenty_that_wrote_or_failed(world):
    for number in range(30):
        outcome = {"result": "error"} if number % 2 else {"wrote": True}
        run(world, error=str(number), **outcome)
    for _ in range(50):
        run(world)
    assert [each.error for each in passes(world)] == [""] * 5 + [str(n) for n in range(29, 9, -1)]


def test_an_entry_is_bounded(world):
    writes = [{"verb": "create", "kind": "Pod", "object": f"ns/{n}"} for n in range(5000)]
    run(world, result="error", error="\ud800" + "x" * 10**6, writes=writes)
    (entry,) = passes(world)
    assert (len(entry.error), len(entry.writes), entry.write_count) == (1000, 20, 5000)


def test_only_the_latest_objects_to_go_keep_their_history(world):
    run(world)
    run(world, result="gone")
    run(world)
    for number in range(210):
        run(world, Key("ns", f"gone-{number:03}"))
        run(world, Key("ns", f"gone-{number:03}"), "gone")
    run(world, Key("ns", "never-seen"), "gone")
    assert len(world.redis.keys("trimtab:history:*")) == 1 + 200
    assert len(passes(world)) == 3
    assert len(passes(world, Key("ns", "gone-209"))) == 2


def test_history_outlasts_an_epoch_and_a_resync_keeps_a_held_keys_from_expiring(world):
    run(world, result="terminal")
    world.cache_writers["main"].start_over()
    world.sync(bodies=[parent(1)])
    world.finish(world.claim(), "terminal")
    Maintenance(world.store).collect()
    assert [each.cause for each in passes(world)] == ["the first list", "a request"]

    world.redis.expire("trimtab:history:main:ns/a", 5)
    world.maintenance.resync("main")
    world.relist([parent(1)], 2)
    assert world.redis.ttl("trimtab:history:main:ns/a") > 6 * 24 * 3600


def test_an_error_cannot_be_moved_to_another_key_and_rubbish_is_skipped(world):
    run(world, result="error", error="private")
    entry = world.redis.lindex("trimtab:history:main:ns/a", 0)
    world.redis.lpush("trimtab:history:main:ns/b", entry, b"", b"![1]", b"!{")
    assert [each.error for each in passes(world, Key("ns", "b"))] == [""]


def test_a_watchers_older_look_does_not_undo_a_pause(world):
    def look_that_is_overtaken():
        world.maintenance.pause("main", True)
        return False, {}

    world.queue.requeue("main", A)
    world.cache_writers["main"].mirror_pause(look_that_is_overtaken)
    assert world.claim() is None
    world.cache_writers["main"].mirror_pause(lambda: (False, {}))
    assert world.drain() == ["a"]


def test_a_controllers_counters_have_a_bounded_number_of_series(world):
    world.redis.zadd("trimtab:counted", {f'["c",["{n}"]]': n for n in range(10_000)})
    world.redis.hset("trimtab:counters", mapping={f'["c",["{n}"]]': 1 for n in range(10_000)})
    world.store.call("count", series='["c",["new"]]')
    labels = {labels[0] for _, labels, _ in world.maintenance.counters()}
    assert labels == {"new", *map(str, range(1, 10_000))}


def test_a_new_leader_is_not_deposed_for_the_silence_of_the_last(world):
    stream = world.spec["main"].streams[0]
    world.redis.hset(world.key("stream", stream.id), "heard", 1)
    assert world.maintenance.depose_stalled(60)
    world.lead(world.spec["main"])
    assert world.maintenance.depose_stalled(60) == []
