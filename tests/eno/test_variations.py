"""The spec of a Symphony's member, and when a stored one is left as it is."""

import pytest

from tests.eno.manifests import composition, symphony, variation
from trimtab.controllers.eno import Composition, Symphony, Synthesizer, authorization, compositions
from trimtab.controllers.eno.symphonies.children import patch_for, spec_for
from trimtab.sdk.controller import declaration_of

A, B, OWN = {"name": "A", "value": "1"}, {"name": "B", "value": ""}, {"name": "OWN", "value": "2"}
SYMPHONY = Symphony.from_json(
    symphony("all", variation("s", synthesisEnv=[OWN, B]), synthesisEnv=[A, B | {"value": "x"}])
)
(VARIATION,) = SYMPHONY.spec.variations


def patch_of(*variables):
    member = Composition.from_json(composition("m", "s", synthesisEnv=list(variables)))
    spec = spec_for(SYMPHONY, VARIATION, {"s": member})
    return member, patch_for(member, VARIATION, spec)


def test_a_variations_variables_come_first_and_win():
    assert spec_for(SYMPHONY, VARIATION, {}).to_json()["synthesisEnv"] == [OWN, B, A]


@pytest.mark.parametrize("stored", [(OWN, {"name": "B"}, A), (A, B, OWN)], ids=["Eno", "0.1.0"])
def test_g11_a_member_that_eno_or_an_earlier_release_stored_is_not_edited(stored):
    member, patch = patch_of(*stored)
    assert "spec" not in patch
    wanted = spec_for(SYMPHONY, VARIATION, {})
    assert authorization.checked_in(member.spec, "") == authorization.checked_in(wanted, "")


def test_a_member_that_differs_is_brought_into_line():
    assert patch_of(OWN, B)[1]["spec"]["synthesisEnv"] == [OWN, B, A]


def test_keeping_a_spelling_does_not_make_updates_depend_on_the_webhook_server():
    mutating = [hook for hook in declaration_of(compositions).hooks if hook.action == "mutate"]
    assert {hook.type: hook.is_required for hook in mutating} == {
        Composition: False,
        Synthesizer: False,
    }
