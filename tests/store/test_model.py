"""The Lua operations, driven at random and held against small models."""

import json

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.store.world import World, child, new_spec, parent
from trimtab import Key

NAMES = st.sampled_from("abc")
LIMIT = 2
RUNS = settings(max_examples=40, stateful_step_count=30)


class QueueMachine(RuleBasedStateMachine):
    """In the model each key is idle, ready, running, delayed, or held by one of three things."""

    def __init__(self, server):
        super().__init__()
        self.world = World(server)
        self.world.sync(new_spec(concurrency=LIMIT))
        self.state = dict.fromkeys("abc", "idle")
        self.crashes = dict.fromkeys("abc", 0)
        self.claims, self.expired, self.changed, self.resynced = {}, [], set(), set()
        self.version = 1

    def named(self, *states):
        return {name for name, state in self.state.items() if state in states}

    @rule(name=NAMES)
    def change(self, name):
        self.version += 1
        self.world.deliver(parent(self.version, name))
        if self.state[name] == "running":
            self.changed.add(name)
        elif self.state[name] != "crash":
            self.state[name] = "ready"

    @rule(name=NAMES)
    def resync(self, name):
        self.world.queue.enqueue("main", Key("ns", name), low=True)
        if self.state[name] == "running":
            self.resynced.add(name)
        elif self.state[name] in ("idle", "delayed"):
            self.state[name] = "ready"

    @rule()
    def claim(self):
        claim = self.world.claim()
        assert bool(claim) == bool(self.named("ready") and len(self.claims) < LIMIT)
        if claim:
            name = claim.key.name
            assert self.state[name] == "ready"
            assert claim.isolate == (self.crashes[name] >= 2)
            self.state[name], self.claims[name] = "running", claim

    def release(self, name):
        flags = name in self.changed, name in self.resynced
        self.changed.discard(name)
        self.resynced.discard(name)
        return self.claims.pop(name), *flags

    @precondition(lambda self: self.claims)
    @rule(
        data=st.data(),
        result=st.sampled_from(
            ["success", "requeue_after", "error", "terminal", "interrupted", "crash"]
        ),
        wrote=st.booleans(),
    )
    def finish(self, data, result, wrote):
        name = data.draw(st.sampled_from(sorted(self.claims)))
        claim, changed, resynced = self.release(name)
        row = self.world.key("keys", "main"), f"ns/{name}"
        state = json.loads(self.world.redis.hget(*row))
        self.world.redis.hset(*row, json.dumps(state | {"streak": 0}))
        self.world.finish(claim, result, wrote=wrote, delay=3600)
        self.expired.append(claim)
        if result == "crash":
            self.state[name], self.crashes[name] = "crash", max(self.crashes[name] + 1, 2)
            return
        succeeded = result in ("success", "requeue_after")
        if result == "interrupted" or changed or (succeeded and (wrote or resynced)):
            self.state[name] = "ready"
        else:
            after = {"success": "idle", "requeue_after": "delayed", "error": "backoff"}
            self.state[name] = after.get(result, result)
        if result != "interrupted":
            self.crashes[name] = 0

    @precondition(lambda self: self.expired)
    @rule(data=st.data())
    def a_former_holder_finishes(self, data):
        self.world.finish(data.draw(st.sampled_from(self.expired)), "terminal")

    @rule()
    def time_passes(self):
        self.world.backdate("delayed")
        self.state |= dict.fromkeys(self.named("delayed", "backoff", "crash"), "ready")
        self.world.backdate("claims")
        for name in list(self.claims):
            self.expired.append(self.release(name)[0])
            self.crashes[name] += 1
            self.state[name] = "crash" if self.crashes[name] > 2 else "ready"

    @invariant()
    def the_counts_agree(self):
        fleet = self.world.maintenance.fleet_state()
        state = fleet.controllers["main"]
        assert state.fresh + state.low == len(self.named("ready"))
        assert state.running == len(self.named("running"))
        assert fleet.delayed == len(self.named("delayed", "backoff", "crash"))


class CacheMachine(RuleBasedStateMachine):
    """The model is the cluster itself, and its history. The watch lags as far as it likes."""

    def __init__(self, server):
        super().__init__()
        self.world = World(server)
        self.world.sync()
        self.version = 1
        self.live, self.unwatched, self.unsent = {}, [], []
        self.states = {name: [None] for name in ("x", "y")}
        self.must_see = dict.fromkeys(self.states, 0)

    @rule(name=st.sampled_from(["x", "y"]), delete=st.booleans(), ours=st.booleans())
    def write(self, name, delete, ours):
        self.version += 1
        before = self.live.pop(name, None)
        gone = bool(before and delete)
        after = child(
            self.version, name, uid=before["metadata"]["uid"] if before else f"uid{self.version}"
        )
        if not gone:
            self.live[name] = after
        self.unwatched.append((after, gone))
        self.states[name].append(None if gone else self.version)
        if ours:
            # A deletion is answered with no version of its own.
            self.unsent.append(
                (name, len(self.states[name]) - 1, before if gone else after, before, gone)
            )

    @precondition(lambda self: self.unsent)
    @rule(data=st.data())
    def write_through(self, data):
        name, position, after, before, gone = self.unsent.pop(
            data.draw(st.integers(0, len(self.unsent) - 1))
        )
        self.world.write(after, before, gone=gone)
        self.must_see[name] = max(self.must_see[name], position)

    @precondition(lambda self: self.unwatched)
    @rule()
    def watch(self):
        body, removed = self.unwatched.pop(0)
        self.world.deliver(body, removed=removed)

    @rule(data=st.data(), interrupted=st.booleans())
    def relist(self, data, interrupted):
        def meanwhile():
            if interrupted:
                self.write("x", delete=data.draw(st.booleans()), ours=True)
                self.write_through(data)

        self.unwatched = []
        self.world.relist(list(self.live.values()), self.version, meanwhile=meanwhile)

    @invariant()
    def readers_see_no_state_older_than_a_write_that_went_through(self):
        cached = dict(self.world.children())
        for name, history in self.states.items():
            assert cached.get(name) in history[self.must_see[name] :]
            if not self.unwatched:
                assert cached.get(name) == history[-1]

    def teardown(self):
        while self.unwatched:
            self.watch()
        assert len(self.world.cached()) == len(self.live), "a tombstone was left"


@pytest.mark.parametrize("machine", [QueueMachine, CacheMachine])
def test_the_store_agrees_with_its_model(redis_server, machine):
    run_state_machine_as_test(lambda: machine(redis_server), settings=RUNS)
