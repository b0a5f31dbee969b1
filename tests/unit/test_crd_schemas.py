"""What a changed schema does to a value, and that comparing the schemas alone foresees it."""

import pytest

from trimtab.install.crds.losses import MAX_UNDECLARED, Change
from trimtab.kube.client import Page
from trimtab.kube.structural.narrowing import narrowings
from trimtab.kube.structural.validation import violations

TEXT, INT, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
ANY = {"x-kubernetes-preserve-unknown-fields": True}
OPEN = {"type": "object"} | ANY
WEBHOOK = {"strategy": "Webhook"}


def having(*required, **properties):
    return {"type": "object", "properties": properties} | (
        {"required": [*required]} if required else {}
    )


def list_of(items, *keys):
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [*keys]}
    return {"type": "array", "items": items} | (keyed if keys else {})


def map_of(values):
    return {"type": "object", "additionalProperties": values}


PORT = having("name", name=TEXT, port=INT | {"default": 80})
SET = {"x-kubernetes-list-type": "set"}
PORTS = [{"name": "a", "port": 80}, {"name": "b", "port": 80}]
# The old schema, the new one, a value that is fine under both, one that is not, and its field.
NARROWED = {
    "removed": (having(a=INT, b=INT), having(a=INT), {"a": 1}, {"b": 0}, "x.b"),
    "renamed": (list_of(having(a=INT)), list_of(having(b=INT)), [{}], [{"a": 1}], "x[].a"),
    "closed": (OPEN, having(a=INT), {"a": 1}, {"typo": 1}, "x.typo"),
    "closed map": (map_of(INT), having(a=INT), {"a": 1}, {"b": 1}, "x.b"),
    "declared": (OPEN, having(a=having(b=INT)) | ANY, {"z": 1}, {"a": {"c": 1}}, "x.a.c"),
    "map values": (map_of(ANY), map_of(INT), {"k": 1}, {"k": "hush"}, "x.*"),
    "type": (NUMBER, INT, 2, 2.5, "x"),
    "boolean": (ANY, INT, 1, True, "x"),
    "int or string": ({"x-kubernetes-int-or-string": True}, TEXT, "1", 1, "x"),
    "required": (having(a=INT), having("a", a=INT), {"a": 0}, {}, "x.a"),
    "enum": (TEXT | {"enum": ["a", "hush"]}, TEXT | {"enum": ["a"]}, "a", "hush", "x"),
    "maximum": (INT | {"maximum": 9}, INT | {"maximum": 5}, 5, 6, "x"),
    "exclusive": (INT | {"minimum": 1}, INT | {"minimum": 1, "exclusiveMinimum": True}, 2, 1, "x"),
    "length": (TEXT, TEXT | {"maxLength": 2}, "éé", "hush", "x"),
    "items": (list_of(INT), list_of(INT) | {"minItems": 1}, [1], [], "x"),
    "entries": (map_of(INT), map_of(INT) | {"maxProperties": 1}, {"a": 1}, {"a": 1, "b": 1}, "x"),
    "multiple": (INT, INT | {"multipleOf": 2}, 4, 3, "x"),
    "pattern": (TEXT, TEXT | {"pattern": r"^\pL\d"}, "a1z", "hush", "x"),
    "time": (TEXT, TEXT | {"format": "date-time"}, "2030-01-01T00:00:00.123456789Z", "2030", "x"),
    "null item": (list_of(INT | {"nullable": True}), list_of(INT), [1], [None], "x[]"),
    "keys": (list_of(PORT, "name"), list_of(PORT, "port"), PORTS[:1], PORTS, "x"),
    "set": (list_of(TEXT), list_of(TEXT) | SET, ["a", "b"], ["hush", "hush"], "x"),
}


@pytest.mark.parametrize(("old", "new", "fine", "harmed", "field"), NARROWED.values(), ids=NARROWED)
def test_a_narrowing_is_foreseen_and_harms_only_some_values(old, new, fine, harmed, field):
    assert {each.how for each in narrowings(old, new)} - {"unchecked"}
    assert [*violations(fine, old), *violations(fine, new), *violations(harmed, old)] == []
    (found,) = violations(harmed, new, "x")
    assert (found.field, "hush" in found.problem) == (field, False)


