"""The controllers in examples/: in this process, under faults, and in a fleet."""

import json
import threading
from wsgiref.simple_server import make_server

import pytest

from examples import bucket, restarter, website
from examples.bucket import Bucket, BucketSpec
from examples.website import Ingress, Website, WebsiteSpec
from trimtab import ApiError, ConfigMap, Deployment
from trimtab.testing import Fleet, Harness, check_faults, eventually

slow = pytest.mark.slow


class StorageService:
    def __init__(self, folder):
        self.folder, self.is_down = folder, False
        self._stand_in = bucket.stand_in(folder)

    def __call__(self, request, respond):
        if self.is_down:
            respond("503 Service Unavailable", [])
            return []
        return self._stand_in(request, respond)

    def quotas(self):
        return [json.loads(each.read_text())["quota"] for each in self.folder.iterdir()]

    def lose_everything(self):
        for each in self.folder.iterdir():
            each.unlink()


@pytest.fixture
def storage(tmp_path_factory):
    service = StorageService(tmp_path_factory.mktemp("buckets"))
    with make_server("127.0.0.1", 0, service) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield service
        server.shutdown()


def shop():
    return Website(metadata={"name": "shop"}, spec=WebsiteSpec(html="old", host="shop.example"))


def photos():
    return Bucket(metadata={"name": "photos"}, spec=BucketSpec())


def app(name, config=None, *, chosen=True):
    pod = {"containers": [{"name": "main", "image": "example.invalid/app"}]}
    if config:
        pod["volumes"] = [{"name": "config", "configMap": {"name": config}}]
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return Deployment(
        metadata={"name": name, "labels": {"example.com/restart": "true"} if chosen else {}},
        spec={"replicas": 0, "selector": {"matchLabels": {"app": name}}, "template": template},
    )


def template_annotations(cluster, name):
    return cluster.get(Deployment, name)["spec"]["template"]["metadata"].get("annotations", {})


def readiness(cluster):
    (condition,) = cluster.get(Website, "shop")["status"]["conditions"]
    return condition["status"], condition["observedGeneration"]


def test_a_website_is_published_changed_and_withdrawn(cluster):
    harness = Harness(cluster, website.websites)
    cluster.create(shop())
    harness.settle()
    assert readiness(cluster) == ("True", 1)
    assert cluster.get(Ingress, "shop")["spec"]["rules"][0]["host"] == "shop.example"
    before = template_annotations(cluster, "shop")

    cluster.patch(Website, "shop", {"spec": {"html": "new", "host": None}})
    harness.settle()
    assert readiness(cluster) == ("True", 2)
    assert cluster.get(ConfigMap, "shop")["data"] == {"index.html": "new"}
    assert template_annotations(cluster, "shop") != before
    assert not cluster.exists(Ingress, "shop")


def test_a_bucket_is_kept_through_drift_and_an_outage(cluster, storage):
    harness = Harness(cluster, bucket.buckets, settings={"url": storage.url})
    cluster.create(photos())
    harness.settle()
    storage.lose_everything()
    harness.settle()
    assert storage.quotas() == [1]

    storage.is_down = True
    cluster.delete(Bucket, "photos")
    with pytest.raises(ConnectionError, match="answered DELETE with 503"):
        harness.reconcile("photos")
    assert cluster.exists(Bucket, "photos")
    storage.is_down = False
    harness.settle()
    assert (storage.quotas(), cluster.exists(Bucket, "photos")) == ([], False)


def test_only_chosen_users_of_a_config_map_are_restarted(cluster):
    harness = Harness(cluster, restarter.restarter)
    for each in (app("user", "config"), app("other", "else"), app("shy", "config", chosen=False)):
        cluster.create(each)
    cluster.create(ConfigMap(metadata={"name": "config"}, data={"level": "1"}))
    harness.settle()
    cluster.patch(ConfigMap, "config", {"metadata": {"labels": {"no": "matter"}}})
    assert harness.settle() == []
    cluster.patch(ConfigMap, "config", {"data": {"level": "2"}})
    assert harness.settle() == ["patch Deployment/user"]


@slow
@pytest.mark.timeout(1200)
def test_a_website_withstands_faults(cluster):
    check_faults(test_a_website_is_published_changed_and_withdrawn, only="crash after")(cluster)


@slow
@check_faults
def test_no_fault_leaks_a_bucket(cluster, storage):
    storage.lose_everything()
    harness = Harness(cluster, bucket.buckets, settings={"url": storage.url})
    cluster.create(photos())
    harness.settle()
    cluster.patch(Bucket, "photos", {"spec": {"quotaGigabytes": 5}})
    harness.settle()
    assert storage.quotas() == [5]
    cluster.delete(Bucket, "photos")
    harness.settle()
    assert storage.quotas() == []


@slow
def test_all_run_in_one_fleet_with_only_their_permissions(
    control_plane, cluster, storage, tmp_path
):
    here = {"namespaces": [cluster.namespace]}
    sections = {"website": here, "restarter": here, "bucket": here | {"url": storage.url}}
    files = [each.__file__ for each in (website, bucket, restarter)]
    with Fleet(control_plane, tmp_path, load=files, config={"controllers": sections}) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("watch", "worker", "webhook")
        cluster.create(shop())
        cluster.create(photos())
        eventually(lambda: readiness(cluster) == ("True", 1) and storage.quotas() == [1], 120)
        cluster.delete(Bucket, "photos")
        eventually(lambda: not storage.quotas())

        eventually(lambda: cluster.create(app("user", "shop")))
        first = template_annotations(cluster, "user")[restarter.DIGEST]
        fleet.await_idle("restarter")
        assert cluster.get(Deployment, "user")["metadata"]["generation"] == 1
        cluster.patch(Website, "shop", {"spec": {"html": "new"}})
        eventually(lambda: template_annotations(cluster, "user")[restarter.DIGEST] != first)

        with pytest.raises(ApiError, match="volumes: mount a ConfigMap"):
            cluster.create(app("bare"))
        unmount = {"spec": {"template": {"spec": {"volumes": None}}}}
        leave = {"metadata": {"labels": {"example.com/restart": None}}}
        cluster.patch(Deployment, "user", unmount | leave)
