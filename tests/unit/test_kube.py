import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab import Invalid, Job, same_meaning
from trimtab.errors import ConfigError
from trimtab.kube.codec import MAX_DEPTH, decode, encode
from trimtab.kube.merge_patch import merge_diff, merged
from trimtab.kube.objects import plural_of
from trimtab.kube.quantities import format_quantity, parse_quantity
from trimtab.kube.selectors import Selector
from trimtab.store.seal import Seal

names = st.sampled_from("abc")
values = st.recursive(
    st.integers(-3, 3) | st.text("xy", max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)
documents = st.dictionaries(names, values, max_size=3)
terms = st.one_of(
    names,
    names.map("!{}".format),
    st.builds("{}{}{}".format, names, st.sampled_from(["=", "==", "!="]), names),
    st.builds("{} {} ({}, {})".format, names, st.sampled_from(["in", "notin"]), names, names),
)
selectors = st.lists(terms, max_size=3).map(",".join).map(Selector.of)
labelled = st.dictionaries(names, names).map(lambda labels: {"metadata": {"labels": labels}})


@given(documents, documents)
def test_a_merge_patch_turns_before_into_after(before, after):
    assert merged(before, merge_diff(before, after)) == after
    assert (merge_diff(before, after) == {}) == (before == after)


def test_empty_collections_and_respelled_quantities_mean_the_same():
    assert same_meaning(
        {"a": [], "b": {"c": {}}, "requests": {"memory": "1Gi"}}, {"requests": {"memory": 2**30}}
    )
    assert not same_meaning({"backoffLimit": 0}, {})
    assert not same_meaning({"args": ["1000m"]}, {"args": ["1"]})


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("250m", 0.25),
        ("1.5Ki", 1536),
        ("2e3", 2000),
        ("1E", 10**18),
        (".5k", 500),
        ("1K", None),
        ("", None),
    ],
)
def test_a_quantity_is_parsed_to_its_amount(text, amount):
    assert parse_quantity(text) == amount


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("a=1", True),
        ("a!=1", False),
        ("b!=1", True),
        ("a in (1, 2),!b", True),
        ("a notin (1)", False),
        ("b", False),
        ("", True),
    ],
)
def test_selectors_match_as_kubectl_does(text, matches):
    assert Selector.of(text).matches({"metadata": {"labels": {"a": "1"}}}) is matches


@pytest.mark.parametrize("text", ["a in 1", "=1", "!a=1", "a=b c", "a=-", "a,,b"])
def test_a_bad_selector_is_refused(text):
    with pytest.raises(ConfigError, match="label selector"):
        Selector.of(text)


@given(selectors, selectors, labelled)
def test_a_selector_survives_printing_and_implies_only_what_is_true(narrow, wide, body):
    assert Selector.of(str(narrow)) == narrow
    assert not (narrow.implies(wide) and narrow.matches(body)) or wide.matches(body)


def nested(depth):
    return b'{"in":' * depth + b'"]\\"}"' + b"}" * depth


def test_nesting_is_accepted_up_to_the_stated_limit():
    assert encode(decode(nested(MAX_DEPTH))) == nested(MAX_DEPTH)
    with pytest.raises(Invalid, match=r"in\.in.*nested more than 254"):
        encode(json.loads(nested(MAX_DEPTH + 1)))


def test_an_object_that_is_too_deep_spares_its_list_and_cannot_be_written_back():
    deep, fine = decode(b"[" + nested(5000) + b', {"name": "[{"}]')
    assert fine == {"name": "[{"}
    with pytest.raises(Invalid):
        encode(deep)


def test_a_view_gives_defaults_and_adds_nothing():
    body = {"metadata": {"name": "a"}, "spec": {"parallelism": 0, "future": 1}}
    job = Job.from_json(body)
    assert (job.parallelism, job.completions, job.ready, job.labels) == (0, None, 0, {})
    assert job.to_json() == {"metadata": {"name": "a"}, "spec": {"parallelism": 0, "future": 1}}


def test_a_kinds_plural_follows_english_endings():
    assert list(map(plural_of, ["Ingress", "Policy", "Gateway", "Job"])) == [
        "ingresses",
        "policies",
        "gateways",
        "jobs",
    ]


@given(st.binary(max_size=40), st.integers(0, 1000))
def test_a_sealed_value_opens_only_unchanged_in_its_place_under_its_key(data, position):
    seal = Seal(b"k" * 32)
    sealed = seal.close("here", data)
    altered = bytearray(sealed)
    altered[position % len(sealed)] ^= 1
    assert seal.open("here", sealed) == data
    assert seal.open("here", bytes(altered)) is None
    assert seal.open("there", sealed) is None
    assert Seal(b"x" * 32).open("here", sealed) is None


@pytest.mark.parametrize(
    ("given", "binary", "written"),
    [
        ("0Gi", True, "0"),
        ("1.5", False, "1500m"),
        ("2000m", False, "2"),
        ("3000", False, "3k"),
        ("6144Mi", True, "6Gi"),
        ("1.5Gi", True, "1536Mi"),
        ("1025", True, "1025"),
        ("0.5", True, "500m"),
        ("-2Ki", True, "-2Ki"),
        ("1e-12", False, "1n"),
    ],
)
def test_a_quantity_is_written_as_kubernetes_writes_it(given, binary, written):
    assert format_quantity(parse_quantity(given), binary=binary) == written
