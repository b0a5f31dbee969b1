"""G10, as users who may only create and edit one kind in one namespace."""

import ssl
from contextlib import suppress

import pytest
import urllib3

from tests.flyte import manifests
from tests.flyte.driver import Driver, secret_in
from tests.flyte.manifests import literals, template
from tests.flyte.scenarios import TOKEN, cached, store_token
from tests.jobset.driver import script_pods, uid
from tests.support.tenants import grant, tenant, without_admission
from trimtab import AlreadyExists, ApiError, Pod, Secret, View, merged
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.keys import SECRETS_GIVEN
from trimtab.controllers.flyte.kinds import JobSet
from trimtab.controllers.flyte.secret_annotations import to_annotations
from trimtab.kinds import PodTemplate
from trimtab.testing import Cluster, eventually

SECRETS = {"secrets": [{"key": "token"}]}
WITH_SECRET = template(security_context=SECRETS)


class Project(View, group="flyte.org", version="v1"):
    pass


class Store(View, group="flyte.org", version="v1"):
    pass


def member(plane, cluster, folder):
    """A tenant who has been given the project p in the domain d, and one folder."""
    user = tenant(plane, cluster.namespace, TaskAction, name="member")
    grant(plane, user.account, "flyte", Project, "use", names=["p/d"])
    grant(plane, user.account, "flyte", Store, "use", names=[folder])
    return user


