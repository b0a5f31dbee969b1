from collections.abc import Callable
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field, create_model

from tests.support.passes import spec_of
from trimtab import ConfigMap, Controller, Invalid, KeyedBy, Model, Pod, Resource, Rule
from trimtab.engine.children import names_for_slot
from trimtab.errors import ConfigError
from trimtab.kube.crd import crd_for


class Port(Model):
    name: str
    target_port: int | str | None = None


class Spec(Model):
    replicas: Annotated[int, Field(gt=0), Rule("self >= oldSelf", "cannot shrink")] = 1
    """How many."""
    mode: Literal["only"] | None = None
    ports: Annotated[list[Port], KeyedBy("name")] = Field(default_factory=list)
    free_form: dict[str, Any] | None = None


class Site(Resource, group="example.com", version="v1"):
    spec: Spec
    status: Port | None = None


class OldSite(Resource, group="example.com", version="v1beta1", kind="Site"):
    spec: Port


def site(**spec):
    return {"apiVersion": "example.com/v1", "kind": "Site", "metadata": {"name": "a"}, "spec": spec}


@pytest.mark.parametrize(
    "body",
    [
        site(),
        site(replicas=1, ports=[]),
        site(future={"a": None}, ports=[{"name": "p", "new": 1}]),
        site(free_form=3),
    ],
)
def test_unknown_fields_survive_and_absent_stays_absent(body):
    assert Site.from_json(body).to_json() == body


def test_changes_in_place_are_written_and_leave_the_stored_form_alone():
    parsed = Site.from_json(site())
    parsed.spec.ports.append(Port(name="web", target_port=80))
    assert parsed.to_json() == site(ports=[{"name": "web", "targetPort": 80}])
    assert parsed.stored_json() == site()


def test_a_malformed_object_is_named_with_its_fields_but_not_their_values():
    with pytest.raises(Invalid) as raised:
        Site.from_json(site(replicas="hunter2", ports=[{}]))
    assert str(raised.value).startswith('Site "a" is invalid: spec.replicas: ')
    assert [fault.field for fault in raised.value.faults] == ["spec.replicas", "spec.ports[0].name"]
    assert "hunter2" not in str(raised.value)


def test_a_crd_has_defaults_rules_list_keys_and_versions():
    current, old = crd_for([Site, OldSite])["spec"]["versions"]
    assert [(v["name"], v["storage"], "subresources" in v) for v in (current, old)] == [
        ("v1", True, True),
        ("v1beta1", False, False),
    ]
    assert current["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"] == {
        "replicas": {
            "type": "integer",
            "description": "How many.",
            "default": 1,
            "minimum": 0,
            "exclusiveMinimum": True,
            "x-kubernetes-validations": [{"rule": "self >= oldSelf", "message": "cannot shrink"}],
        },
        "mode": {"type": "string", "enum": ["only"]},
        "ports": {
            "type": "array",
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
            "items": {
                "type": "object",
                "required": ["name"],
                "properties": {
                    "name": {"type": "string"},
                    "targetPort": {"x-kubernetes-int-or-string": True},
                },
            },
        },
        "freeForm": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    }


class Branch(Model):
    branches: list["Branch"]


def crd_with(annotation, default=..., group="example.com"):
    inner = create_model("Inner", __base__=Model, some_field=(annotation, default))

    class Outer(Resource, group=group, version="v1"):
        spec: inner | None = None

    return crd_for([Outer])


@pytest.mark.parametrize(
    ("annotation", "why"),
    [
        (Branch, r"\.branches\[\]: a CRD cannot nest Branch"),
        (Port | Spec, ": a CRD allows no union"),
        (tuple[int, str], ": a CRD has no tuples"),
        (list[Pod], ": its type is undefined, or not data"),
        (Callable[[], int], ": its type is undefined, or not data"),
        ("Misspelt", ": its type is undefined, or not data"),
    ],
)
def test_a_model_that_cannot_become_a_crd_says_where_and_why(annotation, why):
    with pytest.raises(ConfigError, match=rf"^Outer\.spec\.someField{why}"):
        crd_with(annotation)


@pytest.mark.parametrize("group", ["", "example", "Example.com"])
def test_a_group_is_a_domain(group):
    with pytest.raises(ConfigError, match="group is a domain"):
        crd_with(int, group=group)


def test_a_default_that_is_a_model_leaves_out_what_is_absent():
    (version,) = crd_with(list[Port], [Port(name="web")])["spec"]["versions"]
    spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
    assert spec["properties"]["someField"]["default"] == [{"name": "web"}]


def test_an_authors_mistakes_are_caught_at_load_time():
    controller = Controller("site", Site)
    with pytest.raises(ConfigError, match="mark a function"):
        spec_of(controller)
    with pytest.raises(ConfigError, match=r"\(obj, ctx\)"):
        controller.reconcile(lambda obj: None)
    controller.reconcile(lambda obj, ctx: None)
    controller.index(Pod)(lambda pod: [])
    with pytest.raises(ConfigError, match="needs Pod to be owned or watched"):
        spec_of(controller)


def test_a_mapping_or_index_that_raises_costs_only_its_own_part():
    controller = Controller("config", ConfigMap, when=lambda obj: 1 / 0)
    controller.reconcile(lambda obj, ctx: None)
    controller.watch(ConfigMap)(lambda obj: obj.data["absent"])
    controller.index(ConfigMap)(lambda obj: obj.data["absent"])
    (stream,) = spec_of(controller).streams
    body = ConfigMap(
        metadata={"namespace": "n", "name": "a", "uid": "u", "resourceVersion": "1"}
    ).to_json()
    assert (stream.route(body).keys, stream.index_entries(body)) == (["n/a"], [])


def test_a_slots_names_are_stable_and_fit_a_label():
    names = list(names_for_slot("p" * 100, "uid", "7"))
    assert names == list(names_for_slot("p" * 100, "uid", "7"))
    assert {len(name) for name in names} == {63}
    assert len(set(names)) == len(names)
