import base64

import yaml

from tests.support.probes import Probe
from tests.support.tenants import tenant
from trimtab import ConfigMap, Secret
from trimtab.testing import eventually


def test_it_shows_each_reconcile_with_its_cause_and_writes(launch, cli, explain):
    rig = launch(roles=["watch", "worker"], log_level="debug", log_format="json")
    namespace = rig.cluster.namespace
    rig.create("a", children=1, report=True, value="one")
    rig.await_run("a", count=2)
    rig.await_idle()
    (child,) = rig.cluster.names(ConfigMap, "!for")[:1]
    rig.cluster.delete(ConfigMap, child)
    rig.await_run("a", count=4)
    rig.await_idle()
    rig.maintenance.resync("alpha")
    rig.await_run("a", count=5)
    rig.await_idle()

    account = explain(rig, "a")
    assert account["state"] == "idle"
    passes = account["reconciles"][::-1]
    assert [each["cause"] for each in passes[:5]] == [
        f"Probe {namespace}/a appeared",
        "its own write",
        f'ConfigMap {namespace}/{child} was deleted, or left the selector "for"',
        "its own write",
        "resync",
    ]
    first = passes[0]
    assert first["writes"] == [
        {"verb": "create", "kind": "ConfigMap", "object": f"{namespace}/{child}"},
        {"verb": "patch", "kind": "Probe", "object": f"{namespace}/a", "fields": ["status.seen"]},
    ]
    assert first["worker"].endswith(f"-{rig.processes('worker')[0].pid}")
    assert first["seconds"] > 0
    assert f'"reconcile_id": "{first["id"]}"' in rig.log("worker")

    table = cli(rig, "explain", "probe/a", "-n", namespace).out
    assert f"  patch Probe {namespace}/a: status.seen\n" in table
    assert "Owned by probe/a" in cli(rig, "explain", "cm", child, "-n", namespace).out

    rig.cluster.delete(Probe, "a")
    eventually(lambda: explain(rig, "a")["reconciles"][0]["result"] == "gone")
    assert explain(rig, "a")["state"] == "absent"


def test_it_takes_names_as_kubectl_does(launch, cli, proxy, tmp_path):
    rig = launch(roles=["watch", "worker"])
    namespace = rig.cluster.namespace
    rig.create("a")
    for words in (["Probe/a"], ["probes", "a"], [f"{Probe.kind.resource}/a"]):
        assert cli(rig, "explain", *words, f"--namespace={namespace}").code == 0

    kubeconfig = yaml.safe_load(proxy.kubeconfig.read_text())
    kubeconfig["contexts"][0]["context"]["namespace"] = namespace
    (tmp_path / "here").write_text(yaml.safe_dump(kubeconfig))
    assert cli(rig, "explain", "probe/a", KUBECONFIG=tmp_path / "here").code == 0

    for words, error in {
        "explain probe/a": "Probe default/a not found",
        "explain prob/a": "prob: unknown kind; did you mean probe?",
        "explain probe": "name it as KIND/NAME",
        "explain probe/..": "cannot name an object",
        "requeue probe/a": "Probe default/a not found",
        "pause controller/alpah": "did you mean alpha?",
        "pause ns/default": "no controller reconciles namespaces",
    }.items():
        answer = cli(rig, *words.split())
        assert (answer.code, answer.out, answer.err.count("\n")) == (2, "", 1)
        assert error in answer.err


def test_it_says_why_an_object_is_not_being_reconciled(launch, cli, explain):
    rig = launch(roles=["watch", "worker"], alpha={"concurrency": 1})
    rig.create("foreign", team="beta")
    rig.create("timer", requeue=3600)
    rig.create("failed", fault="terminal")
    rig.await_run("timer")
    rig.await_run("failed")
    rig.create("busy", gate="done")
    rig.await_start("busy")
    rig.create("waiting")
    rig.await_delivery()

    for name, (state, why) in {
        "foreign": ("unwatched", "its labels do not match team"),
        "timer": ("delayed", "it runs again in 59m"),
        "failed": ("failed", "only a change"),
        "busy": ("running", f"-{rig.processes('worker')[0].pid} has been at it"),
        "waiting": ("queued", "number 1 in line, and waits for room under the controller's limit"),
    }.items():
        account = explain(rig, name)
        assert account["state"] == state
        assert why in account["why"]

    rig.processes("worker")[0].kill()
    eventually(lambda: "no worker" in explain(rig, "waiting")["why"])
    rig.journal.open_gate("done")
    rig.start("worker")
    rig.await_run("busy")
    rig.await_idle()
    again, lost = explain(rig, "busy")["reconciles"]
    assert (lost["result"], again["cause"]) == ("lost", "an expired lease")

    for name in ("timer", "failed"):
        assert cli(rig, "requeue", "probe", name, "-n", rig.cluster.namespace).code == 0
        rig.await_run(name, count=2)
        rig.await_idle()
        assert explain(rig, name)["reconciles"][0]["cause"] == "a request"
    assert "do not match" in cli(rig, "requeue", "probe/foreign", "-n", rig.cluster.namespace).err


