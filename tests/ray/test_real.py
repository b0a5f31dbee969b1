"""Real Ray, in pods that are processes, with our generated commands: `make test-real-ray`."""

import base64
import http.client
import json
import os
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from tests.ray import fake
from tests.ray.cron_jobs import GATE_ON, CronDriver, ray_cron_job
from tests.ray.driver import JobDriver, World, name_of
from tests.ray.endings import SIDECAR, SUBMITTER, rule, rules
from tests.ray.manifests import (
    IMAGE,
    cluster_spec,
    group,
    head_of,
    ray_cluster,
    ray_job,
    ray_service,
)
from tests.test_docs import CHECKOUT
from trimtab import ConfigMap, Job, Pod, Secret, Service, merged
from trimtab.controllers.ray import RayCluster
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.pods.settings import ProcessPods
from trimtab.sandbox.programs import find_programs
from trimtab.testing import Cluster, Fleet, eventually

RAY = os.environ.get("RAY_VENV", "")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1200),
    pytest.mark.skipif(not RAY, reason="real Ray runs only under make test-real-ray"),
]

PATIENCE = 400
SMALL = {"object-store-memory": "100000000"}
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "DO_NOT_TRACK": "1"}
AWKWARD = """it's "$HOME" `id` $(PYTHONUNBUFFERED) $$ \\n; é"""
SHOP = """
import os
from ray import serve

@serve.deployment(num_replicas=int(os.environ["NODES"]), max_replicas_per_node=1)
class Front:
    def __call__(self, request):
        return os.environ.get("EDITION", "first")

app = Front.bind()
"""


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray must have no route out"
    programs = find_programs()
    paths = [Path(RAY).resolve(), programs["redis-server"].parents[1]]
    pods = ProcessPods(images=[IMAGE, "rayproject/ray:*"], paths=paths, backoff_seconds=1)
    state, logs = tmp_path_factory.mktemp("state"), tmp_path_factory.mktemp("logs")
    plane = ControlPlane(programs, state, logs, pods=pods)
    try:
        plane.start()
        plane.await_ready()
        yield plane
    finally:
        plane.stop()


@pytest.fixture(scope="module", params=["direct"])
def fleet(plane, tmp_path_factory, request):
    settings = GATE_ON | {
        "default_env": [{"name": name, "value": value} for name, value in QUIET.items()],
        "use_kubernetes_proxy": request.param == "proxied",
    }
    directory, config = tmp_path_factory.mktemp("fleet"), {"controllers": {"ray": settings}}
    with Fleet(plane, directory, controllers=["ray"], config=config) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.roles.run_workers_in(plane.network)
        fleet.start("webhook", "watch", "worker")
        fleet.await_serving()
        yield fleet
        assert "Traceback" not in fleet.log("worker")


@pytest.fixture
def run(plane, fleet):
    """What it creates is deleted after the test, to give back the memory."""
    world, made = World(fleet, Cluster.in_new_namespace(plane.api)), []

    def create(manifest):
        made.append(world(manifest))
        return made[-1]

    create.cluster = world.cluster
    yield create
    for pod in world.cluster.list(Pod):
        print(name_of(pod), pod["status"], log_of(plane, pod)[-3000:], sep="\n")
    for each in reversed(made):
        if world.cluster.exists(each.kind, each.name):
            print(each.status)
            each.delete()
    eventually(lambda: not world.cluster.list(RayCluster), PATIENCE)
    plane.api.request("DELETE", Pod.kind.path(world.cluster.namespace), {"gracePeriodSeconds": 0})


def real_spec(*groups, **fields):
    groups = [each | {"rayStartParams": SMALL} for each in groups or [group()]]
    ports = {"gcs-server": 6379, "dashboard": 8265, "serve": 8000}
    head = {"rayStartParams": SMALL}
    return cluster_spec(*groups, ports=ports, rayVersion="2.61.0", headGroupSpec=head) | fields


def log_of(plane, pod, container=None):
    path = Pod.kind.path(pod["metadata"]["namespace"], name_of(pod), "log")
    container = container or pod["spec"]["containers"][0]["name"]
    return plane.api.transport.send(
        "GET", f"{path}?container={container}", {}, None, 30
    ).data.decode()


def call(plane, host, port, method, path, headers=None, body=None):
    connection = http.client.HTTPConnection(host, port)
    connection.sock = plane.network.connect(host, port)
    connection.sock.settimeout(120)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def await_end(job):
    eventually(lambda: job.status["jobDeploymentStatus"] in ("Complete", "Failed"), PATIENCE)
    assert (job.status["jobStatus"], job.status["succeeded"]) == ("SUCCEEDED", 1)


