"""`apply` repairs what a server-side apply would, and what has converged costs no request."""

import base64
import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest

from tests.client.servers import bare_certificate, data, listening, serving_context
from tests.engine import gadget_maker
from tests.engine.histories import applied, check_random_history, put, unhurried
from tests.engine.intents import INTENTS, claims
from tests.engine.passes import MANAGER, Gadget
from trimtab import ConfigMap, Controller, Deployment, Key, Secret, Service
from trimtab.engine.children import INTENT, as_intent
from trimtab.kinds import (
    MutatingWebhookConfiguration,
    NetworkPolicy,
    PersistentVolumeClaim,
    RoleBinding,
    StatefulSet,
)
from trimtab.plan import prediction
from trimtab.testing import Fleet, Harness, eventually

pytestmark = pytest.mark.usefixtures("gadgets")


def site(kind=Deployment, spec=None, **pod):
    variable = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    main = {"name": "web", "image": "web:1", "env": [variable], "ports": [{"containerPort": 80}]}
    template = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [main], **pod}}
    usual = {"replicas": 0, "selector": {"matchLabels": {"app": "a"}}, "template": template}
    return kind(metadata={"name": "a"}, spec=usual | (spec or {}))


def pod_of(body):
    return body["spec"]["template"]["spec"]


BINDING = RoleBinding(
    metadata={"name": "a"},
    roleRef={"kind": "Role", "name": "admin"},
    subjects=[{"kind": "User", "name": "ann"}, {"kind": "ServiceAccount", "name": "app"}],
)


@pytest.mark.parametrize("kind", INTENTS)
def test_g11_after_apply_the_server_has_nothing_to_change_and_is_not_asked(passes, kind):
    assert sum(check_random_history(passes, kind, seed) for seed in range(3)) > 0


def test_g11_a_subject_added_to_our_role_binding_is_removed(passes, cluster):
    ours = applied(passes, BINDING).subjects
    put(cluster, RoleBinding, "a", lambda b: b["subjects"].append({"kind": "User", "name": "eve"}))
    assert applied(passes, BINDING).subjects == ours


def test_g11_a_rule_added_to_an_empty_ingress_is_removed(passes, cluster):
    closed = NetworkPolicy(metadata={"name": "a"}, spec={"podSelector": {}, "ingress": []})
    applied(passes, closed)
    cluster.patch(NetworkPolicy, "a", {"spec": {"ingress": [{}]}})
    assert "ingress" not in applied(passes, closed).spec


def test_g11_a_removed_false_is_put_back(passes, cluster):
    wanted = site(automountServiceAccountToken=False)
    applied(passes, wanted)
    put(cluster, Deployment, "a", lambda body: pod_of(body).pop("automountServiceAccountToken"))
    assert pod_of(applied(passes, wanted).to_json())["automountServiceAccountToken"] is False


def test_g11_swapped_init_containers_are_put_back_in_order(passes, cluster):
    wanted = site(initContainers=[{"name": name, "image": "a"} for name in ("first", "second")])
    applied(passes, wanted)
    put(cluster, Deployment, "a", lambda body: pod_of(body)["initContainers"].reverse())
    repaired = pod_of(applied(passes, wanted).to_json())["initContainers"]
    assert [each["name"] for each in repaired] == ["first", "second"]


def test_g11_a_struct_that_the_intent_empties_stays(passes):
    def secured(**context):
        return site(
            StatefulSet, containers=[{"name": "a", "image": "a", "securityContext": context}]
        )

    applied(passes, secured(runAsUser=1))
    assert pod_of(applied(passes, secured()).to_json())["containers"][0]["securityContext"] == {}


