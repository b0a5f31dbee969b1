import pytest

from trimtab import Key, LeaderElection
from trimtab.kube.builtin import Lease
from watchers.operator_lease.contention import contention, held_by_others, observed


def lease(namespace="theirs", holder="them", name="x", renewed="1999-01-01T00:00:00.000000Z"):
    spec = {"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": renewed}
    return Lease(metadata={"namespace": namespace, "name": name}, spec=spec)


def held_at(now, *looks):
    observations = {}
    for at, found in looks:
        observations = observed(observations, found, at)
    return bool(held_by_others(observations, ["us"], now))


def test_a_lease_runs_out_by_our_clock_from_when_we_saw_it_change():
    same, renewed = [lease()], [lease(renewed="1998-01-01T00:00:00.000000Z")]
    assert held_at(114.9, (100, same), (114, same))
    assert not held_at(115, (100, same), (114, same))
    assert not held_at(200, (100, same), (116, same), (200, same))
    assert held_at(128, (100, same), (114, renewed))


def test_a_lease_that_is_released_or_ours_is_in_nobodys_way():
    assert not held_at(1, (0, [lease()]), (1, [lease(holder="")]))
    assert not held_at(0, (0, [lease(holder="us")]))


def test_a_lease_that_was_deleted_counts_until_it_would_have_run_out():
    assert held_at(14, (0, [lease()]), (14, []))
    assert not held_at(15, (0, [lease()]), (15, []))


@pytest.mark.parametrize(
    ("told", "exist", "free", "held", "watches_all", "wanted", "rivals", "namesakes"),
    [
        (None, "", "", "", True, "home", "", ""),
        (None, "usual", "", "", True, "usual", "", ""),
        (None, "usual", "home odd", "", True, "home odd usual", "", ""),
        (None, "usual", "", "odd", False, "odd usual", "odd", ""),
        ("told", "told", "odd", "", True, "told", "", ""),
        ("told", "", "odd", "", True, "home", "", ""),
        ("told", "told", "", "told", False, "told", "told", ""),
        ("told", "told", "", "odd", True, "told", "odd", ""),
        ("typo", "", "", "odd", True, "home", "odd", ""),
        ("told", "told", "told", "odd", True, "told", "", "odd"),
        ("told", "told", "", "odd", False, "told", "", "odd"),
    ],
)
def test_the_lease_is_held_where_configured_or_where_the_operator_has_it(
    told, exist, free, held, watches_all, wanted, rivals, namesakes
):
    result = contention(
        LeaderElection(names=["x"], namespace=told),
        [Key(each, "x") for each in f"{free} {held}".split()],
        [lease(each) for each in held.split()],
        open_namespaces=exist.split(),
        home="home",
        watches_all=watches_all,
    )
    places = [" ".join(each.namespace for each in part) for part in result]
    assert places == [wanted, rivals, namesakes]


def test_each_of_several_names_is_needed():
    election, theirs = LeaderElection(names=["y", "x"]), lease(name="y")
    result = contention(
        election, [theirs.key], [theirs], open_namespaces=[], home="home", watches_all=True
    )
    assert (result.wanted, result.rivals) == ([Key("home", "x"), Key("theirs", "y")], [theirs])