def submitters_log(plane, job):
    return log_of(plane, job.cluster.list(Pod, f"job-name={job.name}")[0])


def test_the_example_runs_on_a_worker_that_joined_its_head(plane, run):
    job = run(yaml.safe_load((CHECKOUT / "examples" / "rayjob.yaml").read_text()))
    await_end(job)
    # Its head offers no CPU.
    assert str([n * n for n in range(10)]) in submitters_log(plane, job)


@pytest.mark.parametrize("fleet", ["direct", "proxied"], indirect=True)
def test_jobs_get_their_text_as_typed_in_both_modes(plane, run):
    ray = run(ray_cluster(name="shared") | {"spec": real_spec()})
    script = (
        "import os, ray; ray.init(); print(len(ray.nodes()), os.environ['TEXT'], [i for i in 'a'])"
    )
    spec = {
        "rayClusterSpec": None,
        "clusterSelector": {"ray.io/cluster": "shared"},
        "entrypoint": f'python -c "{script}"',
        "runtimeEnvYAML": yaml.safe_dump({"env_vars": {"TEXT": 'it\'s "quoted" `id`'}}),
        "metadata": {"note": AWKWARD},
        "entrypointNumCpus": 0.5,
    }
    jobs = [
        run(ray_job("by-pod", **spec)),
        run(ray_job("by-us", submissionMode="HTTPMode", **spec)),
    ]
    for job in jobs:
        await_end(job)
        ask, path = dashboard_of(plane, ray), f"/api/jobs/{job.status['jobId']}"
        assert json.loads(ask("GET", path)[1])["metadata"] == {"note": AWKWARD}
        assert """2 it's "quoted" `id` ['a']""" in json.loads(ask("GET", f"{path}/logs")[1])["logs"]

    submitter = run.cluster.list(Pod, "job-name=by-pod")[0]["spec"]["containers"]
    again = Pod(
        metadata={"name": "again"}, spec={"restartPolicy": "Never", "containers": submitter}
    )
    del submitter[0]["volumeMounts"]
    run.cluster.create(again.to_json())
    eventually(lambda: run.cluster.get(Pod, "again")["status"]["phase"] == "Succeeded", PATIENCE)
    assert "['a']" in log_of(plane, run.cluster.get(Pod, "again"))
    assert len(json.loads(ask("GET", "/api/jobs/")[1])) == 2


def test_a_sidecar_runs_the_job_and_rules_then_take_its_cluster_apart(plane, run):
    task = "import ray; print(ray.get(ray.remote(resources={'rare': 1})(lambda: 6 * 7).remote()))"
    spec = real_spec(group(resources={"cpu": "1", "rare": "1"}))
    staged = rules(rule("DeleteWorkers"), rule("DeleteCluster", 3600))
    job = run(ray_job(**SIDECAR, **staged, entrypoint=f'python -c "{task}"', rayClusterSpec=spec))
    await_end(job)
    assert "42" in log_of(plane, job.ray.head(), SUBMITTER).split()
    assert run.cluster.list(Job) == []

    eventually(lambda: job.ray.pods("worker") == [], PATIENCE)
    _, reply = dashboard_of(plane, job.ray)("GET", f"/api/jobs/{job.status['jobId']}")
    assert json.loads(reply)["status"] == "SUCCEEDED"
    job.patch(**rules(rule("DeleteCluster")))
    eventually(lambda: run.cluster.list(Pod) == [], PATIENCE)


def test_a_sidecars_job_that_fails_is_the_applications_failure(run):
    job = run(ray_job(**SIDECAR, entrypoint="false", rayClusterSpec=real_spec(workerGroupSpecs=[])))
    eventually(lambda: job.status["jobDeploymentStatus"] == "Failed", PATIENCE)
    assert (job.status["reason"], job.status["jobStatus"]) == ("AppFailed", "FAILED")


def test_a_cron_job_launches_a_run_when_its_minute_comes(plane, run):
    due = datetime.now(UTC) + timedelta(seconds=65)
    template = {"entrypoint": "echo on-time", "rayClusterSpec": real_spec(workerGroupSpecs=[])}
    cron = CronDriver.create(run, ray_cron_job(f"{due.minute} * * * *", template=template))
    (name,) = eventually(cron.runs, PATIENCE)
    job = JobDriver(run, name)
    await_end(job)
    assert "on-time" in submitters_log(plane, job).split()
    assert cron.status["lastScheduleTime"] == f"{due:%Y-%m-%dT%H:%M:00Z}"
    cron.delete()


