import pytest

from trimtab import Model, Resource
from trimtab.kube.crd import crd_for
from trimtab.plan.schemas import gaps_in


class Shelf(Model):
    name: str
    load: dict[str, int]


class Status(Model):
    shelves: list[Shelf]


class Store(Resource, group="plan.trimtab.example", version="v1"):
    spec: Shelf
    status: Status | None = None


def with_status(schema):
    crd = crd_for([Store])
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = schema
    return crd


def gaps(installed, written=()):
    found = gaps_in(installed, crd_for([Store]), Store.kind, written)
    return [(each.problem, *each.fields) for each in found]


DROPS = "would drop fields that we write"
NAMES_ONLY = {"type": "array", "items": {"properties": {"name": {"type": "string"}}}}


@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        (crd_for([Store]), []),
        (None, [("is not installed",)]),
        (with_status({"x-kubernetes-preserve-unknown-fields": True}), []),
        (with_status({"type": "object"}), [(DROPS, "status.shelves")]),
        (with_status({"properties": {"shelves": NAMES_ONLY}}), [(DROPS, "status.shelves[].load")]),
    ],
)
def test_the_status_that_we_define_is_checked(installed, expected):
    assert gaps(installed) == expected


def test_a_missing_version_or_subresource_is_named():
    other, plain = crd_for([Store]), crd_for([Store])
    other["spec"]["versions"][0]["name"] = "v2"
    del plain["spec"]["versions"][0]["subresources"]
    assert gaps(other) + gaps(plain) == [("does not serve v1",), ("has no status subresource",)]


def test_the_fields_of_planned_writes_are_checked():
    write = {"metadata": {"labels": {"a": "b"}}, "spec": {"load": {"tea": 1}, "new": {"deep": 1}}}
    assert gaps(crd_for([Store]), [write]) == [(DROPS, "spec.new")]