class Tenants:
    def test_g10_a_pod_with_a_projects_labels_gets_no_secret(self, fleet, control_plane, cluster):
        store_token(cluster.api)
        labels = {"organization": "flyte", "project": "p", "domain": "d"}
        metadata = {
            "name": "thief",
            "labels": labels | {"inject-flyte-secrets": "true"},
            "annotations": to_annotations(WITH_SECRET.security_context.secrets),
        }
        spec = {"containers": [{"name": "main", "image": "example.invalid/work"}]}
        pod = Pod(metadata=metadata, spec=spec).to_json()
        user, path = tenant(control_plane, cluster.namespace, Pod), Pod.kind.path(cluster.namespace)
        for query in ({}, {"dryRun": "All"}):
            with pytest.raises(ApiError, match="only the pods of a TaskAction"):
                user.api.request("POST", path, pod, query=query)
        marked = merged(pod, {"metadata": {"annotations": {SECRETS_GIVEN: "true"}}})
        assert "env" not in user.create(marked)["spec"]["containers"][0]

        review = {"request": {"uid": "1", "operation": "CREATE", "object": pod}}
        url = f"{fleet.roles.webhook_url}/flyte/mutate--v1-pod"
        with pytest.warns(urllib3.exceptions.InsecureRequestWarning):
            reply = urllib3.PoolManager(cert_reqs=ssl.CERT_NONE).request("POST", url, json=review)
        answer = reply.json()["response"]
        assert (answer["allowed"], "patch" in answer) == (False, False)

    def test_g10_an_author_needs_the_project_and_the_folders(
        self, run, control_plane, cluster, store
    ):
        store_token(cluster.api)
        mine = f"{store.top}/{cluster.namespace}"
        stranger = tenant(control_plane, cluster.namespace, TaskAction)
        user = member(control_plane, cluster, mine)
        usual = manifests.action(WITH_SECRET, base=f"{mine}/run")
        foreign = manifests.encoded(template(id={"project": "other"}))
        with pytest.raises(ApiError, match=r"spec\.project: .* named p/d, in namespace flyte"):
            stranger.create(usual)
        for spec, field in (
            ({"project": "other"}, "spec.project"),
            ({"domain": "production"}, "spec.project"),
            ({"taskTemplate": foreign}, "id.project"),
            ({"inputUri": f"{mine}-not/inputs.pb"}, "spec.inputUri"),
            ({"inputUri": f"{mine}/../other/inputs.pb"}, "spec.inputUri"),
            ({"runOutputBase": "s3://other/run"}, "spec.runOutputBase"),
        ):
            with pytest.raises(ApiError, match=field):
                user.create(merged(usual, {"spec": spec}))

        action = Driver(user, store, usual)
        action.cluster = cluster
        assert secret_in(cluster, action.pod()["spec"]["containers"][0], "_UNION_TOKEN") == TOKEN
        (copies,) = cluster.list(Secret)
        assert copies["metadata"]["ownerReferences"][0]["uid"] == uid(action.get())
        with pytest.raises(ApiError, match=r"spec\.project"):
            stranger.patch(TaskAction, action.name, {"spec": {"envVars": {"BASH_ENV": "/x"}}})

    @pytest.mark.slow
    def test_g10_a_shared_pod_template_is_only_for_its_readers(
        self, run, control_plane, cluster, store
    ):
        base = {"spec": {"containers": [{"name": "default", "image": "unused"}]}}
        with suppress(AlreadyExists):
            shared = PodTemplate(metadata={"name": "shared"}, template=base)
            Cluster(cluster.api, "flyte").create(shared)
        user = member(control_plane, cluster, store.top)
        task = template(metadata={"pod_template_name": "shared"})
        refused = Driver(user, store, manifests.action(task, base=store.top))
        assert "may not get the PodTemplate shared in flyte" in refused.await_failure()
        grant(control_plane, user.account, "flyte", PodTemplate, "get", names=["shared"])
        Driver(user, store, manifests.action(task, "a1", base=store.top)).await_reason("Queued")

    @pytest.mark.slow
    def test_g10_a_cache_entry_lends_no_file(self, run, control_plane, cluster, store):
        mine = f"{store.top}/{cluster.namespace}-member"
        user = member(control_plane, cluster, mine)

        def as_member(name, x):
            store.write(f"{mine}/{name}/inputs.pb", literals(x=x).SerializeToString())
            driver = Driver(user, store, manifests.action(cached(), name, base=mine))
            driver.cluster = cluster
            return driver

        for first in (run(cached(), inputs=literals(x=1)), as_member("a1", 2)):
            first.end_pod(outputs=literals(o0=7))
            first.await_success()
        assert as_member("a2", 2).await_success()
        assert as_member("a3", 1).await_reason("Queued")

    @pytest.mark.slow
    def test_g10_an_unchecked_action_reaches_none_of_flytes_services(
        self, run, fleet, control_plane, cluster, store, services
    ):
        store_token(cluster.api)
        user = tenant(control_plane, cluster.namespace, TaskAction)
        running = run(template(), "mine")
        running.await_reason("Queued")
        tasks = {"pod": WITH_SECRET, "job": template(type="batch"), "turned": template()}
        probe = manifests.action(template(), "probe", base=store.top)
        with without_admission(fleet, user, probe):
            for name, task in tasks.items():
                user.create(manifests.action(task, name, base=store.top))
            user.patch(TaskAction, running.name, {"spec": {"actionName": "anothers"}})
        eventually(
            lambda: len({e["regarding"]["name"] for e in cluster.events("AwaitingApproval")}) == 4
        )
        assert (cluster.names(Pod), cluster.list(Secret)) == (["r1-mine-0"], [])
        user.patch(TaskAction, "r1-turned", {"spec": {"actionType": "condition"}})
        for name in cluster.names(TaskAction):
            user.delete(TaskAction, name)
        eventually(lambda: not cluster.list(TaskAction) and not cluster.list(Pod))
        assert {each.id.name for each in services.events.received} == {"mine"}
        assert services.connector.created == []

    @pytest.mark.slow
    def test_a_jobset_that_relied_on_the_webhook_is_replaced_once_it_has_no_pods(
        self, run, cluster, settle
    ):
        store_token(cluster.api)
        script_pods(cluster, manual="false", run_seconds="3600")
        task = manifests.clustered(1)
        task.security_context.CopyFrom(WITH_SECRET.security_context)
        action = run(task)
        action.await_reason("Executing")
        (pod,) = eventually(lambda: cluster.list(Pod))
        assert secret_in(cluster, pod["spec"]["containers"][0], "_UNION_TOKEN") == TOKEN

        cluster.patch(JobSet, "r1-a0-0", {"spec": {"suspend": True}})
        eventually(lambda: not cluster.list(Pod))
        settle(action)
        ours = cluster.get(JobSet, "r1-a0-0")
        assert not action.status.get("systemFailures")
        jobs = ours["spec"]["replicatedJobs"]
        del jobs[0]["template"]["spec"]["template"]["metadata"]["annotations"][SECRETS_GIVEN]
        cluster.patch(JobSet, "r1-a0-0", {"spec": {"replicatedJobs": jobs}})
        eventually(lambda: uid(cluster.get(JobSet, "r1-a0-0")) != uid(ours) and cluster.list(Pod))
        assert (action.status["attempts"], action.status["systemFailures"]) == (1, 1)