def test_a_cluster_is_suspended_only_after_its_job_and_its_driver_have_gone(plane, run):
    spec = real_spec(workerGroupSpecs=[])
    ray = run(ray_cluster(name="idle") | {"spec": spec})
    eventually(lambda: ray.status["state"] == "ready", PATIENCE)
    ask = dashboard_of(plane, ray)
    # The driver is left behind by its job, so for its last half minute only it is at work.
    driver = "import ray, time; ray.init(); open('/tmp/up', 'w'); time.sleep(30)"
    detached = f'sleep 25; env -u RAY_JOB_CONFIG_JSON_ENV_VAR setsid -f python -c "{driver}"'
    entrypoint = f"{detached} >/dev/null 2>&1; until [ -e /tmp/up ]; do sleep 1; done"
    assert ask("POST", "/api/jobs/", {"entrypoint": entrypoint, "submission_id": "a"})[0] == 200
    timeout = {"metadata": {"annotations": {"trimtab/idle-timeout": "10s"}}}
    run.cluster.patch(RayCluster, ray.name, timeout)

    def ends():
        listed = json.loads(ask("GET", "/api/jobs/")[1])
        return len(listed) >= 2 and all(e["end_time"] for e in listed) and listed

    last = max(each["end_time"] for each in eventually(ends, PATIENCE)) / 1000
    suspended = datetime.fromisoformat(ray.await_event("SuspendedIdleCluster")["eventTime"])
    assert suspended.timestamp() - last >= 10
    eventually(lambda: ray.pods() == [], PATIENCE)


def token_of(ray):
    return base64.b64decode(ray.cluster.get(Secret, ray.name)["data"]["auth_token"]).decode()


def dashboard_of(plane, ray):
    def ask(method, path, request=None, token=None):
        token = token_of(ray) if token is None else token
        headers = {"x-ray-authorization": f"Bearer {token}"} if token else {}
        body = json.dumps(request).encode() if request is not None else None
        return call(plane, ray.status["head"]["podIP"], 8265, method, path, headers, body)

    return ask


def with_shop(cluster, spec):
    cluster.create(ConfigMap(metadata={"name": "shop"}, data={"shop.py": SHOP}).to_json())
    for each in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
        pod = each["template"]["spec"]
        pod["volumes"] = [{"name": "shop", "configMap": {"name": "shop"}}]
        pod["containers"][0]["volumeMounts"] = [{"name": "shop", "mountPath": "/shop"}]
        env = {"PYTHONPATH": "/shop", "NODES": str(1 + len(spec["workerGroupSpecs"]))}
        pod["containers"][0]["env"] = [{"name": k, "value": v} for k, v in env.items()]
    return spec


def assert_within(imitation, real, path="reply"):
    """Each field of the stand-in's reply is in Ray's, with the same type and the same status."""
    assert type(imitation) is type(real), path
    if isinstance(imitation, dict):
        for name, value in imitation.items():
            assert_within(value, real[name], f"{path}.{name}")
    elif path.endswith((".status", ".stopped", "_id")):
        assert imitation == real, path


