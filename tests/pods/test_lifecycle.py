"""From the first init container to SIGKILL, and the logs of it all."""

import subprocess
from datetime import datetime

import psutil

from tests.pods.driver import IDLE, mount, python, shell, until
from trimtab import Pod
from trimtab.testing import eventually

SHARED = {"volumes": [{"name": "shared", "emptyDir": {}}]}
KEPT = {"finalizers": ["test.trimtab.dev/keep"]}
SIGNALS = {
    "name": "signals",
    "downwardAPI": {"items": [{"path": "all", "fieldRef": {"fieldPath": "metadata.annotations"}}]},
}


def sharing(script, name="main", **fields):
    return shell(script, name, volumeMounts=[mount("shared", "/shared")], **fields)


def probe(**action):
    return {"periodSeconds": 1, "timeoutSeconds": 30, "failureThreshold": 1, **action}


def awaiting(word):
    """Shell that waits until the test annotates the pod with this word."""
    return f"until grep -q {word} /signals/all; do sleep 0.05; done"


def signal(pods, name, word):
    pods.cluster.patch(Pod, name, {"metadata": {"annotations": {word: ""}}})


def processes_of(pods, name):
    node = psutil.Process(pods.plane.processes[-1].pid)
    found = []
    for process in node.children(recursive=True):
        try:
            if process.environ().get("HOSTNAME") == name:
                found.append(process)
        except psutil.Error:
            continue
    return found


def test_init_containers_run_in_order_and_sidecars_stop_last_in_reverse(pods):
    def sidecar(name):
        stop = f"echo {name} stops >> /shared/log; cat /shared/log; exit 0"
        script = f"trap '{stop}' TERM; echo {name} >> /shared/log; touch /tmp/up"
        started = probe(exec={"command": ["sh", "-c", until("/tmp/up")]})
        loop = f"{script}; while :; do sleep 0.05; done"
        return sharing(loop, name, restartPolicy="Always", startupProbe=started)

    initializers = [sidecar("first"), sharing("echo init >> /shared/log", "init"), sidecar("last")]
    pods.run("ordered", sharing("echo main >> /shared/log"), initContainers=initializers, **SHARED)
    story = ["first", "init", "last", "main", "last stops", "first stops"]
    assert pods.logs("ordered", "-c", "first").splitlines() == story


def test_a_failed_init_container_fails_the_pod_with_its_code_and_message(pods):
    failing = shell("printf 'no disk' > /dev/termination-log; exit 3", "init")
    pods.start("doomed", shell("true"), initContainers=[failing])
    status = pods.await_end("doomed")
    ended = status["initContainerStatuses"][0]["state"]["terminated"]
    assert (status["phase"], ended["exitCode"], ended["message"]) == ("Failed", 3, "no disk")
    assert pods.container("doomed")["state"] == {"waiting": {"reason": "PodInitializing"}}


def test_a_failing_container_restarts_with_backoff_on_a_fresh_root(pods):
    script = """
        [ -e /tmp/seen ] && exit 0
        touch /tmp/seen; echo >> /shared/runs; run=$(wc -l < /shared/runs)
        echo run $run; date +%s.%N >> /shared/times
        [ $run = 4 ] || exit 7
        cat /shared/times
    """
    container = sharing(script, terminationMessagePolicy="FallbackToLogsOnError")
    last, *times = pods.run("flaky", container, restartPolicy="OnFailure", **SHARED)
    _, second, third, fourth = map(float, times)
    assert (last, third - second >= 1, fourth - third >= 2) == ("run 4", True, True)
    status = pods.container("flaky")
    before = status["lastState"]["terminated"]
    assert (status["restartCount"], before["exitCode"], before["message"]) == (3, 7, "run 3\n")
    assert pods.logs("flaky", "--previous") == "run 3\n"
    assert pods.await_event("flaky", "BackOff", "restarting failed container main")["count"] == 2


def test_always_restarts_even_a_success(pods):
    pods.start("again", shell("echo once"), restartPolicy="Always")
    eventually(lambda: pods.container("again")["state"]["waiting"]["reason"] == "CrashLoopBackOff")
    assert pods.status("again")["phase"] == "Running"
    eventually(lambda: pods.logs("again", "--previous") == "once\n")


def test_probes_decide_when_a_container_has_started_is_ready_and_must_restart(pods):
    script = f"""
        trap 'exit 0' TERM; cd /tmp; touch alive
        {awaiting("listen")}; python3 -m http.server 80 &
        {awaiting("serve")}; touch ready
        {awaiting("drain")}; rm ready
        {awaiting("wedge")}; rm alive; wait
    """
    container = shell(
        script,
        ports=[{"name": "web", "containerPort": 80}],
        volumeMounts=[mount("signals", "/signals")],
        startupProbe=probe(tcpSocket={"port": 80}) | {"failureThreshold": 100},
        readinessProbe=probe(httpGet={"port": "web", "path": "/ready"}),
        livenessProbe=probe(exec={"command": ["cat", "/tmp/alive"]}),
    )
    pods.start("probed", container, volumes=[SIGNALS], restartPolicy="OnFailure")
    pods.await_event("probed", "Unhealthy", "Startup probe failed")
    eventually(lambda: pods.container("probed")["state"]["running"])
    assert pods.container("probed")["started"] is False
    signal(pods, "probed", "listen")
    pods.await_event("probed", "Unhealthy", "Readiness probe failed: HTTP probe failed")
    eventually(lambda: pods.container("probed")["started"])
    assert pods.condition("probed", "Ready") == "False"
    signal(pods, "probed", "serve")
    pods.await_ready("probed")
    signal(pods, "probed", "drain")
    eventually(lambda: pods.condition("probed", "Ready") == "False")
    assert pods.container("probed")["restartCount"] == 0
    signal(pods, "probed", "wedge")
    pods.await_event("probed", "Unhealthy", "Liveness probe failed: cat: /tmp/alive")
    eventually(lambda: pods.container("probed")["restartCount"] >= 1)


