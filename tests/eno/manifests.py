"""Eno's objects for tests: our own, and upstream's samples and CRDs where they are at hand."""

import json
import shlex
from pathlib import Path

import pytest
import yaml

UPSTREAM = Path(__file__).parents[3] / "shared" / "upstream" / "eno"
needs_upstream = pytest.mark.skipif(
    not UPSTREAM.is_dir(), reason="upstream's Eno samples and CRDs are not beside this checkout"
)

API_VERSION = "eno.azure.io/v1"
E = "eno.azure.io/"
IMAGE = "run/shell"
SHELL_SAMPLES = (
    *("01-minimal", "04-readiness", "100-minimal-symphony", "101-patch", "102-delete-patch"),
    *("103-ignore-side-effects", "104-overrides"),
)


def upstream_crds():
    return [yaml.safe_load(path.read_text()) for path in sorted(UPSTREAM.glob("crds/*.yaml"))]


def upstream_sample(name):
    return list(filter(None, yaml.safe_load_all((UPSTREAM / f"samples/{name}.yaml").read_text())))


def notes(**annotations):
    """`readiness_group=1` is the annotation `eno.azure.io/readiness-group: "1"`."""
    return {E + name.replace("_", "-"): str(value) for name, value in annotations.items()}


def item(api_version, kind, name, namespace=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    metadata = {field: value for field, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def config_map(name, namespace=None, data=None, **annotations):
    return item("v1", "ConfigMap", name, namespace, notes(**annotations), data=data or {"k": "v"})


def patch_of(name, namespace, *ops, **annotations):
    patch = {"apiVersion": "v1", "kind": "ConfigMap", "ops": list(ops)}
    return item(API_VERSION, "Patch", name, namespace, notes(**annotations), patch=patch)


def definition(group, **annotations):
    """Of the kind Gadget."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Gadget", "plural": "gadgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    return item(*kind, f"gadgets.{group}", None, notes(**annotations), spec=spec)


def ref(key, kind="ConfigMap", *, resource=None, **fields):
    return {"key": key, "resource": {"version": "v1", "kind": kind, **(resource or {})}, **fields}


def synthesizer(name, script='eval "$SCRIPT"', **spec):
    """By default it runs whatever script its Composition gives it."""
    spec = {"image": IMAGE, "command": ["sh", "-c", script], **spec}
    return item(API_VERSION, "Synthesizer", name, spec=spec)


def composition(name, synthesizer, annotations=None, **spec):
    spec = {"synthesizer": {"name": synthesizer}, **spec}
    return item(API_VERSION, "Composition", name, None, annotations, spec=spec)


def symphony(name, *variations, **spec):
    return item(API_VERSION, "Symphony", name, spec={"variations": list(variations), **spec})


def variation(synthesizer, **fields):
    return {"synthesizer": {"name": synthesizer}, **fields}


def running(script):
    return [{"name": "SCRIPT", "value": script}]


def prints(*items, results=()):
    document = {"kind": "ResourceList", "items": items, "results": results}
    return f"printf %s {shlex.quote(json.dumps(document))}"


def python(source):
    """`source` has the ResourceList as `given`, and sets `items`."""
    program = f"import json, sys\ngiven = json.load(sys.stdin)\n{source}\n"
    return "python3 -S -c " + shlex.quote(program + 'print(json.dumps({"items": items}))')


def echoes_stdin(namespace):
    """Into the ConfigMap `stdin`."""
    echo = config_map("stdin", namespace)
    return python(f"items = [{echo!r} | {{'data': {{'given': json.dumps(given)}}}}]")


def our_sample(name):
    """Our own manifests for the scenarios that name one of upstream's samples."""
    here = "default"

    def alone(*items):
        return [synthesizer(name, prints(*items)), composition(name, name)]

    override = {"path": "self.data.someKey", "value": "overrideValue"}
    replace = {"op": "replace", "path": "/data/value", "value": "Patched Value"}
    delete = {"op": "add", "path": "/metadata/deletionTimestamp", "value": "now"}
    voices = {f"voice-{n}": config_map(f"configmap-from-synth-{n}", here) for n in (1, 2)}
    return {
        "01-minimal": alone(config_map("some-config", here, {"someKey": "someVal"})),
        "100-minimal-symphony": [
            *(synthesizer(voice, prints(output)) for voice, output in voices.items()),
            symphony(name, *map(variation, voices)),
        ],
        "101-patch": [
            config_map("patch-example", here, {"value": "before"}),
            *alone(patch_of("patch-example", here, replace)),
        ],
        "102-delete-patch": [
            config_map("delete-patch-example", here),
            *alone(patch_of("delete-patch-example", here, delete)),
        ],
        "104-overrides": alone(
            config_map("overridden-config", here, overrides=json.dumps([override]))
        ),
    }[name]
