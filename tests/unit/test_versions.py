"""Versions of a kind, without a cluster: what is refused as it loads, and what conversion keeps."""

import json
from pathlib import Path
from types import new_class
from typing import Annotated, Any

import pytest
from pydantic import Field, create_model

from examples import database
from examples.database import AlphaDatabase, Database
from trimtab import JSON, Controller, Fault, Invalid, Model, Resource, ScalePaths, moved
from trimtab.admission.conversion import reply_to
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install import Layout, manifests
from trimtab.kinds import PodTemplateSpec
from trimtab.sdk.controller import declaration_of
from trimtab.spec.round_trip import faults_of_storing
from trimtab.spec.versions import versions_in
from trimtab.testing import check_round_trip

KEPT = "trimtab/kept-from-v1"


def part(base=Model, **fields):
    typed = {n: t if isinstance(t, tuple) else (t | None, None) for n, t in fields.items()}
    return create_model("Part", __base__=base, **typed)


def version(name, members=(), /, **fields):
    body = {"__annotations__": {"spec": part(**fields)}, "__module__": __name__, **dict(members)}
    where = {"group": "example.com", "version": name, "kind": "Thing"}
    return new_class(name.upper(), (Resource,), where, lambda space: space.update(body))


def controller(*models, up=None, down=None, keep=()):
    made = Controller("thing", models[0], defines=models)
    if up:
        made.convert(models[1], models[0])(up)
    if down:
        made.convert(models[0], models[1], keep=keep)(down)
    return made


def thing(name, metadata=(), **spec):
    head = {"apiVersion": f"example.com/{name}", "kind": "Thing"}
    return head | {"metadata": {"name": "a", **dict(metadata)}, "spec": spec}


def versions_of(made):
    (found,) = versions_in([declaration_of(made)]).values()
    return found


def same(body):
    return body


def up(body):
    return moved(body, "spec.size", "spec.replicas")


def down(body):
    return moved(body, "spec.replicas", "spec.size")


class Open(Model, open=True):
    pass


V1, V0 = version("v1", replicas=int, note=str, extra=JSON), version("v0", size=int, extra=JSON)


@pytest.mark.parametrize(
    ("new", "old", "why"),
    [
        ({"replicas": int}, {"size": int}, "spec.size is missing in v1; spec.replicas is missing"),
        ({"a": int, "b": int}, {"a": int}, "spec.b is missing in v0"),
        ({"a": int}, {"a": str}, "spec.a is of type integer, not string, in v1"),
        ({"a": list[part(b=int)]}, {"a": list[part(c=int)]}, r"spec.a\[\].c is missing in v1"),
        ({"a": dict[str, int]}, {"a": dict[str, str]}, r"spec.a.\* is of type integer"),
        ({"a": part(Open, b=int)}, {"a": part(Open, c=int)}, "spec.a.c is missing in v1"),
        ({"a": part(b=int)}, {"a": part(Open, b=int)}, r"spec.a.\* is missing in v1"),
        ({"a": part(b=int)}, {"a": Any}, "spec.a is of type object, not any, in v1"),
    ],
)
def test_versions_that_could_lose_data_are_refused(new, old, why):
    with pytest.raises(ConfigError, match=rf"between v0 and v1: {why}.*convert\(V0, V1\)"):
        versions_of(controller(version("v1", **new), version("v0", **old)))


def test_versions_with_the_same_fields_need_no_conversion():
    new, old = version("v1", a=(int, Field(1, ge=0, description="New."))), version("v0", a=int)
    assert not versions_of(controller(new, old)).conversions


def test_versions_are_refused_by_whatever_loads_them(tmp_path):
    source = Path(database.__file__).read_text().replace("@databases.convert", "# ")
    (tmp_path / "trial.py").write_text(source)
    with pytest.raises(ConfigError, match=r"spec\.size is missing in v1"):
        Setup.load(Options(load=[str(tmp_path / "trial.py")]))