def test_the_stand_in_answers_as_ray_does(plane, run):
    spec = with_shop(run.cluster, real_spec(workerGroupSpecs=[]))
    ray = run(ray_cluster(name="model") | {"spec": spec})
    eventually(lambda: ray.status["state"] == "ready", PATIENCE)
    ask, stand_in = dashboard_of(plane, ray), fake.Dashboard()
    stand_in.token = token_of(ray)

    def compare(method, path, request=None, token=stand_in.token):
        headers = {"x-ray-authorization": f"Bearer {token}"} if token else {}
        status, reply = stand_in.answer(method, path, headers, json.dumps(request))
        real_status, real_reply = ask(method, path, request, token)
        assert status == real_status, (method, path, real_reply)
        if reply.startswith(b"{"):
            assert_within(json.loads(reply), json.loads(real_reply))
        return True

    compare("GET", "/api/jobs/a", token="")
    compare("GET", "/api/jobs/a", token="wrong")
    compare("GET", "/api/jobs/a")
    compare("POST", "/api/jobs/a/stop")
    for job_id, command, ending in (("a", "sleep 600", "RUNNING"), ("b", "false", "FAILED")):
        for _ in ("accepted", "refused"):
            compare("POST", "/api/jobs/", {"entrypoint": command, "submission_id": job_id})
        stand_in.report(job_id, ending)
        eventually(lambda job_id=job_id: compare("GET", f"/api/jobs/{job_id}"), PATIENCE)
        compare("POST", f"/api/jobs/{job_id}/stop")
    eventually(lambda: compare("GET", "/api/jobs/a"), PATIENCE)

    described = f"{fake.APPLICATIONS}?api_type=declarative"
    compare("GET", described)
    compare("PUT", fake.APPLICATIONS, {})
    compare(
        "PUT", fake.APPLICATIONS, {"applications": [{"name": "shop", "import_path": "shop:app"}]}
    )
    assert "shop" in json.loads(ask("GET", described)[1])["applications"]
    eventually(lambda: compare("GET", described), PATIENCE)

    # An incremental upgrade sends an old cluster its own config back, with another capacity.
    def shop():
        reply = json.loads(ask("GET", described)[1])
        app = reply["applications"]["shop"]
        replicas = [each["replica_id"] for each in app["deployments"]["Front"]["replicas"]]
        return reply["target_capacity"], app["status"], replicas, app["deployed_app_config"]

    *_, replicas, config = shop()
    compare("PUT", fake.APPLICATIONS, {"applications": [config], "target_capacity": 50})
    eventually(lambda: shop() == (50, "RUNNING", replicas, config), PATIENCE)


def test_a_service_answers_every_request_through_an_upgrade(plane, run):
    service = run(ray_service(rayClusterConfig=with_shop(run.cluster, real_spec())))
    eventually(lambda: service.status["numServeEndpoints"] == 2, PATIENCE)
    address = run.cluster.get(Service, "shop-serve-svc")["spec"]["clusterIP"]
    eventually(lambda: plane.network.connect(address, 8000).close() is None)

    def new_edition(spec):
        for each in (
            head_of(spec),
            spec["workerGroupSpecs"][0]["template"]["spec"]["containers"][0],
        ):
            each["env"].append({"name": "EDITION", "value": "second"})

    answers = [call(plane, address, 8000, "GET", "/")]
    service.edit(lambda spec: new_edition(spec["rayClusterConfig"]))

    def has_moved():
        answers.append(call(plane, address, 8000, "GET", "/"))
        return answers[-1] == (200, b"second")

    eventually(has_moved, PATIENCE)
    print(f"{len(answers)} requests")
    assert set(answers[:-1]) == {(200, b"first")}


def test_rays_autoscaler_adds_and_removes_a_worker(run):
    options = {"version": "v2", "idleTimeoutSeconds": 5}
    options["env"] = [{"name": name, "value": value} for name, value in QUIET.items()]
    rare = group(replicas=0, minReplicas=0, resources={"cpu": "1", "rare": "1"})
    spec = real_spec(rare, enableInTreeAutoscaling=True, autoscalerOptions=options)
    task = "import ray; ray.get(ray.remote(resources={'rare': 1})(lambda: 1).remote())"
    job = run(
        ray_job(submissionMode="HTTPMode", entrypoint=f'python -c "{task}"', rayClusterSpec=spec)
    )
    await_end(job)
    job.ray.await_event("CreatedWorkerPod")
    eventually(lambda: job.ray.pods("worker") == [], PATIENCE)


def test_a_deleted_clusters_keys_leave_its_redis(plane, run):
    command = ["redis-server", "--requirepass", "sesame", "--save", ""]
    containers = [{"name": "redis", "image": IMAGE, "command": command}]
    run.cluster.create(Pod(metadata={"name": "redis"}, spec={"containers": containers}).to_json())
    host = eventually(lambda: run.cluster.get(Pod, "redis")["status"]["podIP"])

    def keys():
        with plane.network.connect(host, 6379) as connection, connection.makefile("rb") as replies:
            connection.sendall(b"AUTH sesame\r\nDBSIZE\r\n")
            return int([replies.readline(), replies.readline()][1].lstrip(b":"))

    options = {"redisAddress": f"{host}:6379", "redisPassword": {"value": "sesame"}}
    spec = real_spec(workerGroupSpecs=[], gcsFaultToleranceOptions=options)
    ray = run(merged(ray_cluster(name="tolerant"), {"spec": spec}))
    eventually(lambda: ray.status["state"] == "ready", PATIENCE)
    assert keys() > 0
    ray.delete()
    eventually(lambda: not run.cluster.exists(RayCluster, "tolerant"), PATIENCE)
    assert keys() == 0
