"""What the executor does, from a TaskAction's creation to its collection.

Hashes need no cluster, and are in test_keys.py.
"""

import base64
import json
from datetime import UTC, datetime, timedelta

import pytest
import urllib3
from flyteidl2.core.execution_pb2 import TaskExecution
from flyteidl2.core.literals_pb2 import LiteralMap
from flyteidl2.workflow.run_definition_pb2 import ConditionAction

from tests.flyte import manifests
from tests.flyte.driver import Driver, restart_workers, secret_in, variables_of
from tests.flyte.manifests import encoded, literals, primitive, retries, template, variables
from tests.flyte.services import phase_of
from tests.jobset.driver import script_pods, uid
from trimtab import Pod, Secret, ServiceAccount
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.kinds import JobSet
from trimtab.testing import eventually

slow = pytest.mark.slow
INTERFACE = {"inputs": variables("x"), "outputs": variables("o0")}
TOKEN = "hunter2-of-the-project"


def cached(**metadata):
    return template(interface=INTERFACE, metadata={"discoverable": True, **metadata})


def condition(**fields):
    return {
        "actionType": "condition",
        "conditionSpec": encoded(ConditionAction(name="ok", **fields)),
    }


def finished_long_ago(cluster, name, age):
    """A condition, which has no finalizer, with the labels of one that ended then."""
    labels = {
        "flyte.org/termination-status": "terminated",
        "flyte.org/completed-time": f"{datetime.now(UTC) - age:%Y-%m-%d.%H-%M}",
    }
    cluster.create(
        manifests.action(None, name, metadata={"labels": labels}, actionType="condition")
    )


def store_token(api):
    id = "u__org__flyte__domain__d__project__p__key__token"
    metadata = {"name": "2ead230caa8e3154abb2f150f1881bb8", "namespace": "flyte"}
    api.apply(Secret.kind, Secret(metadata=metadata, stringData={id: TOKEN}).to_json(), "test")


