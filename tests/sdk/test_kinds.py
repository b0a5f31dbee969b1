"""The built-in kinds: complete, current, checked by mypy, and usable in models."""

import re
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints

import pytest

import trimtab
from codegen.__main__ import generated
from tests.support.crds import remove_crd
from trimtab import ApiError, Model, Resource, View, kinds
from trimtab.kube.crd import crd_for
from trimtab.kube.discovery import Discovery

MISTAKES = """\
from trimtab import ConfigMap, Deployment, Model, as_json
from trimtab.kinds import Container, CronJob, PodTemplateSpec, RoleBinding, StatefulSet

class Size(Model):
    limits: dict[str, str]

class Spec(Model):
    template: PodTemplateSpec
    size: Size

def right(spec: Spec, old: Deployment) -> StatefulSet:
    side: Container = {"name": "side", "resources": as_json(spec.size)}
    spec.template["spec"]["containers"].append(side)
    return StatefulSet(
        metadata={"name": old.name, "labels": old.labels},
        spec={"selector": old.spec["selector"], "template": spec.template},
    )

Deployment(metdata={"name": "a"})  # wrong
Deployment(metadata={"nmae": "a"})  # wrong
Deployment(spec={"replicas": "3"})  # wrong
Deployment(spec={"template": {"spec": {"containers": [{"imgae": "a"}]}}})  # wrong
Deployment(spec={"template": {"spec": {"containers": [{"command": "run"}]}}})  # wrong
Deployment(spec={"template": {"spec": {"containers": [{"env": [{"value": 1}]}]}}})  # wrong
CronJob(spec={"jobTemplate": {"spec": {"template": {"spec": {"nodeSelecter": {}}}}}})  # wrong
ConfigMap(data={"port": 80})  # wrong
RoleBinding(subjects={"kind": "User"})  # wrong
Deployment().spec["selecter"]  # wrong
from trimtab.kinds import StatefullSet  # wrong
"""


def test_mypy_catches_a_wrong_keyword_key_or_type_at_any_depth(tmp_path):
    (file := tmp_path / "program.py").write_text(MISTAKES)
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", file]
    said = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    refused = {int(line.split(":")[1]) for line in said.stdout.splitlines() if ": error" in line}
    lines = enumerate(MISTAKES.splitlines(), start=1)
    assert refused == {number for number, line in lines if line.endswith("# wrong")}, said.stdout


def test_the_generated_files_are_what_the_server_gives(control_plane):
    for path, text in generated(control_plane.api).items():
        assert path.read_text() == text, "run `make kinds`"


def test_every_generally_available_kind_is_there(control_plane):
    api = control_plane.api
    groups = (each for each in api.request("GET", "/apis")["groups"])
    built_in = (g for g in groups if "." not in g["name"] or g["name"].endswith(".k8s.io"))
    versions = ["v1", *(each["groupVersion"] for group in built_in for each in group["versions"])]
    served = {kind for each in versions for kind in Discovery(api).learn(each).values()}
    classes = (getattr(kinds, name) for name in kinds.__all__)
    assert served == {c.kind for c in classes if isinstance(c, type) and issubclass(c, View)}


def test_the_stub_and_the_module_have_the_same_names():
    stub = (Path(trimtab.__file__).parent / "kube" / "builtin.pyi").read_text().splitlines()
    declared = (
        line.removeprefix("class ")
        for line in stub
        if line[:1].isupper() or line.startswith("class ")
    )
    assert sorted(re.match(r"\w+", line)[0] for line in declared) == kinds.__all__


def test_the_top_level_names_are_the_same_classes():
    shared = {"ConfigMap", "Deployment", "Job", "Namespace", "Node", "Pod", "Secret", "Service"}
    assert all(getattr(trimtab, name) is getattr(kinds, name) for name in shared)
    assert kinds.RoleBinding(roleRef={"name": "a"}).role_ref == {"name": "a"}
    assert kinds.RoleBinding().subjects == []


def test_a_class_is_made_only_when_it_is_named():
    made = "{each.__name__ for each in gc.get_objects() if isinstance(each, type)}"
    program = "import gc; from trimtab.kinds import PodTemplateSpec; "
    program += f"print({made} & {{'PodSpec', 'CronJob', 'Job'}})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{'Job'}\n"
    assert get_type_hints(kinds.PodSpec)["containers"] == list[kinds.Container]


class Limits(Model):
    limits: dict[str, kinds.Quantity]


class RunnerSpec(Model):
    template: kinds.PodTemplateSpec
    size: Limits | None = None


class Runner(Resource, group="kinds.trimtab.example", version="v1"):
    spec: RunnerSpec


def test_a_part_is_typed_in_a_crd_and_goes_straight_into_a_child(cluster):
    def runner(container, **spec):
        template = {"spec": {"containers": [{"name": "a", "image": "b"} | container]}}
        return Runner(metadata={"generateName": "r-"}, spec={"template": template, **spec})

    cluster.create(crd_for([Runner]))
    try:
        with pytest.raises(ApiError, match=r"containers\[0\].args.*must be of type array"):
            cluster.create(runner({"args": "run"}))
        with pytest.raises(ApiError, match=r"limits\.cpu"):
            cluster.create(runner({"resources": {"limits": {"cpu": "lots"}}}))
        newer = runner({"ofANewerKubernetes": 1})
        assert cluster.create(newer)["spec"] == newer.spec.to_json()

        spec = Runner.from_json(cluster.create(runner({}, size={"limits": {"cpu": 0.5}}))).spec
        container = spec.template["spec"]["containers"][0] | {"resources": spec.size}
        child = kinds.PodTemplate(
            metadata={"name": "a"}, template={"spec": {"containers": [container]}}
        )
        made = cluster.create(child)["template"]["spec"]["containers"][0]
        assert made["resources"] == {"limits": {"cpu": "500m"}}
    finally:
        remove_crd(cluster.api, Runner.kind)