def test_g11_what_others_add_is_left_and_costs_no_request(passes, cluster):
    wanted = site(spec={"replicas": None, "paused": True})
    applied(passes, wanted)

    def add(body):
        pod_of(body)["containers"].insert(0, {"name": "sidecar", "image": "proxy"})
        body["spec"]["replicas"] = 5

    put(cluster, Deployment, "a", add)
    live = applied(passes, wanted).to_json()
    assert (len(pod_of(live)["containers"]), live["spec"]["replicas"], passes.sent) == (2, 5, [])


@pytest.mark.parametrize(
    "wanted",
    [
        ConfigMap(metadata={"name": "a"}, data={"empty": ""}),
        Secret(metadata={"name": "a"}, stringData={"password": "sesame"}),
        Service(metadata={"name": "a"}, spec={"selector": {"a": "b"}, "ports": [{"port": 80}]}),
        BINDING,
        site(hostPID=False),
        site(StatefulSet, {"volumeClaimTemplates": claims()}),
    ],
    ids=lambda each: each.kind.name,
)
def test_g11_usual_children_are_judged_without_the_server_or_the_store(passes, wanted):
    applied(passes, wanted)
    applied(passes, wanted)
    assert (passes.sent, passes.recalls, passes.memory) == ([], 0, {})


def test_g11_the_server_is_asked_once_whatever_else_changes(passes, cluster):
    wanted = Gadget(metadata={"name": "a"}, spec={"atomic": [{"name": "a"}]})
    applied(passes, wanted)
    passes.memory.clear()
    applied(passes, wanted)
    assert passes.sent == ["DRY"]
    cluster.patch(Gadget, "a", {"status": {"phase": "Up"}}, "status")
    cluster.patch(Gadget, "a", {"metadata": {"labels": {"theirs": "x"}}})
    applied(passes, wanted)
    assert passes.sent == []


def test_g11_a_go_clients_spelling_of_a_custom_child_is_no_drift(passes, cluster):
    def spec(cpu):
        return {"template": {"containers": [{"resources": {"limits": {"cpu": cpu}}}]}}

    wanted = Gadget(metadata={"name": "a"}, spec=spec(1))
    applied(passes, wanted)
    cluster.patch(Gadget, "a", {"spec": spec("1") | {"on": True}})
    assert applied(passes, wanted).spec["template"] == spec("1")["template"]


def test_g11_the_mark_is_the_one_that_earlier_releases_stored():
    config = ConfigMap(metadata={"name": "a", "labels": None}, data={"a": "b"})
    secret = Secret(metadata={"name": "a"}, stringData={"a": "b"}, type=None)
    marks = [
        as_intent(e.kind, e.to_json())["metadata"]["annotations"][INTENT] for e in (config, secret)
    ]
    assert marks == ["d3960c830af93e3a1aa5", "74221891887de29fcfe0"]


class Rewriting(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        patch = base64.b64encode(json.dumps(self.server.operations).encode()).decode()
        answer = {"uid": request["request"]["uid"], "allowed": True}
        answer |= {"patchType": "JSONPatch", "patch": patch}
        body = json.dumps(request | {"request": None, "response": answer}).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def rewriting(cluster, folder, verbs, operations):
    root = bare_certificate("root", is_authority=True)
    tls = serving_context(folder, bare_certificate("hook", root))
    with listening(Rewriting, tls, operations=operations) as server:
        hook = {
            "name": "rewrite.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": f"https://{server.address}",
                "caBundle": data(root.certificate_pem),
            },
            "namespaceSelector": {
                "matchLabels": {"kubernetes.io/metadata.name": cluster.namespace}
            },
            "rules": [
                {
                    "apiGroups": ["apps"],
                    "apiVersions": ["v1"],
                    "resources": ["deployments"],
                    "operations": verbs,
                }
            ],
        }
        kind, name = MutatingWebhookConfiguration, cluster.namespace
        cluster.create(kind(metadata={"name": name}, webhooks=[hook]))
        try:
            probe = site(tolerations=[{"key": "a", "operator": "Exists"}]).to_json()
            probe["metadata"]["namespace"] = cluster.namespace
            eventually(
                lambda: (
                    "mirror"
                    in str(cluster.api.apply(Deployment.kind, probe, "probe", dry_run=True))
                )
            )
            yield
        finally:
            cluster.api.delete(kind.kind, Key("", name))


