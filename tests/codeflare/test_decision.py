"""Properties of admission, over seeded histories of arrivals and departures.

The checks keep their own books, in plain sums.
"""

import os
import random
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import pytest

from trimtab import Key
from trimtab.controllers.codeflare.amounts import Amount, total
from trimtab.controllers.codeflare.queueing.decision import Decision, Outcome, Snapshot, decide
from trimtab.controllers.codeflare.quota.trees import QuotaNode, Tree
from trimtab.controllers.codeflare.settings import Queueing
from trimtab.controllers.codeflare.workloads import Holder, Request, Waiter

PARENTS = {"root": None, "x": "root", "y": "root", "x1": "x", "x2": "x", "y1": "y", "z": "root"}
LEAVES = ["x1", "x2", "y1", "z"]
TREES = ("one", "two")
SEEDS = range(int(os.environ.get("DECISION_SEEDS", "150")))


class Step(NamedTuple):
    seed: int
    policy: Queueing
    before: Snapshot
    decision: Decision
    holders: list
    """After the decision."""

    @property
    def capacity(self):
        return self.before.unused[frozenset()]


def amount(dice, least, most):
    return Amount(dice.randint(least, most), 0, dice.randint(least // 2, most))


def tree(dice, name):
    def node(each):
        quota = amount(dice, 0, 6) if each in LEAVES else amount(dice, 5, 10)
        return QuotaNode(each, PARENTS[each], quota, hard=dice.random() < 0.2)

    return Tree(name, {each: node(each) for each in PARENTS}, frozenset(LEAVES))


def history(seed):
    dice = random.Random(seed)
    forest = [tree(dice, name) for name in TREES[: seed % 3]]
    policy = Queueing(quotaEnabled=bool(forest), preemption=dice.random() < 0.8, backoffTime=1.5)
    unused, waiters, holders = {frozenset(): amount(dice, 6, 14)}, [], []
    for now in range(8):
        holders = [each for each in holders if dice.random() < 0.85]
        for turn in range(dice.randint(0, 4)):
            leaves = tuple((each.name, dice.choice(LEAVES)) for each in forest)
            request = Request(amount(dice, 1, dice.choice([2, 5])), dice.randint(0, 2), leaves)
            waiters = [*waiters, Waiter(Key("n", f"{now}-{turn}"), request, request.priority, now)]
        for _ in range(50):
            before = Snapshot(now, waiters, holders, unused, forest)
            decision = decide(before, policy)
            latest = max((each.since for each in holders), default=0)
            holders = [each for each in holders if each not in decision.victims] + [
                Holder(each.key, each.request, latest + turn, each.request.demand)
                for turn, each in enumerate(decision.admitted, start=1)
            ]
            waiters = [each for each in waiters if each not in decision.admitted] + [
                Waiter(each.key, each.request, each.request.priority, 0, evicted_at=now)
                for each in decision.victims
            ]
            yield Step(seed, policy, before, decision, holders)
            if not decision.admitted:
                break
        else:
            raise AssertionError(f"seed {seed}: admission never came to rest")


@pytest.fixture(scope="module")
def steps():
    return [step for seed in SEEDS for step in history(seed)]


def is_within(holders, limit):
    used = total(each.request.demand for each in holders)
    return all(part <= most for part, most in zip(used, limit, strict=True))


def told(decision):
    results = [(each.waiter.key, each.outcome, each.shortage) for each in decision.results]
    return results, sorted(each.key for each in decision.victims)


def test_never_over_capacity_a_hard_limit_or_a_root(steps):
    for step in steps:
        assert is_within(step.holders, step.capacity), step.seed
        for tree in step.before.trees:
            for node in (each for each in tree.nodes.values() if each.hard or not each.parent):
                under = [h for h in step.holders if node in tree.path(h.request.leaf_in(tree.name))]
                assert is_within(under, node.quota), step.seed


def test_every_eviction_lets_its_candidate_in_and_none_could_be_spared(steps):
    for seed, policy, before, decision, _ in (each for each in steps if each.decision.victims):
        assert policy.preemption, seed
        (candidate,) = decision.admitted
        outranked = (
            each.request.priority < candidate.request.priority for each in decision.victims
        )
        assert policy.quota_enabled or all(outranked), seed
        gently = policy.model_copy(update={"preemption": False})
        for spared in (None, *decision.victims):
            left = [h for h in before.holders if h is spared or h not in decision.victims]
            again = decide(before._replace(waiters=[candidate], holders=left), gently)
            assert bool(again.admitted) == (spared is None), seed


def test_a_restart_that_reads_everything_in_another_order_gives_the_same_answer(steps):
    dice = random.Random(0)

    def reread(objects):
        return [replace(each) for each in dice.sample(objects, len(objects))]

    for seed, policy, before, decision, _ in steps:
        fresh = before._replace(waiters=reread(before.waiters), holders=reread(before.holders))
        assert told(decide(fresh, policy)) == told(decision), seed


def test_a_restart_between_two_admissions_admits_the_same_ones(steps):
    for seed, policy, before, decision, holders in steps:
        if len(decision.admitted) > 1:
            first, *rest = decision.admitted
            queue = [each.waiter for each in decision.results]
            behind = queue[queue.index(first) + 1 :]
            resumed = before._replace(waiters=behind, holders=holders[: len(before.holders) + 1])
            assert decide(resumed, policy).admitted == rest, seed


def test_without_quota_nothing_that_fits_is_refused(steps):
    for step in (each for each in steps if not (each.before.trees or each.decision.victims)):
        for result in step.decision.results:
            if result.outcome is Outcome.REFUSED:
                assert not is_within([*step.holders, result.waiter], step.capacity), step.seed


def test_the_histories_reach_every_kind_of_decision(steps):
    evictions = {(len(each.before.trees), len(each.decision.victims)) for each in steps}
    assert set(product([0, 1, 2], [1, 2])) <= evictions
    shortages = (each.shortage for step in steps for each in step.decision.results)
    assert {each.text.split()[0] for each in shortages if each} == {"hard", "quota", "the"}
