"""A short seeded run, proof that the checker can fail, and the long runs of `make chaos`."""

import os

import pytest

from tests.chaos.plane import audited_control_plane
from tests.chaos.run import Run, judge, schedule
from tests.chaos.workload import HerdsAndJobSets
from trimtab.testing import eventually

SEEDS = [int(seed) for seed in os.environ.get("CHAOS_SEEDS", "1,2,3").split(",")]
FAULTS_PER_SEED = int(os.environ.get("CHAOS_FAULTS", "72"))
ONLY = [name for name in os.environ.get("CHAOS_ONLY", "").split(",") if name]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    directory = tmp_path_factory.mktemp("control-plane")
    with audited_control_plane(directory, HerdsAndJobSets) as (plane, audit):
        yield HerdsAndJobSets, plane, audit


def test_the_guarantees_hold_through_a_short_run_under_a_sentinel(audited, tmp_path):
    faults = [
        "worker paused",
        "API reply lost",
        "Redis failed over",
        "Redis out of memory",
        "watcher killed",
    ]
    violations, facts = judge(*audited, tmp_path, 0, faults, redis="Sentinel")
    assert violations == [], "seed 0"
    assert facts["passes"] > 20


@pytest.mark.parametrize(
    ("sabotage", "fault", "verdict"),
    [
        ("claim check", "reconcile: freeze", "two holders"),
        ("write-through", "watcher paused", "stale read"),
    ],
)
def test_the_checker_fails_an_engine_that_lacks_a_safeguard(
    audited, tmp_path, sabotage, fault, verdict
):
    with Run(*audited, tmp_path, 0, sabotage=sabotage) as run:
        run.start(["watch", "worker", "worker", "webhook"])

        def is_caught():
            return any(each.startswith(verdict) for each in run.subject.violations())

        def is_caught_after_a_fault():
            run.inject(fault)
            # The harm that a sabotaged engine does may keep it from converging.
            eventually(lambda: run.subject.has_converged() or is_caught(), timeout=150)
            return is_caught()

        eventually(is_caught_after_a_fault, timeout=150)


@pytest.mark.slow
@pytest.mark.chaos
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_guarantees_hold_through_a_long_run_of_faults(audited, tmp_path, seed):
    redis = ("one server", "Sentinel", "managed")[seed % 3]
    faults = ONLY or schedule(HerdsAndJobSets, seed, FAULTS_PER_SEED, redis=redis)
    violations, facts = judge(*audited, tmp_path, seed, faults, redis=redis)
    assert violations == [], "\n".join([*violations, f"repeat it: make chaos CHAOS_SEEDS={seed}"])
    print(f"seed {seed} ({redis}): {len(faults)} faults, no violation; {facts}")