@pytest.mark.parametrize("verbs", [["CREATE"], ["CREATE", "UPDATE"]], ids=" ".join)
def test_g11_what_a_webhook_rewrote_is_not_written_again(passes, cluster, tmp_path, verbs):
    pod, tolerance = "/spec/template/spec", {"key": "a", "operator": "Exists"}
    operations = [
        {"op": "add", "path": f"{pod}/containers/0/image", "value": "mirror/web:1"},
        {"op": "add", "path": f"{pod}/tolerations", "value": [tolerance, {"operator": "Exists"}]},
    ]
    wanted = site(tolerations=[tolerance])
    with rewriting(cluster, tmp_path, verbs, operations):
        first = applied(passes, wanted)
        applied(passes, wanted)
        assert passes.sent == []

        passes.memory.clear()  # As after an upgrade.
        assert applied(passes, wanted).spec == first.spec
        assert passes.sent == ["GET"]
        applied(passes, wanted)
        assert passes.sent == []
        intent = as_intent(wanted.kind, passes.new()._as_child(wanted, owned=True))
        live = cluster.get(Deployment, "a")
        assert prediction.applied(live, intent, MANAGER) == live


def test_g11_an_edit_under_our_managers_name_is_repaired_too(passes, cluster):
    ours = applied(passes, BINDING)
    forged = as_intent(BINDING.kind, passes.new()._as_child(BINDING, owned=True))
    cluster.api.apply(
        BINDING.kind, forged | {"subjects": [{"kind": "User", "name": "eve"}]}, MANAGER
    )
    assert applied(passes, BINDING).subjects == ours.subjects


def test_g11_a_harness_sees_no_write_to_a_converged_custom_child(cluster):
    controller = Controller("gadgets", ConfigMap, owns=[Gadget])

    @controller.reconcile
    def reconcile(config, ctx):
        if config.name == "a":
            ctx.apply(Gadget(metadata={"name": "a"}, spec={"atomic": [{"name": "a"}]}))

    harness = Harness(cluster, controller)
    cluster.create(ConfigMap(metadata={"name": "a"}))
    assert harness.settle() == ["apply Gadget/a"]
    cluster.patch(Gadget, "a", {"spec": {"on": True}})
    assert harness.settle() == []
    cluster.patch(Gadget, "a", {"spec": {"atomic": [{"name": "a"}, {"name": "b"}]}})
    assert harness.settle() == ["apply Gadget/a"]


def repeated(passes, kind, write):
    """The requests of a second pass that asks for the same."""
    for _ in range(2):
        unhurried(lambda: write(ctx := passes.new(), ctx.get(kind, "a")))
    return passes.sent


@pytest.mark.parametrize(
    "changes",
    [
        {"spec": {"template": {"spec": {"overhead": {"cpu": "1000m"}, "runtimeClassName": "a"}}}},
        {"spec": {"serviceName": "", "minReadySeconds": 0}},
        {"spec": {"revisionHistoryLimit": None}},
        {"spec": {"template": {"spec": {"containers": [{"name": "new", "image": "new:1"}]}}}},
    ],
    ids=["a quantity", "zeros", "a default that comes back", "a list with defaults"],
)
def test_g11_a_patch_that_the_server_respells_is_sent_once(passes, cluster, changes):
    kind = StatefulSet
    cluster.create(site(kind))
    assert repeated(passes, kind, lambda ctx, live: ctx.patch(live, changes)) == []


def test_g11_a_patch_to_zero_is_sent_each_time_that_it_is_needed(passes, cluster):
    cluster.create(ConfigMap(metadata={"name": "a"}))
    for _ in range(2):
        live = ConfigMap.from_json(cluster.patch(ConfigMap, "a", {"data": {"a": "b"}}))
        assert passes.new().patch(live, {"data": {"a": ""}}).data == {"a": ""}


