"""Why, when and in which order Compositions are synthesized."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.eno.manifests import notes, ref
from trimtab import Key
from trimtab.controllers.eno import Composition, Synthesizer
from trimtab.controllers.eno.dependencies import waiting_to_delete, waiting_to_synthesize
from trimtab.controllers.eno.hashing import fnv1
from trimtab.controllers.eno.models import ResourceState
from trimtab.controllers.eno.portable.revisions import revision_of
from trimtab.controllers.eno.status import is_stuck, rolled_up, simplified
from trimtab.controllers.eno.synthesis.decision import (
    ALWAYS,
    NEVER,
    Candidate,
    decide,
    synthesis_for,
)
from trimtab.controllers.eno.synthesis.reasons import Reason, reasons_for

NOW = datetime(2030, 1, 1, tzinfo=UTC)
SYNTHESIZER = Synthesizer.from_json(
    {
        "metadata": {"name": "s", "uid": "s", "generation": 2},
        "spec": {"refs": [ref("in"), ref("slow", defer=True, optional=True)]},
    }
)
IGNORING = {"annotations": notes(ignore_side_effects="true")}


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).isoformat()


def revision(key="in", version="9", **fields):
    return {"key": key, "resourceVersion": version, **fields}


def synthesis(**fields):
    observed = {"observedCompositionGeneration": 1, "observedSynthesizerGeneration": 2}
    seen = {"inputRevisions": [revision(), revision("slow")]}
    return {"uuid": "u", "synthesized": ago(0), **observed, **seen, **fields}


def composition(name="c", metadata=None, needs=(), inputs=None, **status):
    known = {"name": name, "namespace": "n", "uid": name, "generation": 1}
    known |= {"finalizers": ["eno.azure.io/cleanup"], "creationTimestamp": ago(100)}
    return Composition.from_json(
        {
            "metadata": known | (metadata or {}),
            "spec": {"dependsOn": [{"name": each, "namespace": "n"} for each in needs]},
            "status": {"inputRevisions": [revision()] if inputs is None else inputs, **status},
        }
    )


def synthesized(current=None, **fields):
    return composition(currentSynthesis=synthesis(**current or {}), **fields)


OLD = {"observedSynthesizerGeneration": 1}
CANCELED = synthesis(initialized=ago(14), canceled=ago(10), attempts=2)
SLOW_CHANGED = [revision(), revision("slow", "10")]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (composition(), "InitialSynthesis"),
        (composition(inputs=[]), ""),
        (composition(metadata={"finalizers": []}), ""),
        (composition(metadata={"deletionTimestamp": ago(1)}), ""),
        (composition(inputs=[revision(revision=1), revision("slow", revision=2)]), ""),
        (composition(inputs=[revision(synthesizerGeneration=1)]), ""),
        (composition(metadata={"generation": 3}, inputs=[revision(compositionGeneration=2)]), ""),
        (synthesized(), ""),
        (synthesized(metadata={"annotations": notes(force_resynthesis="u")}), "ForcedResynthesis"),
        (synthesized(metadata={"annotations": notes(force_resynthesis="old")}), ""),
        (synthesized(metadata={"generation": 2, **IGNORING}), "CompositionModified"),
        (synthesized(inputs=[revision(version="10")]), "InputModified"),
        (synthesized(inputs=[revision(version="8")]), ""),
        (synthesized(inputs=[revision(version="10", ignoreSideEffects=True)]), ""),
        (synthesized(inputs=[revision(version="10")], metadata=IGNORING), ""),
        (
            synthesized(
                inputs=[revision(version="10", ignoreSideEffects=False)], metadata=IGNORING
            ),
            "InputModified",
        ),
        (
            synthesized(
                {"inputRevisions": [revision(revision=1)]},
                inputs=[revision(version="10", revision=1)],
            ),
            "",
        ),
        (synthesized({"inputRevisions": []}), ""),
        (
            synthesized({"inputRevisions": []}, inputs=[revision(ignoreSideEffects=False)]),
            "InputModified",
        ),
        (synthesized(inputs=SLOW_CHANGED), "DeferredInputModified"),
        (composition(inputs=SLOW_CHANGED, inFlightSynthesis=synthesis()), ""),
        (
            composition(inputs=[revision(version="10")], inFlightSynthesis=synthesis()),
            "InputModified",
        ),
        (synthesized(OLD), "SynthesizerModified"),
        (synthesized(OLD, metadata=IGNORING), ""),
        (composition(inFlightSynthesis=CANCELED), "Retry"),
        (composition(inFlightSynthesis=CANCELED, inputs=[]), ""),
        (composition(inFlightSynthesis=CANCELED | OLD), "SynthesizerModified Retry"),
    ],
)
def test_reasons(given, expected):
    assert [each.name for each in reasons_for(given, SYNTHESIZER)] == expected.split()


def test_unparsable_annotations_and_zero_are_left_out_of_a_revision():
    given = notes(revision=0, synthesizer_generation="x", composition_generation=3)
    metadata = {"resourceVersion": "9", "annotations": given | notes(ignore_side_effects="maybe")}
    assert revision_of("in", metadata) == revision(compositionGeneration=3)


def want(name, reason, **status):
    return Candidate(composition(name, **status), SYNTHESIZER, reason)


def names(decision):
    return [each.composition.name for each in decision.dispatch]


def test_priority_comes_first_and_then_the_lowest_uid():
    wants = [want("a", Reason.InputModified), *(want(n, Reason.InitialSynthesis) for n in "cb")]
    assert names(decide(wants, [], 2, ALWAYS, NOW)) == ["b", "c"]


def test_a_rollout_goes_one_at_a_time_by_the_highest_hash():
    assert fnv1("a") == 0xAF63BD4C8601B7BE
    wants = [want(name, Reason.SynthesizerModified) for name in "abcdef"]
    first = max("abcdef", key=lambda name: fnv1(f"s:2:{name}"))
    assert names(decide(wants, [], 10, ALWAYS, NOW)) == [first]


def test_work_that_is_not_due_holds_up_none_that_is():
    cooled_at = NOW + timedelta(seconds=30)
    retry = want("b", Reason.Retry, inFlightSynthesis=CANCELED)
    wants = [want("a", Reason.SynthesizerModified), retry]
    due = NOW + timedelta(seconds=-10 + 4 * 2 * 1.5)
    assert decide(wants, [], 1, cooled_at, NOW) == ([], due)
    assert decide(wants, [], 1, cooled_at, due) == ([retry], cooled_at)
    assert synthesis_for(retry, "new", due).attempts == 3


@given(
    st.dictionaries(st.sampled_from("abcdefgh"), st.sampled_from(list(Reason)[:4])),
    st.sets(st.sampled_from("abcdefgh")),
    st.integers(1, 5),
)
def test_free_slots_are_filled_and_no_more(reasons, holding, limit):
    wants = [want(name, reason) for name, reason in reasons.items()]
    chosen = set(names(decide(wants, {Key("n", each) for each in holding}, limit, NEVER, NOW)))
    assert chosen & holding == reasons.keys() & holding
    assert len(chosen - holding) == min(max(limit - len(holding), 0), len(reasons.keys() - holding))


def test_a_cycle_blocks_those_in_it_and_behind_it_but_not_their_deletion():
    graph = {"a": "b", "b": "a", "behind": "a", "waits": "c", "c": ""}
    known = {Key("n", name): composition(name, needs=needs) for name, needs in graph.items()}
    a, b, behind, waits, c = known.values()
    for each in (a, behind):
        assert waiting_to_synthesize(each, known.get).reason == "CircularDependency"
    assert waiting_to_synthesize(waits, known.get).blocked_by[0].reason == "DependencyNotReady"
    assert waiting_to_synthesize(c, known.get) is None
    assert [each.name for each in waiting_to_delete(a, [b, behind], known.get).blocked_by] == [
        "behind"
    ]


@pytest.mark.parametrize(
    ("given", "status", "error"),
    [
        (composition(), "PendingSynthesis", None),
        (synthesized({"ready": ago(0)}, inputs=[]), "MissingInputs", None),
        (synthesized({"reconciled": ago(0)}), "NotReady", None),
        (synthesized(), "Reconciling", "b"),
        (composition(inFlightSynthesis=CANCELED), "SynthesisBackoff", "Timeout"),
        (
            composition(
                inFlightSynthesis=CANCELED | {"results": [{"severity": "error", "message": "m"}]}
            ),
            "SynthesisBackoff",
            "m",
        ),
    ],
)
def test_simplified_status(given, status, error):
    states = [ResourceState(reconciliation_error=each) for each in "ab"]
    summary = simplified(given, SYNTHESIZER, states)
    assert (summary.status, summary.error) == (status, error)


def test_the_roll_up_takes_the_latest_time_and_is_unset_again():
    states = [ResourceState(reconciled=True, ready=ago(each)) for each in (5, 3)]
    done = rolled_up(synthesized().current, states, NOW, deleting=False)
    assert (done.reconciled, done.ready) == (NOW, states[1].ready)
    assert rolled_up(done, states, NOW, deleting=True).reconciled is None
    undone = rolled_up(done, [*states, ResourceState()], NOW, deleting=False)
    assert (undone.reconciled, undone.ready) == (None, None)


@pytest.mark.parametrize(
    ("given", "stuck"),
    [
        (composition(), True),
        (composition(metadata={"creationTimestamp": ago(5)}), False),
        (synthesized({"initialized": ago(61)}), True),
        (synthesized({"initialized": ago(61), "reconciled": ago(1)}), False),
        (synthesized(metadata={"deletionTimestamp": ago(61)}), True),
        (synthesized(metadata={"deletionTimestamp": ago(59)}), False),
    ],
)
def test_the_watchdogs_verdict(given, stuck):
    assert is_stuck(given, 60, NOW) is stuck
