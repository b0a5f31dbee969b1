"""Cases that Flyte's own executor got wrong at some time."""

import base64
import json
import ssl
from datetime import timedelta

import pytest
import urllib3

from tests.flyte import manifests
from tests.flyte.driver import variables_of
from tests.flyte.manifests import retries, template
from tests.flyte.scenarios import finished_long_ago
from tests.jobset.driver import HOLD, RELEASE, script_pods, uid
from trimtab import Pod
from trimtab.controllers.flyte import TaskAction, actions, garbage_collection
from trimtab.controllers.flyte.kinds import JobSet
from trimtab.controllers.flyte.secret_annotations import to_annotations
from trimtab.kinds import PodTemplate
from trimtab.kube.builtin import MutatingWebhookConfiguration
from trimtab.store.workqueue import WorkQueue
from trimtab.testing import Fleet, eventually


@pytest.mark.slow
class Traps:
    def test_a_pod_that_fails_without_a_reason_uses_an_attempt(self, run):
        action = run(template(metadata=retries(1)))
        action.end_pod(0, code=1)
        action.end_pod(1, code=1)
        action.await_failure()
        assert (action.status["attempts"], action.error) == (2, ("USER", "Error"))
        assert not action.status.get("systemFailures")

    def test_a_deleted_pod_that_lingers_is_waited_for(self, run, cluster, settle):
        action = run(template())
        action.start_pod()
        first = uid(cluster.patch(Pod, "r1-a0-0", HOLD))
        cluster.delete(Pod, "r1-a0-0")
        eventually(lambda: action.status["systemFailures"] == 1)
        waiting = action.get()
        for _ in range(5):
            settle(action)
        assert action.get() == waiting
        cluster.patch(Pod, "r1-a0-0", RELEASE)
        eventually(lambda: uid(action.pod()) != first)
        action.start_pod()
        assert (action.status["attempts"], action.status["systemFailures"]) == (1, 1)

    def test_a_timeout_stops_each_attempt(self, run, cluster, services):
        script_pods(cluster, manual="false", run_seconds="300")
        action = run(template(metadata={"timeout": "3s", **retries(1)}))
        assert "activeDeadlineSeconds" not in action.pod()["spec"]
        assert action.await_failure("TimedOut") == "the attempt ran past its timeout of 3s"
        assert action.status["attempts"] == 2
        assert services.events.phases()[-1] == "TIMED_OUT"
        eventually(lambda: not cluster.list(Pod))

    def test_a_deadline_ends_a_task_that_backs_off_with_retries_left(self, run, cluster):
        backoff = {"retries": {"retries": 5, "backoff": {"base": "3600s"}}}
        action = run(template(metadata={"timeouts": {"deadline": "8s"}, **backoff}))
        since = action.pod()["metadata"]["resourceVersion"]
        action.end_pod(code=1)
        assert action.await_failure("TimedOut") == "the task ran past its deadline of 8s"
        assert action.status["attempts"] <= 2
        eventually(lambda: not cluster.list(Pod))
        watch = f"{Pod.kind.path(cluster.namespace)}?watch=1&timeoutSeconds=1"
        seen = cluster.api.transport.send("GET", f"{watch}&resourceVersion={since}", {}, None, 30)
        assert b'"type":"DELETED"' in seen.data
        assert b'"type":"ADDED"' not in seen.data

    def test_a_missing_secret_fails_at_once(self, run):
        action = run(template(security_context={"secrets": [{"key": "nil"}]}, metadata=retries(3)))
        assert "none of the secret managers injected secret [nil]" in action.await_failure()
        assert (action.status["attempts"], action.error) == (1, ("USER", "BadRequest"))

    def test_a_template_without_a_target_fails_at_once(self, run):
        action = run(template(container=None, metadata=retries(3)))
        action.await_failure()
        assert (action.status["attempts"], action.error) == (1, ("USER", "BadTaskSpecification"))

    def test_a_registry_that_throttles_costs_no_attempt(self, run):
        action = run(template())
        first = uid(action.pod())
        action.wait_pod("ImagePullBackOff", minutes=4, message="429 Too Many Requests")
        eventually(lambda: uid(action.pod()) != first)
        assert (action.status["attempts"], action.status["systemFailures"]) == (1, 1)

    def test_a_long_name_is_shortened_in_the_same_way_everywhere(self, run, cluster):
        script_pods(cluster, manual="false", run_seconds="0")
        run(manifests.clustered(1), metadata={"name": "a" * 50}).await_success()
        assert cluster.names(JobSet) == ["fcwjxicq"]
        assert [each["spec"]["subdomain"] for each in cluster.list(Pod)] == ["fcwjxicq"]

    def test_rank_zero_may_fail_while_restarts_are_left(self, run, cluster, settle):
        script_pods(cluster, manual="false", run_seconds="3600")
        action = run(manifests.clustered(1, failurePolicy={"maxRestarts": 1}))

        def fail_rank_zero(restart):
            selector = f"jobset.sigs.k8s.io/restart-attempt={restart}"
            name = eventually(lambda: cluster.names(Pod, selector))[0]
            script = {"trimtab/run-seconds": "0", "trimtab/exit-code": "1"}
            cluster.patch(Pod, name, {"metadata": {"annotations": script}})

        fail_rank_zero(0)
        eventually(lambda: "attempt 1)" in action.await_reason("Executing")["message"])
        settle(action)
        assert action.history[-1] == "Executing"
        fail_rank_zero(1)
        action.await_failure()
        assert action.error[0] == "USER"

    def test_one_sweep_collects_more_than_a_page(self, run, fleet, cluster):
        for number in range(520):
            finished_long_ago(cluster, f"a{number}", timedelta(hours=2))
        fleet.await_idle("flyte")
        WorkQueue(fleet.store).enqueue("flyte", actions.key_of(garbage_collection.collect_garbage))
        eventually(lambda: not cluster.list(TaskAction), 120)

    def test_a_named_pod_template_is_merged(self, run, cluster):
        containers = [
            {"name": name, "image": "unused", "env": [{"name": name.upper(), "value": "yes"}]}
            for name in ("default", "primary", "other")
        ]
        spec = {"containers": containers, "tolerations": [{"key": "gpu", "operator": "Exists"}]}
        base = {"metadata": {"labels": {"team": "ml"}}, "spec": spec}
        cluster.create(PodTemplate(metadata={"name": "base"}, template=base).to_json())
        pod = run(template(metadata={"pod_template_name": "base"})).pod()
        (container,) = pod["spec"]["containers"]
        assert list(variables_of(container))[:3] == [
            "DEFAULT",
            "PRIMARY",
            "FLYTE_INTERNAL_EXECUTION_ID",
        ]
        assert (container["image"], pod["metadata"]["labels"]["team"]) == (
            "example.invalid/work",
            "ml",
        )
        assert (pod["spec"]["tolerations"][0]["key"], pod["spec"]["restartPolicy"]) == (
            "gpu",
            "Never",
        )

        missing = run(template(metadata={"pod_template_name": "nil"}), "a1")
        assert "no PodTemplate nil" in missing.await_failure()
        assert missing.error == ("USER", "BadTaskSpecification")

    @pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
    def test_an_unregistered_webhook_still_serves(self, fleet, control_plane, cluster, tmp_path):
        theirs = {
            "executor": {"metricsSecure": False},
            "webhook": {"disableCreateMutatingWebhookConfig": True, "secretManagerTypes": ["K8s"]},
            "secrets": {"secrets-prefix": str(tmp_path)},
        }
        (tmp_path / "executor.yaml").write_text(json.dumps(theirs))
        config = {"installation": "other", "controllers": {"flyte": {"config": "executor.yaml"}}}
        before = cluster.api.list(MutatingWebhookConfiguration.kind)
        with Fleet(control_plane, tmp_path, controllers=["flyte"], config=config) as other:
            other.install()
            other.start("webhook")
            asked = template(security_context={"secrets": [{"group": "g", "key": "k"}]})
            metadata = {"annotations": to_annotations(asked.security_context.secrets)}
            pod = Pod(metadata=metadata, spec={"containers": [{"name": "main"}]}).to_json()
            review = {"request": {"uid": "1", "operation": "CREATE", "object": pod}}
            url = f"{other.roles.webhook_url}/flyte/mutate--v1-pod"
            reply = urllib3.PoolManager(cert_reqs=ssl.CERT_NONE).request("POST", url, json=review)
            assert b"/etc/flyte/secrets/g" in base64.b64decode(reply.json()["response"]["patch"])
            assert cluster.api.list(MutatingWebhookConfiguration.kind) == before
