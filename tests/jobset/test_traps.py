"""Mistakes that a JobSet controller is known to invite."""

from contextlib import contextmanager
from copy import deepcopy

import pytest

from tests.jobset.driver import (
    HOLD,
    PREFIX,
    RELEASE,
    labels,
    name_of,
    pod_spec,
    script_pods,
    uid,
)
from tests.jobset.manifests import after, claim, jobset, mounting, replicated
from tests.jobset.scenarios import refusal
from tests.support.spellings import BY_GO, BY_HAND
from tests.support.tenants import tenant
from trimtab import ApiError, Job, Pod, Service
from trimtab.admission.registration import configurations
from trimtab.controllers.jobset import JobSet
from trimtab.kube.merge_patch import merged
from trimtab.testing import eventually

RESTARTS = {"maxRestarts": 3}


def set_suspend(value):
    return lambda body: body["spec"].update(suspend=value)


@contextmanager
def admission_off(fleet, cluster):
    """For this namespace, as if its objects had been stored before the webhooks were installed."""

    def scope(excluded):
        for wanted in configurations(fleet.setup):
            hooks = cluster.get(type(wanted), wanted.name)["webhooks"]
            for hook in hooks:
                hook["namespaceSelector"]["matchExpressions"][0]["values"] = [excluded]
            cluster.patch(type(wanted), wanted.name, {"webhooks": hooks})

    def verdict():
        path, body = JobSet.kind.path(cluster.namespace), jobset("probe", managedBy="no-domain")
        try:
            return (
                "network"
                in cluster.api.request("POST", path, body, query={"dryRun": "All"})["spec"]
            )
        except ApiError as error:
            return error.status

    scope(cluster.namespace)
    eventually(lambda: verdict() is False)
    yield
    scope("trimtab-system")
    eventually(lambda: verdict() == 422)


def test_g10_no_edit_of_a_tenants_keeps_a_jobset_from_being_suspended(fleet, cluster):
    user = tenant(fleet._plane, cluster.namespace, JobSet)
    script_pods(cluster, run_seconds="3600")
    edits = {
        "paused": {"metadata": {"annotations": {"trimtab/paused": "true"}}},
        "unclaimed": {"spec": {"volumeClaimPolicies": [{"templates": [claim("data", "0")]}]}},
        "unsupported": {"spec": {"failurePolicy": {"restartStrategy": "InPlaceRestart"}}},
    }
    for name in (*edits, "checked"):
        user.create(jobset(name, replicated("w")))
    eventually(lambda: len(cluster.list(Job)) == 4)
    with admission_off(fleet, cluster):
        for name, edit in edits.items():
            user.patch(JobSet, name, edit)
    with pytest.raises(ApiError, match="InPlaceRestart, which is off"):
        user.patch(JobSet, "checked", edits["unsupported"])
    for name in edits:
        cluster.patch(JobSet, name, {"spec": {"suspend": True}})
        eventually(lambda name=name: cluster.get(Job, f"{name}-w-0")["spec"]["suspend"])


def test_children_are_not_recreated_during_foreground_deletion(run, cluster, settle):
    js = run(jobset("a", replicated("w")))
    js.job("w")
    cluster.patch(JobSet, "a", HOLD)
    cluster.delete(JobSet, "a", "Foreground")
    eventually(lambda: js.get()["metadata"]["finalizers"] == ["test.example/hold"], 120)
    settle(js)
    assert (cluster.list(Job), cluster.list(Service)) == ([], [])
    cluster.patch(JobSet, "a", RELEASE)


def test_each_job_waits_only_for_its_own_old_pods(run, cluster, settle):
    js = run(jobset("a", replicated("quick"), replicated("slow"), failurePolicy=RESTARTS))
    (lingering,) = js.pods("slow")
    cluster.patch(Pod, name_of(lingering), HOLD)
    js.fail("quick")
    js.job("quick", attempt=1)
    settle(js)
    assert labels(js.job("slow"))[PREFIX + "restart-attempt"] == "0"
    cluster.patch(Pod, name_of(lingering), RELEASE)
    js.job("slow", attempt=1)


def test_jobs_of_an_earlier_jobset_of_the_same_name_are_ignored(run, cluster):
    manifest = jobset("a", replicated("w"))
    old = run(manifest)
    old.fail("w")
    old.await_condition("Failed", "FailedJobs")
    cluster.patch(Job, "a-w-0", HOLD)
    cluster.delete(JobSet, "a")

    new = run(manifest)
    event = eventually(lambda: cluster.events("JobCreationFailed"))[0]
    assert 'jobs.batch "a-w-0" already exists' in event["note"]
    eventually(lambda: cluster.events("JobCreationFailed")[0]["series"]["count"] > 2)
    assert "terminalState" not in new.status
    cluster.patch(Job, "a-w-0", RELEASE)
    eventually(lambda: labels(new.job("w"))[PREFIX + "jobset-uid"] == uid(new.created))


