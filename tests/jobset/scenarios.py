"""The acceptance scenarios. Modules run them on different manifests, under different CRDs."""

import hashlib
import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.jobset.driver import HOLD, PREFIX, RELEASE, labels, pod_spec, script_pods, uid
from tests.jobset.manifests import POOL, jobset, replicated
from tests.support import web
from trimtab import ApiError, Job, PersistentVolumeClaim, Pod, Service
from trimtab.controllers.jobset import JobSet
from trimtab.kube.conditions import timestamp
from trimtab.sandbox.programs import find_programs
from trimtab.testing import eventually


def refusal(action):
    with pytest.raises(ApiError) as refused:
        action()
    assert refused.value.status == 422
    return str(refused.value)


def await_counter(fleet, name, js):
    series = f'{name}{{jobset_name="{js.name}",namespace="{js.cluster.namespace}"}} 1.0'
    eventually(lambda: series in web.get(fleet.roles.metrics_url).data.decode())


def suspended(manifest):
    manifest["spec"]["suspend"] = True
    return manifest


class Scenarios:
    def test_jobs_and_a_headless_service_are_created(self, run, sample, cluster):
        js = run(sample("paralleljobs"))
        js.await_jobs(2)
        indexes = [
            labels(js.job(name))[PREFIX + "job-global-index"] for name in ("workers", "driver")
        ]
        assert indexes == ["0", "1"]
        service = cluster.get(Service, "paralleljobs")
        assert service["spec"]["clusterIP"] == "None"
        assert service["spec"]["selector"] == {PREFIX + "jobset-name": "paralleljobs"}
        assert service["spec"]["publishNotReadyAddresses"]
        for child in (service, js.job("driver")):
            (owner,) = child["metadata"]["ownerReferences"]
            assert (owner["uid"], owner["controller"], owner["blockOwnerDeletion"]) == (
                uid(js.created),
                True,
                True,
            )
        status = eventually(lambda: js.status)
        assert sorted(status) == ["replicatedJobsStatus", "restarts"]
        assert [each["name"] for each in status["replicatedJobsStatus"]] == ["workers", "driver"]

    def test_defaults_and_the_job_key(self, run, sample, cluster):
        js = run(sample("paralleljobs"))
        spec = dict(js.created["spec"])
        for each in spec.pop("replicatedJobs"):
            job = each["template"]["spec"]
            assert (each["replicas"], each["groupName"]) == (1, "default")
            assert job["completionMode"] == "Indexed"
            assert job["template"]["spec"]["restartPolicy"] == "OnFailure"
        assert spec == {
            "network": {"enableDNSHostnames": True, "publishNotReadyAddresses": True},
            "startupPolicy": {"startupPolicyOrder": "AnyOrder"},
            "successPolicy": {"operator": "All"},
        }
        key = hashlib.sha1(f"{cluster.namespace}/paralleljobs-workers-0".encode()).hexdigest()
        assert labels(js.job("workers"))[PREFIX + "job-key"] == key

    def test_a_job_is_ready_when_all_its_pods_are(self, run, sample, cluster):
        script_pods(cluster, manual="true")
        js = run(sample("paralleljobs"))
        *three, fourth = js.pods("workers")
        js.start(three)
        eventually(lambda: js.job("workers")["status"]["ready"] == 3)
        eventually(lambda: js.count("workers")["active"] == 1)
        assert js.count("workers")["ready"] == 0
        js.start([fourth])
        eventually(lambda: js.count("workers")["ready"] == 1)

    def test_it_completes_when_every_job_has(self, run, sample, fleet, cluster):
        js = run(sample("paralleljobs"))
        js.complete("workers")
        js.complete("driver")
        condition = js.await_condition("Completed", "AllJobsCompleted")
        assert condition["message"] == "jobset completed successfully"
        assert "observedGeneration" not in condition
        assert js.status["terminalState"] == "Completed"
        await_counter(fleet, "jobset_completed_total", js)
        assert len(cluster.list(Job)) == 2
        (event,) = cluster.events("AllJobsCompleted")
        assert (event["type"], event["action"], event["reportingController"]) == (
            "Normal",
            "Reconciling",
            "jobset",
        )

    def test_with_no_policy_one_failed_job_fails_it(self, run, sample, fleet, cluster):
        js = run(sample("paralleljobs"))
        js.fail("driver")
        assert js.await_condition("Failed", "FailedJobs")["message"] == (
            "jobset failed due to one or more job failures "
            "(first failed job: paralleljobs-driver-0)"
        )
        js.await_gone("workers")
        await_counter(fleet, "jobset_failed_total", js)
        assert [event["type"] for event in cluster.events("FailedJobs")] == ["Warning"]

    def test_deleted_children_return(self, run, sample, cluster):
        js = run(sample("paralleljobs"))
        job, service = js.job("driver"), cluster.get(Service, "paralleljobs")
        cluster.delete(Service, "paralleljobs")
        eventually(lambda: uid(cluster.get(Service, "paralleljobs")) != uid(service))
        cluster.delete(Job, "paralleljobs-driver-0")
        eventually(lambda: uid(js.job("driver")) != uid(job))
        assert eventually(lambda: js.status)["restarts"] == 0

    def test_only_targeted_jobs_need_succeed(self, run, sample):
        js = run(sample("success-policy"))
        js.job("leader")
        js.complete("workers")
        js.await_condition("Completed", "AllJobsCompleted")
        js.await_gone("leader")

    def test_with_any_one_success_is_enough(self, run):
        js = run(jobset("any", replicated("w", replicas=3), successPolicy={"operator": "Any"}))
        js.await_jobs(3)
        js.complete("w", index=1)
        js.await_condition("Completed", "AllJobsCompleted")
        assert js.await_jobs(1)[0]["metadata"]["name"] == "any-w-1"

    def test_a_matching_rule_restarts_every_job(self, run, sample, cluster):
        js = run(sample("restartjobset-action"))
        js.fail("leader")
        for name in ("leader", "workers"):
            js.job(name, attempt=1)
        js.await_condition("RestartingJobSet", "JobsReady", "False")
        assert (js.status["restarts"], js.status["restartsCountTowardsMax"]) == (1, 1)
        for reason in ("FailurePolicy_failurePolicyRule0", "RestartJobSetFailurePolicyAction"):
            (event,) = cluster.events(reason)
            assert event["type"] == "Warning"
            assert event["note"] == (
                "applying RestartJobSet failure policy action "
                f"(first failed job: {js.name}-leader-0)"
            )

    def test_the_failure_after_the_last_restart_is_final(self, run, sample):
        js = run(sample("restartjobset-action"))
        for attempt in range(4):
            js.fail("leader", attempt)
        js.await_condition("Failed", "ReachedMaxRestarts")
        assert js.status["restarts"] == 3

    def test_a_rule_can_fail_it_at_once(self, run, sample):
        js = run(sample("failjobset-action"))
        js.fail("leader")
        js.await_condition("Failed", "FailJobSetFailurePolicyAction")
        assert js.status["restarts"] == 0

    def test_with_no_matching_rule_it_restarts(self, run, sample, cluster):
        js = run(sample("failjobset-action"))
        js.fail("workers")
        eventually(lambda: cluster.events("DefaultFailurePolicy"))
        assert js.status["restarts"] == 1

    def test_ignored_restarts_are_not_counted(self, run, sample):
        js = run(sample("onjobfailurereasons-present"))
        for attempt in range(5):
            js.fail("leader", attempt)
        js.job("leader", attempt=5)
        assert js.status["restarts"] == 5
        assert not js.status.keys() & {"restartsCountTowardsMax", "terminalState"}

    def test_blocking_recreate_waits_for_every_old_job(self, run, sample, cluster, settle):
        js = run(sample("failure-policy"))
        js.job("workers")
        cluster.patch(Job, js.job_name("workers"), HOLD)
        js.fail("leader")
        js.await_gone("leader")
        eventually(lambda: js.job("workers")["metadata"]["finalizers"] == ["test.example/hold"])
        settle(js)
        assert cluster.names(Job) == [js.job_name("workers")]

        cluster.patch(Job, js.job_name("workers"), RELEASE)
        for name in ("leader", "workers"):
            js.job(name, attempt=1)

    def test_in_order_startup(self, run, sample, cluster):
        script_pods(cluster, manual="true")
        js = run(sample("startup-driver-ready"))
        driver = js.pods("driver")
        js.await_condition("StartupPolicyInProgress", "InOrderStartupPolicyInProgress")
        assert cluster.names(Job) == [js.job_name("driver")]
        js.start(driver)
        js.start(js.pods("workers"))
        js.await_condition("StartupPolicyCompleted", "InOrderStartupPolicyCompleted")
        js.await_condition("StartupPolicyInProgress", "InOrderStartupPolicyInProgress", "False")

    def test_jobs_wait_for_their_dependencies(self, run, sample, cluster):
        script_pods(cluster, manual="true")
        js = run(sample("depends-on"))
        js.start(js.pods("initializer"))
        eventually(lambda: js.count("initializer")["ready"])
        assert len(cluster.list(Job)) == 1
        js.complete("initializer")
        launcher = js.pods("launcher")
        eventually(lambda: js.count("launcher")["active"])
        assert len(cluster.list(Job)) == 2
        js.start(launcher)
        js.await_jobs(3)

    def test_a_suspended_jobset_has_jobs_but_no_pods(self, run, sample, cluster):
        js = run(suspended(sample("paralleljobs")))
        assert js.await_condition("Suspended", "SuspendedJobs")["message"] == "jobset is suspended"
        eventually(lambda: js.job("workers")["status"]["conditions"])
        assert [job["spec"]["suspend"] for job in cluster.list(Job)] == [True, True]
        assert cluster.names(Service) == ["paralleljobs"]
        assert cluster.list(Pod) == []

    def test_resuming_keeps_the_jobs_and_adds_the_selector(self, run, sample, cluster):
        js = run(suspended(sample("paralleljobs")))
        js.await_condition("Suspended", "SuspendedJobs")
        before = list(map(uid, cluster.list(Job)))

        def resume(body):
            body["spec"]["suspend"] = False
            pod_spec(body, 0)["nodeSelector"] = pod_spec(body, 1)["nodeSelector"] = {"pool": "a"}

        js.update(resume)
        js.await_condition("Suspended", "ResumeJobs", "False")
        assert list(map(uid, cluster.list(Job))) == before
        for job in cluster.list(Job):
            assert job["spec"]["suspend"] is False
            assert job["spec"]["template"]["spec"]["nodeSelector"] == {"pool": "a"}

    def test_replicated_jobs_are_immutable(self, run, sample):
        js = run(sample("paralleljobs"))
        for edit in (
            lambda body: pod_spec(body).update(nodeSelector={"pool": "a"}),
            lambda body: body["spec"]["replicatedJobs"][0].update(replicas=2),
        ):
            assert "spec.replicatedJobs: field is immutable" in refusal(
                lambda edit=edit: js.update(edit)
            )

    def test_a_subdomain_names_the_service(self, run, sample, cluster):
        js = run(sample("jobset-with-network"))
        assert js.pods("leader")[0]["spec"]["subdomain"] == "example"
        assert cluster.names(Service) == ["example"]

    def test_every_job_knows_the_coordinator(self, run, sample):
        for job in run(sample("coordinator")).await_jobs(2):
            for metadata in (job["metadata"], job["spec"]["template"]["metadata"]):
                for kind in ("labels", "annotations"):
                    assert metadata[kind][PREFIX + "coordinator"] == (
                        "coordinator-example-driver-0-0.coordinator-example"
                    )

    def test_the_ttl_outlasts_a_restart_of_the_controller(self, run, sample, fleet, cluster):
        js = run(sample("ttl-after-finished"))
        js.complete("workers")
        condition = js.await_condition("Completed", "AllJobsCompleted")
        for process in fleet.processes("worker"):
            process.kill()
        fleet.store.redis.flushall()

        expires = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=10)
        condition["lastTransitionTime"] = timestamp(expires - timedelta(seconds=60))
        cluster.patch(JobSet, js.name, {"status": {"conditions": [condition]}}, "status")
        fleet.start("worker", "worker")
        eventually(
            lambda: (
                not cluster.exists(JobSet, js.name) or "deletionTimestamp" in js.get()["metadata"]
            )
        )
        assert datetime.now(UTC) >= expires

    def test_someone_elses_jobset_is_left_alone(self, run, sample, cluster, settle):
        manifest = sample("paralleljobs")
        manifest["spec"]["managedBy"] = "kueue.x-k8s.io/multikueue"
        js = run(manifest)
        settle(js)
        assert (cluster.list(Job), cluster.list(Service), js.status) == ([], [], {})

    def test_only_retained_claims_outlive_it(self, run, sample, cluster):
        js = run(sample("single-pvc"))
        volumes = js.job("initializer")["spec"]["template"]["spec"]["volumes"]
        source = {"claimName": "initializer-volume-claim-trainjob"}
        assert volumes == [{"name": "initializer", "persistentVolumeClaim": source}]
        assert len(cluster.list(PersistentVolumeClaim, f"{PREFIX}jobset-name={js.name}")) == 2
        cluster.delete(JobSet, js.name)
        eventually(
            lambda: cluster.names(PersistentVolumeClaim) == ["checkpoints-volume-claim-trainjob"],
            120,
        )

    def test_each_job_is_alone_in_one_pool(self, pools, run, sample, cluster):
        js = run(sample("exclusive-placement"))
        eventually(lambda: sum(p["status"]["phase"] == "Running" for p in cluster.list(Pod)) == 9)
        used = [{pools[pod["spec"]["nodeName"]] for pod in js.pods("workers", i)} for i in range(3)]
        assert sorted(map(sorted, used)) == [["blue"], ["green"], ["red"]]
        assert sum(POOL in pod["spec"].get("nodeSelector", {}) for pod in cluster.list(Pod)) == 6

    def test_pod_names_must_fit(self, run):
        run(jobset("n" * 51, replicated("w"))).job("w")
        assert "pod names generated for this JobSet will exceed 63 characters" in refusal(
            lambda: run(jobset("n" * 52, replicated("w")))
        )

    @pytest.mark.parametrize("side", ["client", "server"])
    def test_an_unchanged_file_can_be_applied_again(
        self, run, sample, control_plane, cluster, side
    ):
        def apply(manifest):
            where = f"--kubeconfig={control_plane.kubeconfig}", f"--namespace={cluster.namespace}"
            how = f"--server-side={side == 'server'}", "--validate=false", "-f-", "-ojson"
            command = [find_programs()["kubectl"], "apply", *where, *how]
            done = subprocess.run(
                command, input=json.dumps(manifest), capture_output=True, text=True
            )
            return json.loads(done.stdout) if done.returncode == 0 else done.stderr

        manifest = sample("single-pvc")
        manifest["spec"]["failurePolicy"] = {"rules": [{"action": "FailJobSet"}]}
        first, again = apply(manifest), apply(manifest)
        assert not isinstance(again, str), again
        assert (again["metadata"]["generation"], again["spec"]) == (1, first["spec"])
        manifest["spec"]["failurePolicy"]["rules"][0]["action"] = "RestartJobSet"
        assert "immutable" in apply(manifest)

    def test_an_alpha_action_is_refused(self, run, sample):
        assert "RestartJob needs the alpha gate" in refusal(
            lambda: run(sample("restartjob-action"))
        )
