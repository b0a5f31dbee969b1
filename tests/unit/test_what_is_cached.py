"""Our controllers keep little or nothing of other people's objects."""

import pytest

from trimtab import Namespace, Node, Pod, Service
from trimtab.controllers.codeflare import keys, wrappers
from trimtab.controllers.eno.synthesis.controller import syntheses
from trimtab.controllers.flyte.controller import actions
from trimtab.controllers.jobset.controller import jobsets
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.kinds import Event
from trimtab.sdk.controller import declaration_of
from trimtab.spec.streams import streams_of


def stream_for(controller, obj):
    (declared,) = [e for e in declaration_of(controller).with_parts if e.name == controller.name]
    (stream,) = [each for each in streams_of(declared, [], "") if each.kind == obj.kind]
    return stream


def owned(kind, api_version, owner, **fields):
    reference = {"apiVersion": api_version, "kind": owner, "name": "o", "controller": True}
    return kind(metadata={"name": "it", "ownerReferences": [reference]}, **fields)


def about(**regarding):
    return Event(metadata={"name": "it"}, regarding=regarding)


@pytest.mark.parametrize(
    ("controller", "obj", "is_kept"),
    [
        (jobsets, owned(Service, "jobset.x-k8s.io/v1alpha2", "JobSet"), True),
        (jobsets, Service(metadata={"name": "theirs"}), False),
        (clusters, owned(Service, "ray.io/v1alpha1", "RayCluster"), True),
        (clusters, owned(Service, "example.com/v1", "RayCluster"), False),
        (wrappers, Pod(metadata={"name": "it", "labels": {keys.WRAPPER: "w"}}), True),
        (wrappers, owned(Pod, "batch/v1", "Job"), True),
        (wrappers, owned(Pod, "ray.io/v1", "RayCluster"), True),
        (wrappers, owned(Pod, "apps/v1", "ReplicaSet"), False),
        (actions, about(kind="Pod", name="r1-a0-12"), True),
        (actions, about(kind="Pod", uid="only"), True),
        (actions, about(kind="JobSet", name="fshortened"), True),
        (actions, about(kind="Pod", name="web-5d9c7b-x2kqz"), False),
        (actions, about(kind="Node", name="node-1"), False),
    ],
)
def test_an_object_is_cached_only_if_it_may_be_ours(controller, obj, is_kept):
    stream = stream_for(controller, obj)
    assert stream.keeps(stream.trimmed(obj.to_json())) == is_kept


@pytest.mark.parametrize(
    ("controller", "kind"),
    [(wrappers, Pod), (wrappers, Node), (actions, Event), (syntheses, Namespace)],
)
def test_bulk_is_left_out(controller, kind):
    obj = kind(metadata={"name": "it", "annotations": {"a": "bulk"}}, status={"images": ["bulk"]})
    assert "bulk" not in str(stream_for(controller, obj).trimmed(obj.to_json()))


def test_a_pod_that_is_not_cached_still_counts_against_its_node():
    spec = {"nodeName": "n", "containers": [{"resources": {"requests": {"cpu": "2"}}}]}
    pod = owned(Pod, "apps/v1", "ReplicaSet", spec=spec)
    stream = stream_for(wrappers, pod)
    assert stream.amounts(stream.trimmed(pod.to_json()))["unlabelled_requests", "n 0"] == 2000