def test_a_hanging_startup_probe_or_a_failing_hook_ends_the_container(pods):
    hooks = {"postStart": {"exec": {"command": ["false"]}}, "preStop": {"sleep": {"seconds": 1}}}
    pods.start("hooked", shell("sleep 600", lifecycle=hooks), terminationGracePeriodSeconds=1)
    hanging = probe(exec={"command": ["sleep", "600"]}) | {"timeoutSeconds": 1}
    pods.start("hung", shell("trap 'exit 9' TERM; sleep 600 & wait", startupProbe=hanging))
    pods.await_event("hung", "Unhealthy", "command timed out after 1s")
    pods.await_event("hooked", "FailedPostStartHook", "exit code 1")
    assert [pods.await_end(name)["phase"] for name in ("hung", "hooked")] == ["Failed"] * 2


def test_deletion_runs_the_hook_then_sends_sigterm_and_after_the_grace_period_sigkill(pods):
    hook = {"preStop": {"exec": {"command": ["sh", "-c", "echo hook > /tmp/said"]}}}
    trapped = probe(exec={"command": ["sh", "-c", until("/tmp/up")]})
    polite = "trap 'cat /tmp/said; echo term; exit 0' TERM; touch /tmp/up; sleep 600 & wait"
    stuck = {"preStop": {"exec": {"command": ["sleep", "600"]}}}
    pods.start("polite", shell(polite, lifecycle=hook, readinessProbe=trapped), metadata=KEPT)
    deaf = shell("trap '' TERM; setsid sleep 600 & wait", lifecycle=stuck)
    pods.start("deaf", deaf, metadata=KEPT, terminationGracePeriodSeconds=2)
    for name in ("polite", "deaf"):
        pods.await_ready(name)
        assert processes_of(pods, name)
        pods.cluster.delete(Pod, name)
    due = datetime.fromisoformat(pods.cluster.get(Pod, "deaf")["metadata"]["deletionTimestamp"])

    assert pods.await_end("polite")["phase"] == "Succeeded"
    assert pods.logs("polite") == "hook\nterm\n"
    assert pods.await_end("deaf")["phase"] == "Failed"
    ended = pods.container("deaf")["state"]["terminated"]
    assert (ended["exitCode"], datetime.fromisoformat(ended["finishedAt"]) >= due) == (137, True)
    for name in ("polite", "deaf"):
        assert processes_of(pods, name) == []
        pods.cluster.patch(Pod, name, {"metadata": {"finalizers": None}})
    eventually(lambda: pods.cluster.names(Pod) == [])


def test_a_forced_deletion_and_a_deadline_both_end_the_processes(pods):
    pods.start("forced", shell("sleep 600"))
    pods.start("overdue", shell(IDLE), activeDeadlineSeconds=1)
    pods.await_ready("forced")
    assert processes_of(pods, "forced")
    pods.plane.api.request(
        "DELETE", Pod.kind.path(pods.cluster.namespace, "forced"), {"gracePeriodSeconds": 0}
    )
    status = pods.await_end("overdue")
    assert (status["phase"], status["reason"]) == ("Failed", "DeadlineExceeded")
    eventually(lambda: not processes_of(pods, "forced"))


def test_kubectl_logs_follows_tails_and_picks_a_container(pods):
    script = f"echo one; echo two >&2; {awaiting('more')}; echo three"
    talker = shell(script, volumeMounts=[mount("signals", "/signals")])
    pods.start("talk", talker, python("print('aside')", "other"), volumes=[SIGNALS])
    eventually(lambda: pods.logs("talk", "-c", "main") == "one\ntwo\n")
    follow = [*pods.kubectl_command, "logs", "talk", "-c", "main", "-f", "--tail=1"]
    with subprocess.Popen(follow, stdout=subprocess.PIPE, text=True) as following:
        first = following.stdout.readline()
        refusal = pods.kubectl("exec", "talk", "--", "true").stderr
        signal(pods, "talk", "more")
        assert (first, following.stdout.read(), following.wait()) == ("two\n", "three\n", 0)
    assert "serves only logs" in refusal
    pods.await_end("talk")
    assert pods.logs("talk", "-c", "main", "--limit-bytes=5", "--since=1h") == "one\nt"
    assert pods.logs("talk", "--since-time=2999-01-01T00:00:00Z") == ""
    stamp, text = pods.logs("talk", "-c", "other", "--timestamps").split()
    assert (datetime.fromisoformat(stamp).tzname(), text) == ("UTC", "aside")
    assert "not found" in pods.kubectl("logs", "talk", "--previous").stderr


def test_a_node_that_dies_takes_its_pods_along_and_the_next_one_says_so(pods):
    pods.start("victim", shell(IDLE))
    pods.await_ready("victim")
    running = processes_of(pods, "victim")
    node = pods.plane.processes[-1]
    node.kill()
    assert running
    eventually(lambda: not any(each.is_running() for each in running))
    node.start()
    status = pods.await_end("victim")
    assert (status["phase"], status["reason"]) == ("Failed", "Terminated")
    assert pods.run("successor", shell("kubectl version > /dev/null && echo well")) == ["well"]