@pytest.mark.parametrize(
    ("declare", "why"),
    [
        (lambda: controller(V1, V0, up=up), "needs one from v1 to v0"),
        (lambda: controller(V1, V0, up=up, down=down, keep=["spec.not"]), "keeps spec.not, which"),
        (lambda: controller(V1).convert(V0, V1), "add V0 to `defines`"),
        (lambda: controller(V1).convert(Database, V1), "two versions of one kind"),
        (lambda: controller(V1, V0, up=lambda a, b: a), "write it as"),
        (lambda: controller(V1, V0, up=up).convert(V0, V1)(up), r"convert\(V0, V1\) function"),
    ],
)
def test_a_mistake_in_a_conversion_is_refused(declare, why):
    with pytest.raises(ConfigError, match=why):
        versions_of(declare())


@pytest.mark.parametrize(
    ("members", "why"),
    [
        ({"scale": ScalePaths(".spec.replcas")}, r"scale: \.spec\.replcas is no field"),
        ({"scale": ScalePaths(".spec.name")}, "must be of type integer"),
        ({"scale": ScalePaths("spec.replicas")}, r"must begin with \.spec"),
        ({"scale": ScalePaths()}, r"\.status\.replicas is no field"),
        ({"selectable_fields": [".spec.tags"]}, "must be of type string or integer or boolean"),
        ({"selectable_fields": [".metadata.name"]}, r"must begin with \.spec"),
        ({"selectable_fields": ".spec.name"}, "give a list"),
    ],
)
def test_a_path_that_the_model_lacks_is_refused(members, why):
    model = version("v1", members, replicas=int, name=str, tags=list[str])
    with pytest.raises(ConfigError, match=why):
        versions_of(controller(model))


def test_three_versions_go_through_the_stored_one():
    v2 = version("v2", count=int, note=str, extra=JSON)
    made = controller(V1, V0, v2, up=up, down=down, keep=["spec.note"])
    made.convert(v2, V1)(lambda body: moved(body, "spec.count", "spec.replicas"))
    made.convert(V1, v2)(lambda body: moved(body, "spec.replicas", "spec.count"))
    versions, newest = versions_of(made), thing("v2", count=0, note="n", extra={"x": [None]})
    oldest = versions.convert(newest, V0)
    assert oldest["spec"] == {"size": 0, "extra": {"x": [None]}}
    assert versions.convert(oldest, v2) == newest
    assert versions.convert(thing("v0"), v2) == thing("v2")
    made.convert(V0, v2)(same)
    with pytest.raises(ConfigError, match="from v0 to v2 would never run"):
        versions_of(made)


def test_a_function_cannot_change_which_object_it_is():
    metadata = {"uid": "1", "finalizers": ["a/b"], "labels": {"c": "d"}}
    bare = controller(V1, V0, up=lambda body: V1(spec={"replicas": 3}), down=down)
    converted = versions_of(bare).convert(thing("v0", metadata), V1)
    assert converted == thing("v1", metadata, replicas=3)


@pytest.mark.parametrize("forged", ["{", "[]", '"a"', '{"spec.replicas": 9, "kind": "Pod"}'])
def test_the_annotation_brings_back_only_what_is_kept(forged):
    versions = versions_of(controller(V1, V0, up=up, down=down, keep=["spec.note"]))
    edited = thing("v0", {"annotations": {KEPT: forged}}, size=1)
    assert versions.convert(edited, V1) == thing("v1", replicas=1)


def test_what_the_api_server_would_refuse_of_a_conversion_is_a_fault():
    versions = versions_of(controller(V1, V0, up=up, down=down, keep=["spec.note"]))
    (fault,) = faults_of_storing(versions, thing("v1", note="x" * (256 << 10)))
    assert fault.field == "metadata.annotations"
    forged = thing("v0", {"annotations": {KEPT: '{"spec.note": 1}'}})
    assert "spec.note: would have to be of type string in v1" in map(
        str, faults_of_storing(versions, forged)
    )


