import io
import json
import sys
import types
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from trimtab import ApiError, Controller, Permission, Resource, TrimtabError
from trimtab.cli import trimtab
from trimtab.cli.modelling.definitions import read_definitions
from trimtab.cli.modelling.module import module_for
from trimtab.kube.crd import crd_for
from trimtab.testing import Harness

UPSTREAM = Path(__file__).parents[3] / "shared" / "upstream"
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
TEXT = {"type": "string"}


def crd(kind, schema, **version):
    plural = f"{kind.lower()}s"
    served = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.generated.example"},
        "spec": {
            "group": "generated.example",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [served | version],
        },
    }


def having(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def source_for(document, version=None):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    return module_for(read_definitions(io.BytesIO(data), version))


def models_of(document, version=None):
    module = sys.modules["generated"] = types.ModuleType("generated")
    exec(source_for(document, version), vars(module))
    return module


def resources_in(module):
    classes = (each for each in vars(module).values() if isinstance(each, type))
    return [each for each in classes if issubclass(each, Resource) and each is not Resource]


def test_the_command_reads_standard_input():
    spec = having(["size"], size={"type": "integer", "minimum": 1}, storageClass=TEXT)
    document = yaml.safe_dump(crd("Volume", having(spec=spec), subresources={"status": {}}))
    printed = CliRunner().invoke(trimtab, ["models", "-"], input=document).output
    assert "    size: Annotated[int, Field(ge=1)]\n    storage_class: str | None = None" in printed
    assert 'class Volume(Resource, group="generated.example", version="v1"):' in printed


def test_awkward_names_and_texts_stay_data():
    names = [
        "class",
        "podIP",
        "podIp",
        "json",
        "model_config",
        "list",
        "a-b",
        "1st",
        "_",
        "ü",
        "to_json",
    ]
    hostile = '"""\nraise SystemExit\n""" \\'
    field = TEXT | {"description": hostile, "default": hostile, "enum": [hostile, "☃𝄞"]}
    spec = having(**dict.fromkeys(names, field), Field=having(x={"type": "array", "items": TEXT}))
    module = models_of(crd("Model", having(spec=spec, name=TEXT) | {"description": hostile}))
    (model,) = resources_in(module)
    body = {
        "apiVersion": "generated.example/v1",
        "kind": "Model",
        "metadata": {"name": "one"},
        "name": "two",
        "spec": dict.fromkeys(names, "☃𝄞") | {"Field": {"x": ["y"]}},
    }
    read = model.from_json(body)
    assert (read.name, read.name_, read.spec.class_) == ("one", "two", "☃𝄞")
    assert read.to_json() == body
    assert not read.spec.model_extra
    assert type(read.spec)().class_ == hostile


@pytest.mark.parametrize("subresource", [True, False])
def test_a_status_is_written_with_or_without_its_subresource(cluster, subresource):
    kind = "Split" if subresource else "Whole"
    definition = crd(kind, OPEN, **({"subresources": {"status": {}}} if subresource else {}))
    cluster.create(definition)
    (model,) = resources_in(models_of(definition))
    either_way = [Permission(model, "patch"), Permission(model, "patch", subresource="status")]
    controller = Controller("generated", model, permissions=either_way)
    controller.reconcile(lambda obj, ctx: ctx.set_status(obj, {"seen": obj.spec["n"]}) and None)
    harness = Harness(cluster, controller)
    cluster.create(model(metadata={"name": "one"}, spec={"n": 3}))
    assert harness.settle() == [f"patch {kind}/one" + "/status" * subresource]
    assert cluster.get(model, "one")["status"] == {"seen": 3}

    model.has_status_subresource = not subresource
    cluster.patch(model, "one", {"spec": {"n": 4}})
    with pytest.raises(TrimtabError, match="status_subresource=False"):
        harness.reconcile("one")


def test_the_models_crd_has_the_first_ones_rules(cluster):
    port = having(
        ["name"], name=TEXT | {"pattern": "^[a-z]+$"}, port={"x-kubernetes-int-or-string": True}
    )
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    spec = having(
        size={"type": "integer", "default": 2, "maximum": 5, "exclusiveMaximum": True},
        ports={"type": "array", "items": port} | keyed,
        tuning=having(level=TEXT | {"default": "low"}) | {"default": {}},
    ) | {"x-kubernetes-validations": [{"rule": "self.size != 3"}]}
    (model,) = resources_in(models_of(crd("Ruled", having(spec=spec))))
    cluster.create(crd_for([model]))

    def create(**spec):
        head = {"apiVersion": model.kind.api_version, "kind": "Ruled"}
        return cluster.create(head | {"metadata": {"generateName": "r"}, "spec": spec})

    assert create()["spec"] == {"size": 2, "tuning": {"level": "low"}}
    for bad in (
        {"size": 5},
        {"size": 3},
        {"ports": [{"name": "A"}]},
        {"ports": [{"name": "a"}] * 2},
    ):
        with pytest.raises(ApiError, match="is invalid"):
            create(**bad)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (b"kind: Pod", "holds no CustomResourceDefinition"),
        (b"a: [", "line 2"),
        (b"\xff\x00\xfe", "not YAML"),
        (b"[" * 100_000, "nested more than 100"),
        (b"a: " + b"[" * 100_000, "nest"),
        (b"&a [*a]", "inside its own anchor"),
        (b"&a [*a, *a]", "inside its own anchor"),
        (
            crd("Odd", having(spec={"type": "text"})),
            r"odds.generated.example.*properties.spec.type",
        ),
    ],
    ids=["no CRD", "unclosed", "binary", "deep", "deep in a key", "loop", "loops", "bad type"],
)
def test_a_bad_file_is_refused_with_the_reason(document, message):
    with pytest.raises(TrimtabError, match=message):
        source_for(document)


