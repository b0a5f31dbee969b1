"""What the executor makes of a synthesizer process, and of its output."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.eno.manifests import config_map, item, patch_of, prints
from trimtab.controllers.eno.portable.function import resource_list, run_function
from trimtab.controllers.eno.portable.manifests import faults_of
from trimtab.controllers.eno.portable.slicing import slices_for

INVALID = "the synthesizer process wrote invalid json to stdout"
OWNER = {
    "metadata": {"name": "c", "namespace": "n", "uid": "1"},
    "status": {"inFlightSynthesis": {"uuid": "u"}},
}


def run(script, inputs=()):
    return run_function(["sh", "-c", script], resource_list(inputs, []), {"PATH": os.defpath})


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("exit 3", "exit status 3 (see synthesis pod logs for more details)"),
        ("kill -KILL $$", "signal 9"),
        ("yes", "the synthesizer wrote more than 32 MiB to stdout"),
        *((f"echo '{text}'", INVALID) for text in ("", "items: []", "[]", "null", '{"items": 1}')),
        *((f"echo '{{\"results\": {text}}}'", INVALID) for text in ("[1]", '"x"', "[NaN]")),
        (r"""printf %s '{"items": ["\ud800"]}'""", INVALID),
        ("printf '[%.0s' `seq 5000`", INVALID),
        (prints(config_map("a"), {"kind": "Pod"}), "items[1] is invalid: missing name, kind"),
        (prints(config_map("a") | {"x": nested(201)}), "nested more than 200 levels deep"),
        (prints(config_map("a", deletion_group="1.5")), "deletion-group: must be an integer"),
        (prints(config_map("a", fail_open="perhaps")), "fail-open: must be a boolean"),
        (prints(config_map("a", readiness_x="1 +")), "readiness-x: not valid CEL"),
        (prints(config_map("a", readiness="1+" * 9000 + "1")), "longer than 16384"),
        (prints(config_map("a", overrides="{")), "overrides: not JSON"),
        (prints(config_map("a", overrides='[{"path": "spec"}]')), "is not a path"),
        (prints(config_map("a", overrides='[{"path": "self.a", "condition": "x"}]')), "valid CEL"),
        (prints(item("eno.azure.io/v1", "Patch", "a")), "patch: missing kind or apiVersion"),
    ],
    ids=lambda text: text[:30],
)
def test_a_failure_becomes_an_error_result(script, error):
    output = run(script)
    assert output.error.startswith("Synthesizer error: ") and error in output.error
    assert output.items == []


def test_a_missing_program():
    assert run_function(["x"], {}, {"PATH": os.defpath}).error == (
        'Synthesizer error: exec: "x": executable file not found in $PATH '
        "(likely a mismatch between the Synthesizer object and container image)"
    )


def test_input_larger_than_a_pipe_need_not_be_read():
    large = [config_map("a", data={"k": "x" * 1_000_000})]
    assert run(prints(), large).error is None
    assert run("cat", large).items == large


def test_no_inputs_are_null():
    assert run("""grep -q '"items":null' && echo {}""").error is None


def test_an_error_is_kept_among_any_number_of_results():
    results = [{"message": "fine"}] * 4000 + [{"severity": "error", "message": "x" * 5000}]
    output = run(prints(results=results))
    assert 3000 < len(output.results) < 4000 and output.error == "x" * 4096


def test_tags_cannot_outgrow_the_status():
    tags = {f"{n}-" + "k" * 300: "v" * 2000 for n in range(30)}
    (result,) = run(prints(results=[{"tags": tags}])).results
    assert 0 < len(json.dumps(result)) < 6000


WORDS = st.sampled_from(["apiVersion", "kind", "metadata", "name", "annotations", "patch", "ops"])
RUBBISH = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


@given(st.sampled_from([config_map("a"), patch_of("a", "n")]), WORDS, RUBBISH)
def test_whatever_is_accepted_can_be_sliced(valid, field, rubbish):
    for each in (valid | {field: rubbish}, valid | {"metadata": {"name": "a", field: rubbish}}):
        if not any(faults_of(each)):
            assert len(slices_for(OWNER, [each], [])) == 1


def test_tombstones_are_carried_until_reconciled():
    def entry(manifest, **fields):
        return {"manifest": json.dumps(manifest), **fields}

    outgoing = {
        "spec": {
            "resources": [
                entry(config_map("buried", "n"), deleted=True),
                entry(config_map("dying", "n"), deleted=True),
                entry(config_map("dropped", "n")),
                entry(config_map("now-patched", "n")),
                entry(patch_of("was-patched", "n")),
                entry(item("example.com/v1", "Gadget", "upgraded")),
                {"manifest": "edited by hand"},
            ]
        },
        "status": {"resources": [{"reconciled": True}, {}, {"reconciled": True}]},
    }
    output = [patch_of("now-patched", "n"), item("example.com/v2", "Gadget", "upgraded")]
    (made,) = slices_for(OWNER, output, [outgoing])
    assert [
        (json.loads(each["manifest"])["metadata"]["name"], each.get("deleted"))
        for each in made["spec"]["resources"]
    ] == [("now-patched", None), ("upgraded", None), ("dying", True), ("dropped", True)]
