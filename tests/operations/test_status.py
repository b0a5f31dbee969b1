import signal
from importlib.metadata import version

from tests.support.probes import Probe
from tests.support.proxy import write_kubeconfig
from trimtab.sandbox.ports import free_port
from trimtab.store.status import About
from trimtab.testing import eventually


def problems(cli, rig):
    return " ".join(cli(rig, "status", "-o", "json").json["problems"])


def test_it_shows_roles_queues_and_failures_by_cause(launch, cli):
    roles = ["watch", "worker", "worker", "beat", "webhook"]
    rig = launch("alpha", "gamma", roles=(), stuck_after=2, alpha={"concurrency": 1})
    rig.install()
    rig.start(*roles)
    for name in ("a", "b", "c", "d"):
        rig.create(name, team="gamma", fault="raise")
    rig.create("e", team="gamma", fault="terminal")
    rig.create("f", team="gamma", value="stuck")
    rig.create("busy", gate="done")
    rig.await_start("busy")
    rig.create("waiting")

    def once_all_are_stuck():
        status = cli(rig, "status", "-o", "json", TRIMTAB_STUCK_AFTER=2).json
        return sum(len(t["objects"]) for t in status["troubles"] if t["stuck"]) == 6 and status

    status = eventually(once_all_are_stuck)
    assert status["problems"] == []
    assert [p["role"] for p in status["processes"]] == ["beat", "watch", "worker", "worker"]
    assert {p["version"] for p in status["processes"]} == {version("trimtab")}
    assert [w["detail"] for w in status["webhooks"]] == [f"version {version('trimtab')}"]
    alpha, gamma = status["controllers"]
    assert alpha["leader"].endswith(f"-{rig.processes('watch')[0].pid}")
    assert (alpha["queued"], alpha["running"], alpha["limit"], status["limit"]) == (1, 1, 1, 100)
    assert alpha["longest_wait_seconds"] > 0
    assert gamma["failing"] == 5
    assert {(s["state"], s["events_behind"]) for s in alpha["streams"]} == {("watching", 0)}
    assert [(t["reason"], t["message"], len(t["objects"])) for t in status["troubles"]] == [
        ("RuntimeError", "RuntimeError: as asked", 4),
        ("AsAsked", "as asked", 1),
        ("Stuck", "it says so", 1),
    ]
    assert cli(rig, "status", "-o", "json", "-n", "other").json["troubles"] == []

    table = cli(rig, "status")
    assert table.code == 0
    assert "gamma: 4 failing for" in table.out
    assert " and 1 more" in table.out
    assert "1 beat, 1 watch, 2 worker; version" in table.out
    assert Probe.kind.resource not in table.out
    assert Probe.kind.resource in cli(rig, "status", "-o", "wide").out

    rig.journal.open_gate("done")
    for role in ("beat", "webhook"):
        rig.processes(role)[0].signal(signal.SIGTERM)
    eventually(lambda: not rig.processes("beat") and not rig.processes("webhook"))
    said = problems(cli, rig)
    assert "No beat is running" in said
    assert "no answer from here" in said


def test_it_counts_the_events_that_a_stream_is_behind(launch, cli):
    rig = launch(roles=["watch", "worker"], lease="10s")
    rig.processes("watch")[0].signal(signal.SIGSTOP)
    for name in ("a", "b", "c"):
        rig.create(name)
    (alpha,) = cli(rig, "status", "-o", "json").json["controllers"]
    behind = {s["resource"]: s["events_behind"] for s in alpha["streams"]}
    assert behind == {Probe.kind.resource: 3, "configmaps": 0, "secrets": 0}


def test_it_names_what_is_missing_or_refused(launch, cli, proxy):
    rig = launch(roles=["worker"])
    eventually(lambda: "alpha: no watcher leads it" in problems(cli, rig))

    proxy.fault = lambda request: 404 if "/probes" in request.path else None
    rig.start("watch")
    eventually(lambda: f"waiting for the CRD {Probe.kind.resource}" in problems(cli, rig))
    proxy.fault = lambda request: 403 if "/probes" in request.path else None
    eventually(lambda: f"{Probe.kind.resource} is failing: HTTP 403" in problems(cli, rig))

    proxy.fault = lambda request: None
    rig.processes("worker")[0].kill()
    eventually(lambda: "alpha: no worker with" in problems(cli, rig))
    rig.store.redis.config_set("maxmemory", 1)
    assert "Redis is short of room" in problems(cli, rig)


def test_it_answers_with_either_layer_down_and_names_it(launch, cli, tmp_path):
    rig = launch(roles=["watch", "worker"])
    rig.create("a", fault="terminal")
    eventually(lambda: rig.state().failing)
    nowhere = f"127.0.0.1:{free_port()}"
    write_kubeconfig(tmp_path / "down", f"http://{nowhere}", "token")
    no_api = {"KUBECONFIG": tmp_path / "down"}
    no_redis = {"TRIMTAB_REDIS_URL": f"redis://:hunter2@{nowhere}"}
    about_a = "explain", "probe/a", "-n", rig.cluster.namespace

    answer = cli(rig, "status", "-o", "json", **no_api)
    assert (answer.code, answer.json["api_server"]["ok"], answer.json["redis"]["ok"]) == (
        1,
        False,
        True,
    )
    assert [(t["reason"], t["message"]) for t in answer.json["troubles"]] == [("AsAsked", "")]
    assert "alpha: failed:" in cli(rig, *about_a, **no_api).out

    answer = cli(rig, "status", **no_redis)
    assert answer.code == 1
    assert answer.out.startswith(f"! Redis cannot be used: Redis at {nowhere}")
    assert "hunter2" not in answer.out
    assert "! Redis cannot be used" in cli(rig, *about_a, **no_redis).out

    assert cli(rig, "status", **no_api, **no_redis).out.count("cannot be used") == 2


def test_looking_claims_no_redis_and_refuses_a_foreign_or_forged_one(launch, cli):
    rig = launch(roles=())
    assert "belongs to installation trimtab" in cli(rig, "status", TRIMTAB_INSTALLATION="other").out
    alpha = rig.setup.controllers["alpha"]
    about = About.of(alpha, alpha.streams).model_dump_json()
    rig.store.redis.hset(
        rig.key("controller", "alpha"), "about", about.replace('"probes"', '"pods/a/proxy"')
    )
    rig.store.redis.sadd(rig.key("controllers"), "alpha")
    assert "something else has changed Trimtab's keys" in cli(rig, "status").out
    rig.store.redis.flushall()
    assert "No fleet is using this Redis" in cli(rig, "status").out
    assert rig.store.redis.dbsize() == 0