def test_errors_keep_secrets_out_and_text_as_text(launch, cli, explain):
    rig = launch(roles=["watch", "worker"])
    password = base64.b64encode(b"hunter2-password\n").decode()
    rig.cluster.create(Secret(metadata={"name": "s"}, data={"password": password}).to_json())
    rig.create("a", secret="s", fault="quote", value="\x1b[2J\nforged row")
    (failure, *_) = eventually(lambda: explain(rig, "a")["reconciles"])
    assert failure["error"] == "ValueError: \x1b[2J\nforged row [redacted] b'[redacted]'"

    table = cli(rig, "explain", "probe/a", "-n", rig.cluster.namespace).out
    assert r"error: ValueError: \x1b[2J\nforged row" in table
    assert "Traceback" in rig.log("worker")
    for text in (table, cli(rig, "status").out, rig.log("worker")):
        assert "[redacted]" in text
        assert "hunter2" not in text
        assert password not in text
    assert not any(
        b"forged" in b"".join(rig.store.redis.lrange(key, 0, -1))
        for key in rig.store.redis.keys("trimtab:history:*")
    )


def test_a_paused_object_is_left_alone_until_it_is_resumed(launch, cli, explain):
    rig = launch("gamma", roles=["watch", "worker"])
    target = "probe/a", "-n", rig.cluster.namespace
    rig.create("a", team="gamma")
    rig.await_run("a", count=2)
    assert cli(rig, "pause", *target).out == f"Probe {rig.cluster.namespace}/a paused\n"
    rig.change("a", value="new")
    rig.await_idle("gamma")
    assert explain(rig, "a", "gamma")["state"] == "paused"
    assert "but the object is paused" in cli(rig, "requeue", *target).out
    rig.await_idle("gamma")
    assert rig.journal.runs("a", "new") == []
    cli(rig, "resume", *target)
    rig.await_run("a", "new")

    cli(rig, "pause", *target)
    rig.cluster.delete(Probe, "a")
    rig.await_idle("gamma")
    assert rig.cluster.exists(Probe, "a")
    cli(rig, "resume", *target)
    eventually(lambda: not rig.cluster.exists(Probe, "a"))


def test_g10_only_an_administrator_pauses_or_resumes(launch, cli, explain, control_plane):
    rig = launch("gamma", roles=[], installation="tenants", carries_over=True)
    namespace, mark = rig.cluster.namespace, {"annotations": {"trimtab/paused": "true"}}
    user = tenant(control_plane, namespace, Probe)

    def trimtab(*words, **env):
        return cli(rig, *words, TRIMTAB_INSTALLATION="tenants", **env)

    for name in ("earlier", "later"):
        rig.create(name, team="gamma")
    user.patch(Probe, "earlier", {"metadata": mark})
    rig.start("watch", "worker")
    rig.await_run("later")
    (carried,) = trimtab("status", "-o", "json").json["paused_objects"]
    assert (carried["namespace"], carried["name"]) == (namespace, "earlier")
    assert "probes.test.trimtab.example/earlier" in trimtab("status").out

    assert trimtab("pause", "probe/later", "-n", namespace, KUBECONFIG=user.kubeconfig).code == 2
    user.patch(Probe, "later", {"metadata": mark, "spec": {"value": "new"}})
    rig.await_run("later", "new")
    assert rig.cluster.events("NotPaused")
    rig.cluster.delete(Probe, "later")
    eventually(lambda: not rig.cluster.exists(Probe, "later"))

    user.patch(Probe, "earlier", {"metadata": {"annotations": None}})
    rig.store.redis.flushall()
    rig.await_serving()
    rig.await_idle("gamma")
    assert rig.journal.runs("earlier") == []
    trimtab("resume", "probe/earlier", "-n", namespace, TRIMTAB_REDIS_URL="redis://127.0.0.1:1")
    rig.await_run("earlier")
    assert trimtab("status", "-o", "json").json["paused_objects"] == []


def test_a_controllers_pause_outlasts_redis(launch, cli, explain):
    rig = launch("alpha", "beta", roles=["watch", "worker"], installation="pausing")

    def trimtab(*words):
        return cli(rig, *words, TRIMTAB_INSTALLATION="pausing")

    def only_beta_works(name):
        rig.create(f"{name}-alpha")
        rig.await_delivery()
        rig.create(f"{name}-beta", team="beta")
        rig.await_run(f"{name}-beta")
        assert rig.state().paused
        assert rig.journal.runs(f"{name}-alpha") == []

    assert trimtab("pause", "controller/alpha").out == "controller/alpha paused\n"
    only_beta_works("before")
    rig.store.redis.flushall()
    rig.await_serving()
    only_beta_works("after")
    assert "alpha is paused" in trimtab("status").out

    trimtab("resume", "controller", "alpha")
    rig.await_run("before-alpha")
    rig.await_run("after-alpha")

    paused = {"data": {"beta": "by hand"}}
    rig.cluster.api.patch(ConfigMap.kind, ("trimtab-system", "pausing-paused"), paused)
    eventually(lambda: rig.state("beta").paused)