def test_a_reply_names_the_object_and_the_error():
    versions = versions_of(controller(V1, V0, up=lambda body: body["spec"]["size"], down=down))

    def result(*objects):
        request = {"uid": "u", "desiredAPIVersion": "example.com/v1", "objects": objects}
        return json.loads(reply_to(versions, json.dumps({"request": request}).encode()))["response"]

    assert result(thing("v1"))["convertedObjects"] == [thing("v1")]
    failure = result(thing("v1"), thing("v0", {"namespace": "n"}))["result"]
    assert failure["message"] == "Thing n/a cannot be converted from v0 to v1: KeyError: 'size'"
    assert "must return the object, not int" in result(thing("v0", size=1))["result"]["message"]
    for junk in (b"", b"[]", b'{"request": {"uid": 1, "desiredAPIVersion": 2, "objects": [3]}}'):
        assert reply_to(versions, junk) is None


def drops_zero(body):
    return up(body) if body.get("spec", {}).get("size") else body


def invents(body):
    return up(body | {"spec": {"size": 1} | body.get("spec", {})})


@pytest.mark.parametrize(
    ("functions", "why"),
    [
        ({"keep": []}, "spec.note: is lost on the way from v1 to v0 and back"),
        ({"up": same}, "spec.size: is lost on the way from v0 to v1 and back"),
        ({"up": drops_zero}, "spec.size: is lost"),
        ({"up": invents}, "spec.size: appears"),
        ({"up": lambda body: up(body) | {"metadata": {"name": "b"}}}, "metadata.labels.a: is lost"),
        ({"down": lambda body: body["spec"]["replicas"] and down(body)}, "KeyError: 'replicas'"),
        ({"up": lambda body: up(body | {"spec": body["spec"]})}, "converts incomplete objects"),
    ],
)
def test_the_round_trip_check_names_the_field(functions, why):
    right = {"up": up, "down": down, "keep": ["spec.note"]}
    check_round_trip(controller(V1, V0, **right))
    with pytest.raises(AssertionError, match=why):
        check_round_trip(controller(V1, V0, **right | functions))


def test_the_round_trip_check_asks_for_what_it_cannot_generate():
    fields = {"id": Annotated[str, Field(pattern="^id-[0-9]{4}$")], "pod": PodTemplateSpec}
    made = controller(version("v1", **fields), version("v0", **fields), up=same, down=same)
    with pytest.raises(AssertionError, match=r"spec\.id: no value could be generated in v1"):
        check_round_trip(made, generated=2)
    check_round_trip(made, thing("v1", id="id-0001"), thing("v0", id="id-0002"), generated=2)


def test_a_deliberate_refusal_fails_only_a_given_example():
    def refuses_zero(body):
        if body.get("spec", {}).get("size") == 0:
            raise Invalid([Fault("spec.size", "cannot be zero")])
        return up(body)

    made = controller(V1, V0, up=refuses_zero, down=down, keep=["spec.note"])
    check_round_trip(made)
    with pytest.raises(AssertionError, match="cannot be zero"):
        check_round_trip(made, thing("v0", size=0))


def test_the_example_makes_round_trips():
    check_round_trip(database.databases, AlphaDatabase(metadata={"name": "a"}, spec={"size": 3}))


def test_conversions_alone_bring_a_webhook_server_with_rights_to_their_crd():
    setup = Setup.load(Options(load=[database.__file__]))
    made = {(e.kind.name, e.name): e.to_json() for e in manifests(setup, Layout("image"))}
    assert {("Deployment", "trimtab-webhook"), ("Service", "trimtab-webhook")} <= made.keys()
    crd = made["CustomResourceDefinition", "databases.example.com"]
    assert (
        crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"]["name"] == "trimtab-webhook"
    )
    rules = [(name, rule) for (_, name), body in made.items() for rule in body.get("rules", [])]
    on_crds = [
        (n, r["resourceNames"], r["verbs"]) for n, r in rules if "custom" in str(r.get("resources"))
    ]
    assert on_crds == [("trimtab-webhook", ["databases.example.com"], ["get", "patch"])]


def test_compose_does_not_make_a_real_cluster_depend_on_it(monkeypatch):
    monkeypatch.setenv("TRIMTAB_DEV_VISITING", "true")
    with pytest.raises(ConfigError, match="could not read its objects once these containers stop"):
        Setup.load(Options(load=[database.__file__]))
