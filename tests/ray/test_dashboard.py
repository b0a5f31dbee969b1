"""What is sent on the direct path, which the SDK cannot withhold by itself."""

import pytest

from tests.ray.building import DEFAULTS, stored
from tests.ray.manifests import C, ray_cluster
from trimtab.controllers.ray import direct
from trimtab.controllers.ray.dashboard import Dashboard


class Context:
    def __init__(self, allows=True):
        self.allows, self.asked = allows, []

    def settings(self, _):
        return DEFAULTS

    def get(self, kind, name):
        return None

    def may(self, action):
        self.asked.append(action)
        return self.allows


@pytest.fixture
def sent(monkeypatch):
    methods = []

    def send(method, *_):
        methods.append(method)
        return 200, b'{"applications": {}}'

    monkeypatch.setattr(direct, "send", send)
    return methods


@pytest.mark.parametrize(("allows", "changes"), [(False, []), (True, ["POST", "POST", "PUT"])])
def test_nothing_in_ray_is_changed_without_asking(sent, allows, changes):
    ctx = Context(allows)
    dashboard = Dashboard(stored(ray_cluster()), ctx)
    dashboard.applications()
    dashboard.submit({"submission_id": "one"})
    dashboard.stop("one")
    dashboard.deploy({})
    assert sent == ["GET", *changes]
    actions = "submit job one", "stop job one", "deploy Serve's config"
    assert ctx.asked == [f"{action} on RayCluster {C}" for action in actions]