def test_a_jobset_stored_without_defaults_runs(run, fleet, cluster):
    script_pods(cluster, run_seconds="0")
    with admission_off(fleet, cluster):
        js = run(jobset("a", replicated("w", replicas=2, pod={"restartPolicy": "Never"})))
    assert js.created["spec"].keys() == {"replicatedJobs"}
    js.await_condition("Completed", "AllJobsCompleted")
    assert js.count("w")["succeeded"] == 2
    assert cluster.list(Service) == []


def test_a_job_whose_attempt_is_no_integer_is_reported(run, cluster):
    js = run(jobset("a", replicated("w")))
    js.job("w")
    cluster.patch(Job, "a-w-0", {"metadata": {"labels": {PREFIX + "restart-attempt": "two"}}})
    (event, *_) = eventually(lambda: cluster.events("InvalidSpec"))
    assert event["note"] == (
        f'Job "a-w-0" is invalid: metadata.labels[{PREFIX}restart-attempt]: must be an integer'
    )


def test_a_repeated_server_side_apply_changes_nothing(run, cluster):
    manifest = merged(jobset("a", replicated("w")), {"metadata": {"namespace": cluster.namespace}})
    first = cluster.api.apply(JobSet.kind, manifest, "gitops")
    eventually(lambda: cluster.get(JobSet, "a")["status"])
    again = cluster.api.apply(JobSet.kind, manifest, "gitops")
    assert (again["metadata"]["generation"], again["spec"]) == (1, first["spec"])


@pytest.mark.parametrize("fault", [409, "lose reply"])
def test_one_failure_is_one_restart_whatever_befalls_the_status_write(
    run, jobset_proxy, settle, fault
):
    js = run(jobset("a", replicated("w"), failurePolicy=RESTARTS))
    eventually(lambda: js.count("w")["ready"])
    status_path = f"/{js.cluster.namespace}/jobsets/a/status"

    def is_the_restart(request):
        failed = status_path in request.path and Job.from_json(js.job("w")).true_condition("Failed")
        return bool(failed)

    hit = jobset_proxy.once(fault, is_the_restart)
    js.fail("w")
    js.job("w", attempt=1)
    js.await_condition("RestartingJobSet", "JobsReady", "False")
    settle(js)
    assert hit
    assert (js.status["restarts"], js.status["restartsCountTowardsMax"]) == (1, 1)


def test_a_started_jobset_can_be_suspended_and_resumed_elsewhere(run):
    js = run(jobset("a", replicated("w")))
    eventually(lambda: js.job("w")["status"]["startTime"])
    js.update(set_suspend(True))
    eventually(lambda: js.count("w") == {**js.count("w"), "suspended": 1, "active": 0})
    js.update(lambda body: pod_spec(body).update(nodeSelector={"kubernetes.io/os": "linux"}))
    js.update(set_suspend(False))
    js.await_condition("Suspended", "ResumeJobs", "False")
    eventually(lambda: js.pods("w")[0]["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux"})


def test_one_update_may_both_suspend_and_edit_the_pod_template(run):
    js = run(jobset("a", replicated("w")))

    def suspend_and_edit(body):
        body["spec"]["suspend"] = True
        pod_spec(body)["tolerations"] = [{"key": "spot", "operator": "Exists"}]

    assert pod_spec(js.update(suspend_and_edit))["tolerations"][0]["key"] == "spot"
    js.await_condition("Suspended", "SuspendedJobs")


def test_a_scheduling_gate_added_on_resume_reaches_the_pods(run):
    js = run(jobset("a", replicated("w"), suspend=True))
    js.job("w")

    def resume_gated(body):
        body["spec"]["suspend"] = False
        pod_spec(body)["schedulingGates"] = [{"name": "test.example/gate"}]

    js.update(resume_gated)
    assert js.pods("w")[0]["spec"]["schedulingGates"] == [{"name": "test.example/gate"}]


def test_a_selector_key_dropped_while_suspended_stays_on_the_job(run):
    js = run(jobset("a", replicated("w", pod={"nodeSelector": {"old": "1"}}), suspend=True))
    js.job("w")
    js.update(lambda body: pod_spec(body).update(nodeSelector={"new": "2"}))
    js.update(set_suspend(False))
    js.await_condition("Suspended", "ResumeJobs", "False")
    assert js.job("w")["spec"]["template"]["spec"]["nodeSelector"] == {"old": "1", "new": "2"}


def test_the_job_templates_labels_reach_the_job_and_the_jobsets_do_not(run):
    template = {"template": {"metadata": {"labels": {"team": "ml", PREFIX + "job-index": "9"}}}}
    manifest = jobset("a", merged(replicated("w"), template))
    job = run(merged(manifest, {"metadata": {"labels": {"outer": "yes"}}})).job("w")
    assert (labels(job)["team"], labels(job)[PREFIX + "job-index"]) == ("ml", "0")
    assert "outer" not in labels(job)


def test_a_jobset_without_replicated_jobs_is_accepted(run, cluster):
    js = run(merged(jobset("a"), {"spec": {"replicatedJobs": None}}))
    assert eventually(lambda: js.status) == {"restarts": 0}
    assert cluster.names(Service) == ["a"]


