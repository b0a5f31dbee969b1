"""Defaults that our CRDs have gained are no edit of what a former release stored."""

import pytest

from tests.ray.building import stored
from tests.ray.manifests import ray_cluster, template
from trimtab import Pod
from trimtab.controllers.ray.hashes import digest, hashed_part, spec_hash
from trimtab.controllers.ray.migration import _essence, predates_an_edit

# What 0.1.0 computed for `cluster_with()`, under its own CRD and under KubeRay's.
FORMER_HASHES = "PJP45494PS88VDOKB5RCTH7UEIKS92SE", "M4GBO4LK7U606MUJU8CG4PP2IF5FM15I"


def cluster_with(file=None, port=None, grpc=None):
    reference = {"volumeName": "v", "path": "p", "key": "k"} | (file or {})
    head = template(
        env=[{"name": "A", "valueFrom": {"fileKeyRef": reference}}],
        ports=[{"containerPort": 1} | (port or {})],
        livenessProbe={"grpc": {"port": 1} | (grpc or {})},
    )
    return stored(ray_cluster() | {"spec": {"headGroupSpec": {"template": head}}})


DEFAULTED = cluster_with({"optional": False}, {"protocol": "TCP"}, {"service": ""})
EDITED = cluster_with({"optional": True})


def test_a_containers_defaults_do_not_change_the_hash():
    assert spec_hash(cluster_with().spec) == spec_hash(DEFAULTED.spec) != spec_hash(EDITED.spec)


@pytest.mark.parametrize("former", FORMER_HASHES)
def test_a_former_hash_fits_with_or_without_them(former):
    marks = {"ray.io/kuberay-version": "trimtab-1", "ray.io/upgrade-strategy-recreate-hash": former}
    head = Pod(metadata={"annotations": marks})
    assert (predates_an_edit(head, DEFAULTED), predates_an_edit(head, EDITED)) == (False, True)


def test_no_pod_is_replaced_where_only_some_variables_had_the_default_written_out():
    def cluster(*files):
        env = [
            {"name": f"V{n}", "valueFrom": {"fileKeyRef": {"key": "k"} | each}}
            for n, each in enumerate(files)
        ]
        return stored(ray_cluster(headGroupSpec={"template": template(env=env)}))

    written = {"optional": False}
    former = digest(_essence(hashed_part(cluster(written, {}).stored_json()["spec"], None)))
    marks = {"ray.io/kuberay-version": "trimtab-1", "ray.io/upgrade-strategy-recreate-hash": former}
    assert not predates_an_edit(Pod(metadata={"annotations": marks}), cluster(written, written))
