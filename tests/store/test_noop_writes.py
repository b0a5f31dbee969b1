"""The memory of writes that would change nothing."""

from tests.store.world import body, child
from trimtab import Pod, Secret
from trimtab.engine.backend import MOST_NOOPS, NOOP_SECONDS, Change


def test_g11_a_noop_write_is_shared_outlasts_updates_and_goes_with_its_object(world):
    writer = world.backend()
    writer.record(Change(Pod.kind, None, child(2)))
    writer.note_noop(Pod.kind, child(2), ["facts"])
    world.deliver(child(3))
    world.relist([child(3)], 4)
    assert world.backend().is_noop(Pod.kind, child(3), ["facts"])
    assert not world.backend().is_noop(Pod.kind, child(3), ["other facts"])
    assert not world.backend().is_noop(Pod.kind, child(3, uid="another"), ["facts"])

    world.deliver(child(5), removed=True)
    assert world.redis.keys("*ns/child*") == world.cached() == []


def test_an_object_keeps_only_its_latest_noop_writes(world):
    world.deliver(child(2))
    for facts in range(MOST_NOOPS + 1):
        world.backend().note_noop(Pod.kind, child(2), facts)
    kept = [world.backend().is_noop(Pod.kind, child(2), n) for n in range(MOST_NOOPS + 1)]
    assert kept == [False] + [True] * MOST_NOOPS


def test_a_noop_write_to_an_unwatched_secret_expires_and_cannot_be_guessed(world):
    secret = body(Secret, "login", 2)
    world.backend().note_noop(Secret.kind, secret, "sesame")
    assert world.backend().is_noop(Secret.kind, secret, "sesame")
    (key,) = world.redis.keys(world.key("noops", "*"))
    assert 0 < world.redis.ttl(key) <= NOOP_SECONDS

    world.store.seal = type(world.store.seal)(b"x" * 32)
    assert not world.backend().is_noop(Secret.kind, secret, "sesame")