def test_a_long_generate_name_is_refused_at_creation(run):
    def generated(length):
        metadata = {"name": None, "generateName": "n" * length}
        return merged(jobset("", replicated("w")), {"metadata": metadata})

    assert len(run(generated(46)).name) == 51
    assert "will exceed 63 characters" in refusal(lambda: run(generated(47)))


def test_the_crd_freezes_policies_and_forbids_what_cannot_work(run):
    js = run(jobset("a", replicated("w"), failurePolicy=RESTARTS))
    assert "Value is immutable" in refusal(
        lambda: js.update(lambda body: body["spec"]["failurePolicy"].update(maxRestarts=9))
    )
    both = jobset(
        "b",
        replicated("one"),
        replicated("two", dependsOn=after("one", "Ready")),
        startupPolicy={"startupPolicyOrder": "InOrder"},
    )
    assert "mutually exclusive" in refusal(lambda: run(both))
    elsewhere = merged(claim("data"), {"metadata": {"namespace": "other"}})
    claiming = jobset(
        "c", replicated("w", pod=mounting("data")), volumeClaimPolicies=[{"templates": [elsewhere]}]
    )
    assert "namespace cannot be set" in refusal(lambda: run(claiming))


def test_a_wrongly_typed_field_is_named(run):
    message = refusal(lambda: run(jobset("a", replicated("w", job={"parallelism": "many"}))))
    assert "spec.replicatedJobs[0].template.spec.parallelism" in message


def with_pod(template, **spec):
    return jobset("js", replicated("w", job={"template": template}), **spec)


def test_g11_kueue_resumes_a_jobset_in_gos_spelling(run):
    js = run(with_pod(BY_HAND, suspend=True))
    js.await_jobs(1)
    stored = js.get()["spec"]["replicatedJobs"][0]
    job = stored["template"]["spec"] | {
        "template": merged(BY_GO, {"spec": {"restartPolicy": "OnFailure"}})
    }
    resent = stored | {"template": {"metadata": {}, "spec": job}}

    loosened = deepcopy(resent)
    del loosened["template"]["spec"]["template"]["spec"]["containers"][0]["securityContext"][
        "allowPrivilegeEscalation"
    ]
    with pytest.raises(ApiError, match="immutable"):
        js.cluster.patch(JobSet, js.name, {"spec": {"replicatedJobs": [loosened]}})
    js.cluster.patch(JobSet, js.name, {"spec": {"suspend": False, "replicatedJobs": [resent]}})
    eventually(lambda: js.pods("w"))


def test_g11_the_crds_rules_of_immutability_let_gos_spelling_through(run):
    spelt_out = {"network": {"subdomain": ""}, "failurePolicy": {"maxRestarts": 0, "rules": []}}
    policies = [{"templates": [claim("data", "1024Mi")]}]
    manifest = jobset("js", replicated("w", pod=mounting("data")), volumeClaimPolicies=policies)
    js = run(merged(manifest, {"spec": spelt_out}))

    def as_go(body):
        spec = body["spec"]
        del (
            spec["network"]["subdomain"],
            spec["failurePolicy"]["maxRestarts"],
            spec["failurePolicy"]["rules"],
        )
        spec["volumeClaimPolicies"][0]["templates"] = [claim("data", "1Gi") | {"status": {}}]

    assert js.update(as_go)["metadata"]["generation"] == 1
    with pytest.raises(ApiError, match="immutable"):
        js.update(lambda body: body["spec"]["failurePolicy"].update(maxRestarts=1))


TYPOS = {
    "spec": {
        "nodeSelecter": {"a": "b"},
        "containers": [{"name": "c", "image": "i", "resouces": {}}],
    }
}


def test_g11_a_typo_in_a_template_is_refused_at_admission_or_before_any_child(run, fleet, cluster):
    with pytest.raises(ApiError, match="nodeSelecter") as refused:
        run(with_pod(TYPOS))
    assert "spec.replicatedJobs[0].template.spec.template.spec.containers[0].resouces" in str(
        refused.value
    )
    with admission_off(fleet, cluster):
        run(with_pod(TYPOS))
    assert "nodeSelecter" in eventually(lambda: cluster.events("InvalidSpec"))[0]["note"]
    assert (cluster.list(Job), cluster.list(Service)) == ([], [])


def test_g11_a_jobset_that_began_with_a_typo_restarts_and_is_resumed_by_go(run, fleet, cluster):
    js = run(jobset("js", replicated("w"), failurePolicy=RESTARTS, suspend=True))
    js.await_jobs(1)
    with admission_off(fleet, cluster):
        js.update(lambda body: pod_spec(body).update(nodeSelecter={"a": "b"}))
    assert "nodeSelecter" in eventually(lambda: cluster.events("UnknownField"))[0]["note"]
    with pytest.raises(ApiError, match="hostNetwrok"):
        js.update(lambda body: pod_spec(body).update(hostNetwrok=True))
    js.update(set_suspend(False))
    js.fail("w")
    js.pods("w", attempt=1)
    js.update(lambda body: pod_spec(body).pop("nodeSelecter"))
