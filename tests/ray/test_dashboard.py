"""What is sent on the direct path, and where to. No call leaves the process."""

import base64
import json

import pytest

from tests.ray.building import DEFAULTS, ago, running, stored
from tests.ray.manifests import C, head_of, ray_cluster
from tests.ray.options import KUBERNETES_TOKENS
from trimtab import ConfigMap, Pod, Secret, merged
from trimtab.controllers.ray.dashboard import Dashboard, Unanswered
from trimtab.controllers.ray.pods.build import head_pod

STATUS = {"head": {"podName": "head", "podIP": "127.0.0.9"}}
JOB = b'{"status": "RUNNING", "applications": {}}'


def owned_by(uid):
    return {"metadata": {"ownerReferences": [{"uid": uid, "controller": True}]}}


class Context:
    """Holds the head that `manifest` gives, with `changes`."""

    def __init__(self, manifest=None, changes=None, allows=True):
        self.allows, self.asked = allows, []
        pod = head_pod(stored(manifest or ray_cluster()), DEFAULTS)
        fields = merged(owned_by("u1") | {"status": {"podIP": "127.0.0.2"}}, changes or {})
        self.objects = {(Pod, "head"): running(pod, "head", **fields)}

    def settings(self, _):
        return DEFAULTS

    def get(self, kind, name, live=False):
        return self.objects.get((kind, name))

    def may(self, action):
        self.asked.append(action)
        return self.allows


@pytest.fixture
def sent(monkeypatch):
    calls = []

    def send(method, url, *, headers, **_):
        calls.append((method, url, headers.get("x-ray-authorization")))
        return 200, JOB

    monkeypatch.setattr("trimtab.controllers.ray.dashboard.http_call", send)
    return calls


def dashboard_of(ctx, **spec):
    return Dashboard(stored(ray_cluster(**spec), status=STATUS), ctx)


@pytest.mark.parametrize(("allows", "changes"), [(False, []), (True, ["POST", "POST", "PUT"])])
def test_nothing_in_ray_is_changed_without_asking(sent, allows, changes):
    ctx = Context(allows=allows)
    dashboard = dashboard_of(ctx)
    dashboard.serve()
    dashboard.submit({"submission_id": "one"})
    dashboard.stop("one")
    dashboard.deploy({})
    assert [method for method, *_ in sent] == ["GET", *changes]
    actions = "submit job one", "stop job one", "deploy Serve's config"
    assert ctx.asked == [f"{action} on RayCluster {C}" for action in actions]


@pytest.mark.parametrize(
    ("service", "port"),
    [
        ({"metadata": {"name": "127.0.0.1:1/path?x="}}, 8265),
        ({"metadata": {"name": "database"}}, 8265),
        ({"spec": {"type": "ExternalName", "externalName": "elsewhere.invalid"}}, 8265),
        ({"spec": {"ports": [{"name": "dashboard", "port": 80, "targetPort": 9000}]}}, 9000),
        ({"spec": {"ports": [{"name": "dashboard", "port": 80, "targetPort": "client"}]}}, 10001),
        ({"spec": {"ports": [{"name": "dashboard", "port": 80, "targetPort": "1@a/"}]}}, 8265),
    ],
)
def test_g10_no_service_leads_a_call_away_from_the_head(sent, service, port):
    dashboard_of(Context(), headGroupSpec={"headService": service}).job("a")
    assert sent == [("GET", f"http://127.0.0.2:{port}/api/jobs/a", None)]


@pytest.mark.parametrize(
    "changes",
    [
        owned_by("another"),
        {"metadata": {"ownerReferences": []}},
        {"metadata": {"labels": {"ray.io/node-type": "worker"}}},
        {"metadata": {"deletionTimestamp": ago(0)}},
        {"status": {"phase": "Failed"}},
        {"status": {"phase": "Pending"}},
    ],
)
def test_g10_only_a_running_head_of_the_clusters_own_is_called(sent, changes):
    with pytest.raises(Unanswered, match="has no running head"):
        dashboard_of(Context(changes=changes)).job("a")
    assert sent == []