@pytest.mark.parametrize("name", sorted(NARROWED.keys() - {"renamed", "keys"}))
def test_the_reverse_is_no_narrowing(name):
    wide, narrow, *_ = NARROWED[name]
    assert list(narrowings(narrow, wide)) == []


class Stored:
    """Stands for the API, and notes the versions that are listed."""

    def __init__(self, *specs):
        self.listed = []
        self._bodies = [{"metadata": {"name": f"o{n}"}, "spec": s} for n, s in enumerate(specs)]

    def pages(self, kind):
        self.listed.append(kind.version)
        return [Page(self._bodies, "1")]


def crd(stored=("v1",), conversion=None, **specs):
    versions = [
        {
            "name": name,
            "served": True,
            "storage": not at,
            "schema": {"openAPIV3Schema": having(spec=spec)},
        }
        for at, (name, spec) in enumerate(specs.items())
    ]
    names = {"kind": "Thing", "plural": "things"}
    spec = {"group": "a.example", "scope": "Cluster", "names": names, "versions": versions}
    return {"spec": spec | {"conversion": conversion or {}}, "status": {"storedVersions": stored}}


def losses(old, new, *specs):
    return list(map(str, Change(old, new).losses(Stored(*specs))))


SIZE, REPLICAS = having(size=INT), having(replicas=INT)


def test_nothing_is_listed_for_a_widening_or_for_a_rule_which_is_named():
    rule = {"x-kubernetes-validations": [{"rule": "self > 0"}], "description": "Pods."}
    wider = having("new", size=NUMBER | rule, new=INT | {"default": 1})
    change, api = Change(crd(v1=SIZE), crd(v1=wider)), Stored({"size": 0})
    assert (change.losses(api), api.listed, change.unchecked()) == ([], [], ["spec.size"])


def test_what_was_invalid_already_counts_only_if_it_is_dropped():
    old, new = (crd(v1=having(size=INT | {"maximum": each})) for each in (9, 5))
    assert losses(old, new, {"size": 10}, {"size": 7}) == [
        "spec.size would break its maximum of 5: o1"
    ]
    assert losses(old, crd(v1=REPLICAS), {"size": 10}) == ["spec.size would be dropped: o0"]


def test_a_null_is_no_data():
    assert losses(crd(v1=OPEN), crd(v1=SIZE), {"creationTimestamp": None, "size": None}) == []


def test_a_new_storage_version_needs_a_place_for_the_data_or_a_conversion():
    old, both = crd(v1=SIZE), {"v2": REPLICAS, "v1": SIZE}
    assert losses(old, crd(**both), {"size": 3}) == ["spec.size would be dropped in v2: o0"]
    for before in (old, crd(v1=SIZE, v2=SIZE)):
        assert losses(before, crd(conversion=WEBHOOK, **both), {"size": 3}) == []
    emptied = crd(conversion=WEBHOOK, v2=REPLICAS, v1=having())
    assert losses(old, emptied, {"size": 3}) == ["spec.size would be dropped in v1: o0"]


def test_a_conversion_goes_only_after_the_migration():
    before, after = (crd(s, WEBHOOK, v2=SIZE, v1=SIZE) for s in (["v1", "v2"], ["v2"]))
    (loss,) = losses(before, crd(v2=SIZE, v1=SIZE), {"size": 3})
    assert loss.startswith("nothing would convert what may be stored as v1")
    assert losses(after, crd(v2=SIZE), {"size": 3}) == []


def test_a_tenants_fields_do_not_bury_the_others():
    flood = {"x" * 9999: 1} | {f"junk{number}": 1 for number in range(5000)}
    found = losses(crd(v1=SIZE | ANY), crd(v1=REPLICAS), flood, *[{"size": 3}] * 5)
    assert len(found) == MAX_UNDECLARED + 2
    assert found[0] == "spec.* would be dropped: o0"
    assert found[-1] == "spec.size would be dropped: o1, o2, o3 and 2 more"
