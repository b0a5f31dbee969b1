"""From dispatch to the end: items, counts, completion, requeuing and the time limit."""

from copy import deepcopy

import pytest

from tests.codeflare.manifests import (
    WRAPPER,
    config_map,
    item,
    job,
    needing,
    pod,
    replicated,
    reserving,
    template,
    wrapper,
)
from tests.jobset.driver import HOLD, RELEASE, labels, script_pods, uid
from trimtab import ApiError, ConfigMap, Deployment, Job, Pod, merged
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.codeflare.times import as_seconds
from trimtab.testing import eventually

NOWHERE = {"nodeSelector": {"no": "where"}}


class Lifecycle:
    @pytest.fixture(autouse=True)
    def defaults(self, site):
        site.configure()

    def test_a_deployment_runs_and_goes_with_its_wrapper(self, submit, sample, cluster):
        web = submit(sample("deployment")).runs(running=3, totalcpu=300, totalmemory=100663296)
        history = [each["type"] for each in web.status["conditions"]]
        assert history == ["Init", "Queueing", "HeadOfLine", "Dispatched", "Running"]
        (owner,) = cluster.get(Deployment, web.name)["metadata"]["ownerReferences"]
        assert owner["uid"] == uid(web.created)
        assert owner["controller"] is owner["blockOwnerDeletion"] is True
        web.delete()
        # The garbage collector learns of a new kind within 30 s.
        eventually(lambda: not cluster.list(Deployment) and not cluster.list(Pod), 120)

    def test_an_items_labels_override_its_pods(self, submit, sample):
        (only,) = submit(sample("deployment-label-override")).runs().pods(1)
        assert labels(only)["app"] == labels(only)["resourceName"] == "no-quota-deployment-01"

    def test_a_job_completes_and_stays(self, submit, sample, cluster):
        script_pods(cluster, run_seconds="0")
        batch = submit(sample("job")).reaches("Completed", Succeeded=1)
        assert batch.condition("Completed", "PodsCompleted")
        assert "canrun" not in batch.status
        submit(reserving("all", 4)).runs()
        assert cluster.names(Job) == [batch.name]

    def test_succeeded_pods_free_their_share(self, submit, sample, cluster):
        script_pods(cluster, run_seconds="0")
        batch = submit(sample("job-no-completionstatus")).runs(Succeeded=1, systempriority=9)
        submit(reserving("all", 4)).runs()
        batch.runs()

    def test_done_with_pods_running_holds_completion(self, submit):
        web = submit(wrapper("web", item(replicated("web"), done="Progressing")))
        web.reaches("RunningHoldCompletion", canrun=True)
        assert web.condition("RunningHoldCompletion", "SomeItemsCompleted")

    def test_an_item_in_another_namespace_fails_the_wrapper(self, site, submit, cluster):
        abroad = merged(config_map("abroad"), {"metadata": {"namespace": "default"}})
        failed = submit(wrapper("w", item(config_map("home")), item(abroad))).reaches("Failed")
        message = failed.condition("Failed", "ItemCreationFailure.")["message"]
        assert message.startswith(f"{cluster.namespace}/w creation failure: ")
        assert "GenericItems[1].generictemplate.metadata.namespace" in message
        assert not cluster.exists(ConfigMap, "home")
        assert not site.default.exists(ConfigMap, "abroad")

    def test_a_slow_start_is_requeued_with_growing_waits(self, site, submit, sample, cluster):
        script_pods(cluster, manual="true", run_seconds="0")
        slow = submit(sample("job-slow-init"))
        for requeuings, wait in enumerate([60, 60, 120], start=1):
            slow.runs()
            eventually(lambda: cluster.get(Job, slow.name)["status"]["active"] == 3)
            slow.age(wait - 30)
            site.settle()
            assert slow.runs().status.get("numberOfRequeueings", 0) == requeuings - 1
            slow.age(30)
            slow.reaches("Pending", numberOfRequeueings=requeuings)
            assert slow.condition("PreemptCandidate", "MinPodsNotRunning")["message"].endswith(
                "minimum=3, running=0, completed=0."
            )
            eventually(lambda: not cluster.list(Job) and not cluster.list(Pod), 120)
            slow.age(20)
        slow.runs().age(200)
        script_pods(cluster, manual="false")
        slow.reaches("Completed", numberOfRequeueings=3, requeueingTimeInSeconds=240)

    def test_g11_a_typo_in_an_item_is_refused_unless_the_wrapper_has_run(
        self, site, submit, cluster
    ):
        right = wrapper(
            "typo",
            item(config_map("first")),
            item(pod("stuck", **NOWHERE)),
            schedulingSpec={"minAvailable": 1},
        )
        wrong = deepcopy(right)
        wrong["spec"]["resources"]["GenericItems"][1]["generictemplate"]["spec"]["hostNetwrok"] = (
            True
        )
        with pytest.raises(ApiError, match=r"GenericItems\[1\].generictemplate.spec.hostNetwrok"):
            cluster.create(wrong)

        ran = submit(right).runs()
        cluster.patch(AppWrapper, "typo", {"spec": wrong["spec"]})
        ran.age(300)
        ran.reaches("Pending", numberOfRequeueings=1).age(20)
        ran.runs(numberOfRequeueings=1)
        assert "hostNetwrok" in cluster.events("UnknownField")[0]["note"]
        assert cluster.exists(Pod, "stuck")

    def test_it_is_given_up_after_the_last_requeuing(self, site, submit, cluster):
        requeuing = {"timeInSeconds": 2, "growthType": "none", "maxNumRequeuings": 2}
        items = item(config_map("counted")), item(pod("stuck", **NOWHERE))
        scheduling = {"minAvailable": 1, "requeuing": requeuing}
        stuck = submit(wrapper("stuck", *items, schedulingSpec=scheduling))
        for requeuings in (1, 2):
            stuck.reaches("Pending", numberOfRequeueings=requeuings).age(20)
        stuck.reaches("Deleted", queuejobstate="Deleted", numberOfRequeueings=2)
        assert not {"canrun", "requeueingTimeInSeconds"} & stuck.status.keys()
        eventually(lambda: not cluster.list(Pod) and not cluster.exists(ConfigMap, "counted"))
        made = [
            e for e in site.writes() if (e.verb, e.name, e.status) == ("create", "counted", 201)
        ]
        assert len(made) == 3

    def test_the_time_limit_fails_it(self, submit, cluster):
        late = submit(reserving("late", 1, schedulingSpec={"dispatchDuration": {"limit": 5}}))
        status = late.reaches("Failed", queuejobstate="Failed").status
        dispatched = as_seconds(status["controllerfirstdispatchtimestamp"])
        assert late.time_of("PreemptCandidate", "DispatchDeadlineExceeded") - dispatched >= 5
        assert "canrun" not in status
        eventually(lambda: not cluster.exists(ConfigMap, "late"))

    def test_succeeded_pods_satisfy_min_available(self, site, submit, cluster):
        script_pods(cluster, run_seconds="0")
        done = submit(wrapper("done", item(job("done", 2)), schedulingSpec={"minAvailable": 2}))
        done.runs(Succeeded=2).age(400)
        site.settle()
        assert "numberOfRequeueings" not in done.runs().status

    def test_an_item_without_a_status_is_not_done(self, site, submit):
        plain = submit(wrapper("plain", item(config_map("plain"), done="Complete"))).runs()
        plain.age(60)
        site.settle()
        plain.runs()

    def test_a_strangers_object_is_never_deleted(self, site, submit, cluster):
        theirs = cluster.create(config_map("theirs"))
        failed = submit(wrapper("w", item(config_map("mine")), item(config_map("theirs"))))
        assert "is not this AppWrapper's" in failed.reaches("Failed").condition("Failed")["message"]
        eventually(lambda: not cluster.exists(ConfigMap, "mine"))
        failed.delete()
        site.settle()
        assert cluster.get(ConfigMap, "theirs") == theirs

    def test_counts_follow_the_pods(self, site, submit, cluster):
        items = item(job("fine")), item(pod("stuck", **NOWHERE))
        both = submit(wrapper("both", *items)).runs(running=1, pending=1)
        (stuck,) = eventually(lambda: both.status["pendingpodconditions"])
        assert (stuck["podname"], stuck["conditions"][0]["reason"]) == ("stuck", "Unschedulable")
        script_pods(cluster, run_seconds="0")
        eventually(lambda: cluster.get(Job, "fine")["status"]["succeeded"])
        assert "running" not in both.runs(Succeeded=1, pending=1).status
        site.settle()
        written = len(site.writes())
        site.fleet.maintenance.resync("codeflare")
        both.age(1)
        site.settle()
        assert site.writes()[written:] == []

    def test_it_waits_for_a_namesake_that_is_terminating(self, site, submit, cluster):
        cluster.create(merged(config_map("w"), HOLD))
        cluster.delete(ConfigMap, "w")
        waiting = submit(reserving("w", 1)).reaches("Pending", canrun=True)
        cluster.patch(ConfigMap, "w", RELEASE)
        waiting.runs()
        assert labels(cluster.get(ConfigMap, "w")) == {WRAPPER: "w", "resourceName": "w"}

    @pytest.mark.parametrize(
        ("bad", "said"),
        [
            (item(template("example.com/v1", "Gadget", "x")), "serves no Gadget"),
            (item(template("v1", "Namespace", "x")), "Namespace is not a namespaced kind"),
            (item(template("v1", "Pod", "x", spec={})), "spec.containers: Required"),
            (
                item(pod("x", cpu="lots")),
                "containers[0].resources.requests.cpu: must be a quantity",
            ),
            (item(config_map("x"), needing("-1")), "custompodresources[0].requests.cpu: must be"),
            (item(config_map("x"), needing(1, -1)), "custompodresources[0].replicas: must be"),
            (item(template("v1", "Pod", "x", spec={"containers": 7})), "must be a list"),
            ({"replicas": 1}, "GenericItems[1].generictemplate.kind: is required"),
        ],
    )
    def test_a_bad_item_fails_only_its_own_wrapper(self, submit, cluster, bad, said):
        failed, fine = submit(wrapper("bad", item(config_map("first")), bad)), reserving("fine", 4)
        assert said in failed.reaches("Failed").condition("Failed")["message"]
        submit(fine).runs()
        eventually(lambda: not cluster.exists(ConfigMap, "first"))


class Restarts:
    def test_completed_wrappers_are_left_alone(self, site, submit, sample, cluster):
        site.configure()
        script_pods(cluster, run_seconds="0")
        before = submit(sample("job")).reaches("Completed")
        stored = before.body, uid(cluster.get(Job, before.name))
        site.fleet.store.redis.flushall()
        site.restart()
        submit(reserving("later", 4)).runs()
        site.settle()
        assert (before.body, uid(cluster.get(Job, before.name))) == stored

    def test_items_are_made_afresh_however_soon_it_is_admitted_again(self, site, submit, cluster):
        site.configure()
        again = submit(reserving("again", 1)).runs()
        first = uid(cluster.get(ConfigMap, "again"))
        # As if it had been evicted and admitted with no reconcile of its own in between.
        again.age(60)
        cluster.patch(AppWrapper, "again", {"status": {"state": "Pending"}}, "status")
        again.runs()
        assert uid(cluster.get(ConfigMap, "again")) != first