def test_g11_a_patch_to_a_pointers_zero_is_sent(passes, cluster):
    cluster.create(site(StatefulSet))
    zero = {"spec": {"template": {"spec": {"automountServiceAccountToken": False}}}}
    live = unhurried(lambda: (ctx := passes.new()).patch(ctx.get(StatefulSet, "a"), zero))
    assert pod_of(live.to_json())["automountServiceAccountToken"] is False


def test_g11_a_secrets_text_is_patched_once(passes, cluster):
    cluster.create(Secret(metadata={"name": "a"}))
    changes = {"stringData": {"a": "b"}}
    assert repeated(passes, Secret, lambda ctx, live: ctx.patch(live, changes)) == []
    assert cluster.get(Secret, "a")["data"] == {"a": "Yg=="}


@pytest.mark.parametrize(
    ("obj", "status"),
    [
        (
            PersistentVolumeClaim(metadata={"name": "a"}, spec=claims()[0]["spec"]),
            {"phase": "Pending", "allocatedResources": {"storage": "1024Mi"}, "accessModes": []},
        ),
        (Gadget(metadata={"name": "a"}), {"phase": "Up"}),
    ],
    ids=["respelt", "given a default"],
)
def test_g11_a_status_that_the_server_respells_is_written_once(passes, cluster, obj, status):
    cluster.create(obj)
    assert repeated(passes, type(obj), lambda ctx, live: ctx.set_status(live, status)) == []
    assert cluster.get(type(obj), "a")["status"].keys() > {"phase"}


def test_another_status_is_written_without_asking_the_store(passes, cluster):
    cluster.create(Gadget(metadata={"name": "a"}))
    for phase in ("Up", "Down", ""):
        ctx = passes.new()
        ctx.set_status(ctx.get(Gadget, "a"), {"phase": phase, "mode": "plain"})
        assert (passes.sent, passes.recalls) == (["PATCH"], 0)


def test_g11_imposing_on_a_cached_object_writes_only_a_change(passes, cluster):
    theirs = ConfigMap(metadata={"name": "a", "namespace": cluster.namespace}, data={"a": "b"})

    def impose(ctx, live):
        return ctx.impose(theirs, live, manager="them")

    cluster.create(theirs)
    assert repeated(passes, ConfigMap, impose) == []
    cluster.patch(ConfigMap, "a", {"data": {"a": "edited"}})
    assert repeated(passes, ConfigMap, impose) == []
    assert cluster.get(ConfigMap, "a")["data"] == {"a": "b"}


def test_g11_no_worker_asks_about_a_converged_child(control_plane, cluster, proxy, tmp_path):
    def requests():
        return [each.method for each in proxy.requests if "/gadgets/a" in each.path]

    config = {"lease": "2s", "controllers": {"maker": {"namespaces": [cluster.namespace]}}}
    options = {"load": [gadget_maker.__file__], "env": {"KUBECONFIG": str(proxy.kubeconfig)}}
    with Fleet(control_plane, tmp_path, config=config, **options) as fleet:
        fleet.start("watch", "worker", "worker")
        cluster.create(ConfigMap(metadata={"name": "a"}))
        eventually(lambda: "data" in cluster.get(ConfigMap, "a"))
        fleet.await_idle("maker")
        for phase in "abcdef":
            cluster.patch(Gadget, "a", {"status": {"phase": phase}}, "status")
            eventually(lambda p=phase: cluster.get(ConfigMap, "a")["data"]["seen"] == p)
        assert requests() == ["PATCH"]

        cluster.patch(Gadget, "a", {"spec": {"atomic": [{"name": "ours"}, {"name": "theirs"}]}})
        eventually(lambda: len(cluster.get(Gadget, "a")["spec"]["atomic"]) == 1)
