"""A plan's idea of server-side apply, held against a dry run on the real server."""

import pytest

from trimtab import Deployment, Key, merged
from trimtab.plan.prediction import applied, replaced


def deployment(cluster, labels=None, **container):
    main = {"name": "main", "image": "app:1", **container}
    template = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [main]}}
    spec = {"replicas": 0, "selector": {"matchLabels": {"app": "a"}}, "template": template}
    metadata = {"name": "a", "namespace": cluster.namespace, "labels": labels or {"app": "a"}}
    return Deployment(metadata=metadata, spec=spec).to_json()


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def substance(body):
    return body["metadata"]["labels"], body["spec"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({}, {"image": "app:2"}),
        ({"args": ["a", "b"]}, {"args": ["b"]}),
        ({"args": ["a"]}, {}),
        ({"env": variables(A="1", B="2")}, {"env": variables(B="3")}),
        ({"labels": {"app": "a", "old": "x"}}, {"labels": {"app": "a", "new": "y"}}),
        ({"labels": {"app": "a", "shared": "x"}}, {}),
        (
            {"ports": [{"containerPort": 1}, {"containerPort": 2}]},
            {"ports": [{"containerPort": 2}]},
        ),
        ({"resources": {"limits": {"cpu": "1"}}}, {"resources": {"limits": {"cpu": "1000m"}}}),
    ],
)
def test_an_apply_is_foreseen(cluster, first, second):
    api, kind = cluster.api, Deployment.kind
    api.apply(kind, deployment(cluster, **first), "ours")
    sidecar = {"spec": {"containers": [{"name": "sidecar", "image": "proxy"}]}}
    metadata = {"name": "a", "namespace": cluster.namespace, "labels": {"shared": "x"}}
    api.apply(kind, Deployment(metadata=metadata, spec={"template": sidecar}).to_json(), "theirs")
    live, intent = api.get(kind, Key(cluster.namespace, "a")), deployment(cluster, **second)

    real = api.apply(kind, intent, "ours", dry_run=True)

    assert substance(applied(live, intent, "ours")) == substance(real)


def test_a_replacement_differs_only_if_it_asks_for_something_new(cluster):
    live = cluster.create(deployment(cluster))
    assert replaced(live, deployment(cluster)) == live
    scaled = replaced(live, merged(deployment(cluster), {"spec": {"replicas": 2}}))
    assert (scaled["spec"]["replicas"], scaled["metadata"]["uid"]) == (2, live["metadata"]["uid"])
