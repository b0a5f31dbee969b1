"""Our CRDs give containers the defaults that Kueue expects, and take all that they took before."""

import pytest

from tests.jobset.manifests import jobset, replicated
from tests.ray.manifests import head_of, ray_cluster, template
from trimtab import Model, Resource, go
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.ray import RayCluster
from trimtab.kube.crd import version_schema
from trimtab.kube.structural.narrowing import narrowings
from trimtab.kube.structural.nodes import as_served

GIVEN = {"ports": [{"containerPort": 80}], "readinessProbe": {"grpc": {"port": 81}}}
SERVED = {
    "ports": [{"containerPort": 80, "protocol": "TCP"}],
    "readinessProbe": {"grpc": {"port": 81, "service": ""}},
}


def first_of_jobset(spec):
    return spec["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("kind", "manifest", "first"),
    [
        (RayCluster, ray_cluster(headGroupSpec={"template": template(**GIVEN)}), head_of),
        (JobSet, jobset("a", replicated("w", pod=template(**GIVEN)["spec"])), first_of_jobset),
    ],
)
def test_only_what_is_there_gets_its_defaults(kind, manifest, first):
    container = first(as_served(manifest, version_schema(kind))["spec"])
    assert container == first(manifest["spec"]) | SERVED


def schema_with(base):
    class Port(Model, open=True):
        name: str = ""

    class Container(base):
        ports: list[Port]

    class Thing(Resource, group="test.example", version="v1"):
        elsewhere: Port
        container: Container

    return version_schema(Thing)


def test_nothing_narrows_and_a_shared_model_keeps_its_own_schema():
    class Open(Model, open=True):
        pass

    before, after = schema_with(Open), schema_with(go.Container)
    assert list(narrowings(before, after)) == []
    assert before["properties"]["elsewhere"] == after["properties"]["elsewhere"]
    assert before["properties"]["container"] != after["properties"]["container"]