def test_g10_a_jobs_id_cannot_leave_its_path(sent):
    with pytest.raises(Unanswered, match="step of a path"):
        dashboard_of(Context()).stop("../../../../secrets/x")
    assert sent == []


def test_g10_the_token_is_the_heads_whatever_the_spec_names_by_now(sent):
    ctx = Context(ray_cluster(authOptions={}))
    for name in (C, "another"):
        ctx.objects[Secret, name] = Secret(data={"auth_token": base64.b64encode(name.encode())})
    dashboard_of(ctx, authOptions={"secretName": "another"}).job("a")
    assert sent[0][2] == f"Bearer {C}"


@pytest.mark.parametrize(
    ("variable", "header"),
    [
        ({"valueFrom": {"configMapKeyRef": {"name": "mine", "key": "k"}}}, "Bearer sesame"),
        ({"value": "sesame"}, None),
    ],
)
def test_a_token_of_the_users_own_is_sent_unless_it_is_written_out(sent, variable, header):
    manifest = ray_cluster()
    head_of(manifest["spec"])["env"] = [{"name": "RAY_AUTH_TOKEN", **variable}]
    ctx = Context(manifest)
    ctx.objects[ConfigMap, "mine"] = ConfigMap(data={"k": "sesame\n"})
    dashboard_of(ctx).job("a")
    assert sent[0][2] == header


def test_g10_a_head_that_takes_kubernetes_tokens_is_never_called(sent):
    with pytest.raises(Unanswered, match="never sends its own token"):
        dashboard_of(Context(ray_cluster(**KUBERNETES_TOKENS))).job("one")
    assert sent == []


SERVE, PARTS, JOBS = "serve/applications/", "component_activities", "jobs/"
ENDED = {"status": "FAILED", "start_time": 1000, "end_time": 2000}
QUIET = {SERVE: {"applications": {}}, PARTS: {"driver": {"is_active": "INACTIVE"}}, JOBS: [ENDED]}


@pytest.fixture
def activity(monkeypatch):
    def activity(changes):
        def send(method, url, **_):
            reply = (QUIET | changes)[url.partition("/api/")[2]]
            return (reply, b"") if isinstance(reply, int) else (200, json.dumps(reply).encode())

        monkeypatch.setattr("trimtab.controllers.ray.dashboard.http_call", send)
        return dashboard_of(Context()).activity()

    return activity


@pytest.mark.parametrize(
    "changes",
    [
        {SERVE: {"applications": {"shop": {"status": "DEPLOY_FAILED"}}}},
        {PARTS: {"driver": {"is_active": "ACTIVE"}}},
        {PARTS: QUIET[PARTS] | {"notebook": {"is_active": "ACTIVE"}}},
        {JOBS: [ENDED, {"status": "PENDING"}]},
        {JOBS: [{"status": "RUNNING", "end_time": 0}]},
    ],
    ids=str,
)
def test_any_work_makes_a_cluster_busy(activity, changes):
    assert (activity({}).is_busy, activity(changes).is_busy) == (False, True)


def test_work_that_came_and_went_between_two_calls_shows_in_the_history(activity):
    deleted_since = {PARTS: {"driver": {"is_active": "INACTIVE", "last_activity_at": 3.5}}}
    replies = {}, {}, {JOBS: [ENDED, ENDED]}, {JOBS: [ENDED | {"end_time": 3000}]}, deleted_since
    assert len({activity(each).history for each in replies}) == 4


@pytest.mark.parametrize(
    "changes",
    [
        *({path: status} for path in QUIET for status in (404, 500)),
        {SERVE: {}},
        {PARTS: {}},
        {PARTS: {"driver": {"is_active": "ERROR"}}},
        {JOBS: {}},
        {JOBS: [{"status": "PAUSED"}]},
    ],
    ids=str,
)
def test_a_doubtful_answer_never_says_idle(activity, changes):
    with pytest.raises(Unanswered):
        activity(changes)
