"""Eno's samples go through the same steps under its two programs and under Trimtab."""

from pathlib import Path

import pytest

from tests.eno.manifests import needs_upstream
from tests.upstream.differences import ABSENT, Deliberate, assert_alike, undocumented
from tests.upstream.eno_operator import THEIR_EXECUTOR, EnoOperator, eno_fleet, eno_plane
from tests.upstream.eno_samples import Samples
from trimtab import ConfigMap

pytestmark = pytest.mark.timeout(1200)

DELIBERATE = [
    Deliberate(
        "annotations that start with `trimtab/`",
        r".*\.(Composition|Symphony)/[^.]*\.metadata\.annotations\.trimtab/\w+",
        lambda theirs, ours: theirs == ABSENT,
    ),
    Deliberate(
        "does not write the annotation `global-synthesizer-epoch`",
        r".*\.metadata\.annotations\.eno\.azure\.io/global-synthesizer-epoch",
        lambda theirs, ours: ours == ABSENT,
    ),
    Deliberate(
        "A slice's `synthesisUUID` is",
        r".*\.ResourceSlice/[^.]*\.spec\.synthesisUUID",
        lambda theirs, ours: theirs == ABSENT,
    ),
    Deliberate(
        "the target of one of its Patches is deleted only if",
        r"deleted\.ConfigMap/patch-example",
        lambda theirs, ours: theirs == ABSENT,
    ),
    Deliberate(
        "The field manager of a Patch",
        r".*\.ConfigMap/patch-example\.managers\.(eno-reconciler|trimtab) Update",
        lambda theirs, ours: ABSENT in (theirs, ours),
    ),
]


def play(plane):
    samples, seen = Samples(plane.api), {}
    samples.apply()
    seen["applied"] = samples.snapshot()
    samples.scale(2)
    seen["inputs edited"] = samples.snapshot()
    samples.cluster.patch(ConfigMap, "some-config", {"data": {"someKey": "by hand", "own": "x"}})
    samples.rewrite("someKey", "otherKey")
    seen["edited field dropped"] = samples.snapshot()
    samples.rewrite("some-config", "other-config")
    seen["resource dropped"] = samples.snapshot()
    samples.delete()
    return seen | {"deleted": samples.snapshot()}


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("theirs")
    with eno_plane(folder) as plane, EnoOperator(plane, folder) as operator:
        operator.start().await_working()
        return play(plane)


@pytest.mark.slow
@needs_upstream
@pytest.mark.parametrize("executor", [{}, THEIR_EXECUTOR], ids=["our executor", "their executor"])
def test_outputs_slices_and_status_are_alike(theirs, executor, tmp_path):
    with eno_plane(tmp_path) as plane, eno_fleet(plane, tmp_path, **executor) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("webhook", "watch", "worker")
        fleet.await_serving()
        ours = play(plane)
    assert_alike(theirs, ours, DELIBERATE)


def test_each_deliberate_difference_is_documented():
    assert undocumented(DELIBERATE, Path(__file__).parents[2] / "docs" / "eno.md") == []