def test_scale_and_selectable_fields_are_carried_over_where_the_fields_are_declared():
    scale = {"specReplicasPath": ".spec.n", "statusReplicasPath": ".status.n"}
    extras = {
        "subresources": {"status": {}, "scale": scale | {"labelSelectorPath": ".status.text"}},
        "selectableFields": [{"jsonPath": ".spec.text"}],
    }
    part = having(n={"type": "integer"}, text=TEXT)
    (model,) = resources_in(models_of(crd("Scaled", having(spec=part, status=part), **extras)))
    (version,) = crd_for([model])["spec"]["versions"]
    assert {name: version[name] for name in extras} == extras

    for undeclared in (crd("Scaled", schema, **extras) for schema in (OPEN, having())):
        (model,) = resources_in(models_of(undeclared))
        assert (model.scale, model.selectable_fields) == (None, ())
        assert source_for(undeclared).count("# Declare these fields") == 2


def test_an_unknown_version_is_refused():
    with pytest.raises(TrimtabError, match="Odd v9: unknown version"):
        source_for(crd("Odd", OPEN), "v9")


@pytest.mark.slow
@pytest.mark.skipif(not UPSTREAM.is_dir(), reason="upstream's CRDs are not beside the checkout")
def test_upstreams_crds_become_models_that_lose_nothing_of_its_samples():
    texts = [path.read_bytes() for path in sorted(UPSTREAM.rglob("*.yaml"))]
    crds = [each for each in texts if b"\nkind: CustomResourceDefinition" in each]
    models = [model for each in crds for model in resources_in(models_of(each))]
    by_kind = {(each.kind.api_version, each.kind.name): each for each in models}
    assert len([crd_for([each]) for each in models]) >= 12
    read = refused = 0
    for text in (each for each in texts if each not in crds):
        for sample in yaml.load_all(text, yaml.CSafeLoader):
            if model := sample and by_kind.get((sample.get("apiVersion"), sample.get("kind"))):
                try:
                    assert without_nulls(model.from_json(sample).to_json()) == without_nulls(sample)
                    read += 1
                except TrimtabError as error:
                    # The CRD refuses these too, until a webhook has filled them in.
                    assert "Field required" in str(error)
                    refused += 1
    assert read > 10 * refused


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value