class Scenarios:
    def test_a_container_task_gets_a_finalizer_and_a_pod(self, run):
        action = run(template())
        pod = action.pod()
        (container,) = pod["spec"]["containers"]
        assert action.get()["metadata"]["finalizers"] == ["flyte.org/plugin-finalizer"]
        assert (pod["metadata"]["name"], container["name"]) == ("r1-a0-0", "r1-a0-0")
        assert pod["metadata"]["labels"]["attempt"] == "1"
        assert pod["metadata"]["ownerReferences"][0]["uid"] == uid(action.get())
        assert variables_of(container)["FLYTE_ATTEMPT_NUMBER"] == "0"
        amounts = {"cpu": "1", "memory": "1Gi"}
        assert container["resources"] == {"requests": amounts, "limits": amounts}

    @slow
    @pytest.mark.parametrize("cluster", ["flyte"], indirect=True)
    def test_arguments_are_filled_in(self, run, store):
        words = ["{{.outputPrefix}}", "{{ .PerRetryUniqueKey }}", "{{.runName}}"]
        pod = run(template(container={"args": words}), base=f"{store.top}/x").pod()
        expected = [f"{store.top}/xt/x/a0/1", "r1_a0_0", "{{.runName}}"]
        assert pod["spec"]["containers"][0]["args"] == expected

    def test_a_pod_that_succeeds_completes_its_action(self, run, services, settle):
        action = run(template(interface={"outputs": variables("o0")}))
        action.await_reason("Queued")
        action.wait_pod("ContainerCreating")
        action.await_reason("Initializing")
        action.start_pod()
        action.end_pod(outputs=literals(o0=1))
        assert action.await_success()["message"] == "TaskAction completed successfully"
        assert action.history == ["Queued", "Initializing", "Executing", "Completed"]

        eventually(lambda: action.get()["metadata"]["labels"]["flyte.org/completed-time"])
        done = action.get()
        assert done["metadata"]["labels"]["flyte.org/termination-status"] == "terminated"
        events = services.events.of()
        assert services.events.phases() == ["QUEUED", "INITIALIZING", "RUNNING", "SUCCEEDED"]
        assert events[-1].outputs.output_uri == f"{action.folder()}/outputs.pb"
        assert (events[-1].cluster, events[-1].log_context.primary_pod_name) == ("east", "r1-a0-0")
        assert next(each for each in events if phase_of(each) == "RUNNING").version == 1
        settle(action)
        assert action.get() == done

    @manifests.needs_upstream
    def test_upstreams_sample_is_invalid(self, run, cluster, store, services):
        sample = manifests.upstream("samples/flyte.org_v1_taskaction.yaml")
        del sample["spec"]["org"]
        action = Driver(cluster, store, sample)
        problem = "required spec fields are empty: [taskType taskTemplate]"
        assert action.await_failure("InvalidSpec") == problem
        assert action.await_warning("FailedValidation") == problem
        assert "finalizers" not in action.get()["metadata"]
        assert "phaseHistory" not in action.status
        assert services.events.received == []

    def test_a_task_that_raises_is_retried(self, run, cluster, services):
        action = run(template(metadata=retries(1)))
        action.raise_in_pod(0, code="ValueError", kind="RECOVERABLE")
        assert action.pod(1)["metadata"]["labels"]["attempt"] == "2"
        assert "errorState" not in action.status
        *_, failed = (each for each in services.events.of() if each.attempt == 1)
        assert (phase_of(failed), failed.error_info.message) == ("FAILED", "no good")
        action.raise_in_pod(1, code="ValueError", kind="RECOVERABLE")
        assert action.await_failure() == "no good"
        assert (action.status["attempts"], action.error) == (2, ("USER", "ValueError"))
        assert services.events.of()[-1].error_info.message == "no good"
        eventually(lambda: cluster.names(Pod) == ["r1-a0-1"])

    def test_a_non_recoverable_error_is_not_retried(self, run):
        action = run(template(metadata=retries(3)))
        action.raise_in_pod(code="Fatal", kind="NON_RECOVERABLE")
        action.await_failure()
        assert (action.status["attempts"], action.error) == (1, ("USER", "Fatal"))

    @slow
    def test_running_out_of_memory_is_the_users_fault(self, run):
        action = run(template())
        action.end_pod(code=137, reason="OOMKilled")
        message = action.await_failure()
        assert "[r1-a0-0] terminated with exit code (137). Reason [OOMKilled]." in message
        assert action.error == ("USER", "OOMKilled")

    @slow
    def test_outputs_that_never_come_exhaust_the_system_failures(self, run):
        action = run(template(interface={"outputs": variables("o0")}))
        action.end_pod()
        assert action.await_failure().startswith('plugin "pod" failed with system error 4 times:')
        assert action.error == ("SYSTEM", "MaxSystemFailuresExceeded")
        assert action.status["systemFailures"] == 4

    def test_a_deleted_pod_is_relaunched_within_its_attempt(self, run, cluster):
        action = run(template())
        action.start_pod()
        first = uid(action.pod())
        cluster.delete(Pod, "r1-a0-0")
        eventually(lambda: uid(action.pod()) != first)
        action.await_reason("Queued")
        assert (action.status["attempts"], action.status["systemFailures"]) == (1, 1)

    @slow
    def test_an_image_that_cannot_be_pulled_fails_after_three_minutes(self, run):
        action = run(template())
        action.wait_pod("ImagePullBackOff", minutes=1)
        action.await_reason("Initializing")
        action.wait_pod("ImagePullBackOff", minutes=3)
        action.await_failure()
        assert action.error == ("USER", "ContainersNotReady|ImagePullBackOff")

    def test_deleting_a_running_action_aborts_it(self, run, cluster, services):
        action = run(template())
        action.start_pod()
        seen = []

        def look(event):
            pods = [Pod.from_json(each) for each in cluster.list(Pod)]
            state = all(pod.terminating for pod in pods), cluster.exists(TaskAction, action.name)
            seen.append((phase_of(event), *state))

        services.events.on_event = look
        cluster.delete(TaskAction, action.name)
        action.await_gone()
        assert seen[-1] == ("ABORTED", True, True)
        eventually(lambda: not cluster.list(Pod))

    def test_status_waits_for_the_events_service(self, run, cluster, services, settle):
        with services.events.down():
            action = run(template())
            first = uid(action.pod())
            action.end_pod()
            action.await_warning("ActionEventPublishFailed")
            settle(action)
            assert action.status == {}
        action.await_success()
        assert [uid(each) for each in cluster.list(Pod)] == [first]
        assert services.events.phases() == ["QUEUED", "SUCCEEDED"]

    def test_a_condition_waits_for_its_signal(self, run, cluster, services):
        action = run(None, **condition())
        assert action.await_reason("Paused")["message"] == "waiting for signal"
        signal = {"signalValue": base64.b64encode(b"yes").decode(), "signalledBy": "ann"}
        cluster.patch(TaskAction, action.name, {"status": signal}, "status")
        ending = action.await_condition("Succeeded", "Signaled")
        assert ending["message"] == 'condition signalled by "ann"'
        assert action.history == ["Paused", "Signaled"]
        assert "finalizers" not in action.get()["metadata"]
        assert services.events.received == []

    @slow
    def test_a_condition_times_out(self, run):
        action = run(None, **condition(timeout={"seconds": 2}))
        action.await_failure("TimedOut")
        assert action.error == ("USER", "ConditionTimedOut")

    def test_a_cached_task_is_a_hit_the_second_time(self, run, cluster, services, store):
        first = run(cached(), inputs=literals(x=1), cacheKey="v1")
        first.end_pod(outputs=literals(o0=2))
        first.await_success()
        second = run(cached(), "a1", inputs=literals(x=1), cacheKey="v1")
        second.await_success()
        assert (first.status["cacheStatus"], second.status["cacheStatus"]) == (3, 2)
        assert cluster.names(Pod) == ["r1-a0-0"]
        copied = services.events.of("a1")[-1].outputs.output_uri
        assert copied.endswith("/a1/1/outputs.pb")
        assert LiteralMap.FromString(store.read(copied)) == literals(o0=2)
        run(cached(), "a2", inputs=literals(x=5), cacheKey="v1").pod()

    def test_an_entry_too_old_for_a_task_is_a_miss_and_is_replaced(self, run, services):
        for name, output in {"a0": 1, "a1": 2}.items():
            action = run(cached(cache_max_age="3600s"), name, inputs=literals(x=1))
            action.end_pod(outputs=literals(o0=output))
            action.await_success()
            (entry,) = services.cache.entries.values()
            assert f"/{name}/" in entry.output_uri
            entry.metadata.last_updated_at.seconds -= 7200

    @slow
    def test_of_serialized_twins_one_runs_and_one_waits(self, run, cluster, services):
        twins = [
            run(cached(cache_serializable=True), n, inputs=literals(x=1)) for n in ("a0", "a1")
        ]
        phases = eventually(lambda: {each.status["pluginPhase"]: each for each in twins})
        runner, waiter = phases["PhaseQueued"], phases["PhaseWaitingForCache"]
        runner.end_pod(outputs=literals(o0=2))
        waiter.await_success()
        assert waiter.status["cacheStatus"] == 2
        assert cluster.names(Pod) == [f"{runner.name}-0"]
        eventually(lambda: services.cache.reservations == {})

    def test_a_secret_is_injected_and_reaches_no_log(self, run, cluster, fleet):
        store_token(cluster.api)
        action = run(template(security_context={"secrets": [{"key": "token"}]}))
        pod = action.pod()
        assert pod["metadata"]["annotations"]["flyte.secrets/s0"] == "nnsxsoraej1g512fnyrau"
        assert secret_in(cluster, pod["spec"]["containers"][0], "_UNION_TOKEN") == TOKEN
        assert TOKEN not in str(pod)
        fleet.await_idle("flyte")
        assert all(TOKEN not in fleet.log(role) for role in ("watch", "worker", "webhook"))
        redis = fleet.store.redis
        redis.config_set("rdbcompression", "no")
        stored = b"".join(redis.dump(key) or b"" for key in redis.scan_iter())
        assert b"r1-a0-0" in stored
        assert TOKEN.encode() not in stored
        action.end_pod()
        eventually(lambda: not cluster.list(Secret))

    def test_what_needs_a_crd_or_a_device_class_that_is_absent_fails(self, run, cluster):
        unknown = {"gpu_accelerator": {"device_class": 99}}
        torch = run(template(type="pytorch", custom={"workerReplicas": {"replicas": 8}}))
        assert "task type pytorch needs a plugin" in torch.await_failure()
        assert "pytorch" in torch.await_warning("UnsupportedFeature")
        assert "class 99" in run(template(extended_resources=unknown), "a1").await_failure()
        assert cluster.list(Pod) == []

    def test_a_clustered_task_is_a_jobset_that_our_controller_runs(self, run, cluster):
        script_pods(cluster, manual="false", run_seconds="3600")
        action = run(manifests.clustered(2))
        action.await_reason("Executing")
        job = cluster.get(JobSet, "r1-a0-0")["spec"]["replicatedJobs"][0]["template"]["spec"]
        assert (job["completions"], job["parallelism"], job["completionMode"]) == (2, 2, "Indexed")
        assert variables_of(job["template"]["spec"]["containers"][0])["NNODES"] == "2"
        eventually(lambda: len(cluster.list(Pod)) == 2)
        for name in cluster.names(Pod):
            cluster.patch(Pod, name, {"metadata": {"annotations": {"trimtab/run-seconds": "0"}}})
        action.await_success()

    @slow
    def test_a_connectors_job_outlives_the_workers(self, run, fleet, services, store):
        connector = services.connector
        action = run(template(type="batch", interface=INTERFACE), inputs=literals(x=1))
        action.await_reason("Executing")
        restart_workers(fleet)
        connector.job.outputs.literals.add(name="o0", value=literals(o0=2).literals["o0"])
        connector.job.phase = TaskExecution.SUCCEEDED
        action.await_success()
        (request,) = connector.created
        assert list(request.template.container.args) == [request.output_prefix]
        assert [each.name for each in request.inputs.literals] == ["x"]
        written = store.read(f"{request.output_prefix}/outputs.pb")
        assert LiteralMap.FromString(written) == literals(o0=2)
        assert (services.events.phases()[0], services.events.of()[0].version) == ("QUEUED", 2)

    @slow
    def test_a_sleep_keeps_its_clock_when_the_workers_restart(self, run, fleet, cluster):
        action = run(template(type="core-sleep"), inputs=literals(d=primitive(duration="5s")))
        began = datetime.fromisoformat(action.await_reason("Executing")["lastTransitionTime"])
        state = action.status["pluginState"]
        restart_workers(fleet)
        ended = datetime.fromisoformat(action.await_success()["lastTransitionTime"])
        assert (ended - began).total_seconds() >= 5
        assert clock_of(action.status["pluginState"]) == clock_of(state)
        assert cluster.list(Pod) == []

    def test_beat_collects_only_what_is_older_than_the_ttl(self, run, fleet, cluster):
        finished_long_ago(cluster, "old", timedelta(hours=2))
        finished_long_ago(cluster, "young", timedelta(minutes=5))
        fleet.await_idle("flyte")
        (beat,) = fleet.start("beat")
        try:
            eventually(lambda: "r1-old" not in cluster.names(TaskAction), 90)
            fleet.await_idle("flyte")
            assert cluster.names(TaskAction) == ["r1-young"]
        finally:
            beat.kill()

    @slow
    @pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
    def test_metrics_are_only_for_readers(self, run, fleet, cluster):
        run(template()).await_reason("Queued")
        url, http = (
            fleet.roles.metrics_url.replace("http", "https"),
            urllib3.PoolManager(cert_reqs="NONE"),
        )
        stranger, reader = (login(cluster, name) for name in ("stranger", "reader"))
        allow_scraping(cluster, "reader")
        assert http.request("GET", url).status == 401
        assert http.request("GET", url, headers=stranger).status == 403
        active = b'taskaction_active{phase="PhaseQueued"} 1.0'
        eventually(lambda: active in http.request("GET", url, headers=reader).data)
        assert http.request("GET", url, headers=reader).status == 200


def clock_of(state):
    return json.loads(base64.b64decode(state))["memory"]["since"]


def login(cluster, name):
    cluster.create(ServiceAccount(metadata={"name": name}).to_json())
    path = ServiceAccount.kind.path(cluster.namespace, name, "token")
    return {"Authorization": "Bearer " + cluster.api.request("POST", path, {})["status"]["token"]}


def allow_scraping(cluster, account):
    common = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": cluster.namespace}}
    rule = {"nonResourceURLs": ["/metrics"], "verbs": ["get"]}
    cluster.create(common | {"kind": "ClusterRole", "rules": [rule]})
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": cluster.namespace},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": cluster.namespace}],
    }
    cluster.create(common | {"kind": "ClusterRoleBinding", **binding})
