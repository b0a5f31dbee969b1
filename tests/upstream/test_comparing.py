"""The comparison with upstream is worth only as much as its ability to fail."""

import pytest

from tests.upstream.differences import ABSENT, Deliberate, assert_alike, differences
from tests.upstream.snapshots import snapshot


def pod(name, namespace, uid, second, **spec):
    metadata = {
        "name": name,
        "namespace": namespace,
        "uid": uid,
        "resourceVersion": str(second),
        "creationTimestamp": f"2026-01-01T00:00:0{second}Z",
    }
    status = {"podIP": f"10.128.0.{second}", "message": f"{name}.{namespace} is {uid}"}
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def test_generated_names_and_times_are_set_aside_and_nothing_else():
    theirs = snapshot([pod("a-bcdfg", "one", "u-1", 1, image="x")], {"a-bcdfg": "a-*"})
    ours = snapshot([pod("a-hjklm", "two", "u-2", 2, image="y")], {"a-hjklm": "a-*"})
    assert list(differences(theirs, ours)) == [("Pod/a-*.spec.image", "x", "y")]


def test_an_alias_cannot_hide_an_object():
    twins = [pod("a-bcdfg", "one", "u-1", 1), pod("a-hjklm", "one", "u-2", 1)]
    with pytest.raises(AssertionError, match="one alias"):
        snapshot(twins, {"a-bcdfg": "a-*", "a-hjklm": "a-*"})


A, B = {"name": "A"}, {"name": "B"}


@pytest.mark.parametrize(
    ("theirs", "ours", "found"),
    [
        ({"env": [A, B]}, {"env": [B, A]}, ("env(order)", ["A", "B"], ["B", "A"])),
        ({"env": [A, A]}, {"env": [A]}, ("env[A']", A, ABSENT)),
        ({"args": ["a"]}, {"args": ["a", "b"]}, ("args", ["a"], ["a", "b"])),
        ({"args": ["a"]}, {"args": ["b"]}, ("args[0]", "a", "b")),
        ({}, {"labels": {"a": "1"}}, ("labels.a", ABSENT, "1")),
        ({"failed": 0}, {}, ("failed", 0, ABSENT)),
    ],
)
def test_each_difference_has_a_path(theirs, ours, found):
    assert list(differences(theirs, ours)) == [found]


def test_a_deliberate_difference_excuses_only_its_own_path_and_values():
    rules = [Deliberate("", "a", lambda theirs, ours: (theirs, ours) == (1, 2))]
    assert_alike({"a": 1}, {"a": 2}, rules)
    for theirs, ours in (({"a": 1}, {"a": 3}), ({"ab": 1}, {"ab": 2}), ({}, {})):
        with pytest.raises(AssertionError):
            assert_alike(theirs, ours, rules)
