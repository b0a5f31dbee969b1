"""compose.yaml itself, on a real engine."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from tests.compose.stack import INVALID, Stack, completed, jobset, run, service_of
from tests.support import web
from tests.support.dev import COMPLETED
from trimtab import ApiError, Job
from trimtab.controllers.jobset import JobSet
from trimtab.testing import Cluster, eventually

pytestmark = [pytest.mark.slow, pytest.mark.external, pytest.mark.timeout(1800)]

ONE_SHOTS = {"prepare", "install"}


@pytest.fixture(scope="module")
def stack(clone):
    with Stack(clone, TRIMTAB_LOG_LEVEL="debug") as stack:
        stack.up()
        yield stack


@pytest.fixture
def cluster(stack):
    return Cluster.in_new_namespace(stack.api())


def await_completion(cluster, name):
    eventually(lambda: cluster.create(jobset(name)))
    eventually(lambda: name in completed(cluster), 120)


def test_every_service_is_healthy_and_the_demo_completes(stack):
    eventually(lambda: COMPLETED in stack.log("demo"), 120)
    eventually(lambda: "Demo: TaskAction default/demo Succeeded" in stack.log("demo"), 120)
    lasting = [each for each in stack.containers() if service_of(each) not in ONE_SHOTS]
    roles = ["beat", "control-plane", "demo", "flower", "redis", "stand-ins", "watch", "webhook"]
    assert sorted(map(service_of, lasting)) == [*roles, "worker", "worker"]
    assert {each["State"]["Health"]["Status"] for each in lasting} == {"healthy"}
    assert {each["RestartCount"] for each in lasting} == {0}


def test_the_host_gets_a_private_kubeconfig_and_the_webhooks_answer(stack, cluster):
    assert stack.copy_kubeconfig().stat().st_mode & 0o777 == 0o600
    with pytest.raises(ApiError, match="denied the request"):
        cluster.create(INVALID)


def test_nothing_runs_as_root_or_is_published_beyond_loopback(stack):
    published = {}
    for container in stack.containers():
        assert container["Config"]["User"] == "65532:65532"
        assert container["HostConfig"]["ReadonlyRootfs"]
        for bindings in filter(None, container["NetworkSettings"]["Ports"].values()):
            published.setdefault(service_of(container), []).extend(b["HostIp"] for b in bindings)
    assert published == {name: ["127.0.0.1"] for name in ("control-plane", "flower", "watch")}


def test_passwords_are_needed_and_are_in_no_log_or_container_definition(stack):
    flower, redis = stack.password("flower"), stack.password("redis")
    url = f"http://127.0.0.1:{stack.env['FLOWER_PORT']}/api/workers?refresh=1"
    login = urllib3.make_headers(basic_auth=f"trimtab:{flower}")
    assert web.get(url).status == 401
    eventually(lambda: len(web.get(url, headers=login).json()) == 2)
    assert "NOAUTH" in stack.compose("exec", "-T", "redis", "redis-cli", "ping").stdout
    visible = stack.log() + json.dumps(stack.containers())
    assert flower != redis
    assert flower not in visible
    assert redis not in visible


def test_status_works_inside_a_container(stack):
    assert "jobset" in stack.compose("exec", "-T", "watch", "trimtab", "status").stdout


def test_the_host_can_read_metrics(stack):
    address = stack.compose("port", "watch", "8080").stdout.strip()
    page = web.get(f"http://{address}/metrics").data.decode()
    assert "controller_runtime_reconcile_total" in page


def test_scaling_to_five_workers_and_back_under_load_loses_nothing(stack, cluster):
    jobs, stop = {}, threading.Event()

    def load():
        while not stop.wait(0.1):
            name = f"load-{len(jobs):04}"
            jobs[name] = cluster.create(jobset(name))

    def has_worked(container):
        log = run("docker", "logs", container["Id"])
        return f"{cluster.namespace}/load-" in log.stdout + log.stderr

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        try:
            before = {each["Id"] for each in stack.containers("worker")}
            stack.up("--scale", "worker=5")
            workers = stack.containers("worker")
            assert len(workers) == 5
            eventually(lambda: all(map(has_worked, workers)), 120)
            added = {each["Id"] for each in workers} - before
            waits = [
                subprocess.Popen(["docker", "wait", each], stdout=subprocess.PIPE) for each in added
            ]
            stack.up("--scale", "worker=2")
            assert {each["Id"] for each in stack.containers("worker")} == before
            assert [each.communicate()[0].strip() for each in waits] == [b"0"] * 3
        finally:
            stop.set()
        loading.result()

    eventually(lambda: completed(cluster) == sorted(jobs), 600)
    assert cluster.names(Job) == [f"{name}-main-0" for name in sorted(jobs)]
    print(f"{len(jobs)} JobSets were created while scaling, and all completed")


def test_a_crashed_control_plane_comes_back_by_itself(stack, cluster):
    kill_etcd = "kill -9 $(grep -lx etcd /proc/[0-9]*/comm | cut -d/ -f3)"
    stack.compose("exec", "-T", "control-plane", "sh", "-c", kill_etcd)

    def is_back():
        (plane,) = stack.containers("control-plane")
        return plane["RestartCount"] == 1 and plane["State"]["Health"]["Status"] == "healthy"

    eventually(is_back, 300)
    await_completion(cluster, "after")


def test_up_with_build_gives_every_role_the_changed_code(stack, cluster):
    with (stack.clone / "trimtab" / "__main__.py").open("a") as source:
        source.write("# changed\n")
    stack.up("--build")
    show = "import trimtab; print(open(trimtab.__path__[0] + '/__main__.py').read())"
    for role in ("watch", "worker", "beat", "webhook", "flower"):
        assert "# changed" in stack.compose("exec", "-T", role, "python", "-c", show).stdout
    await_completion(cluster, "after")


def test_down_keeps_the_cluster_and_the_credentials_until_volumes_go_too(stack, cluster):
    await_completion(cluster, "before")
    password = stack.password("flower")
    stack.compose("down")
    stack.up()
    assert stack.password("flower") == password
    await_completion(cluster, "after")
    assert cluster.names(JobSet) == ["after", "before"]

    stack.compose("down", "--volumes")
    stack.up()
    assert stack.password("flower") != password
    assert stack.api().list(JobSet.kind, cluster.namespace) == []
