"""Outages of each service, which must lose nothing and launch nothing twice, and bad input."""

import base64

import grpc
import pytest
from flyteidl2.core.execution_pb2 import TaskExecution

from tests.flyte.driver import restart_workers
from tests.flyte.manifests import literals, retries, template, variables
from tests.flyte.scenarios import cached
from tests.jobset.driver import uid
from trimtab import Pod
from trimtab.controllers.flyte import TaskAction
from trimtab.kube.builtin import Event
from trimtab.testing import eventually

MORE_THAN_ALLOWED = range(6)
"""Passes, where `maxSystemFailures` is 3."""


@pytest.mark.slow
class StoreFailures:
    def test_a_finished_task_waits_for_the_store(self, run, store, settle):
        action = run(template(interface={"outputs": variables("o0")}))
        action.start_pod()
        store.write(f"{action.folder()}/outputs.pb", literals(o0=1).SerializeToString())
        with store.down():
            action.end_pod()
            action.await_warning("FailedPluginHandle")
            for _ in MORE_THAN_ALLOWED:
                settle(action)
            assert (action.history[-1], action.status.get("systemFailures", 0)) == ("Executing", 0)
        action.await_success()

    def test_an_oversized_output_fails_its_action(self, run, store):
        action = run(template(interface={"outputs": variables("o0")}, metadata=retries(3)))
        store.write(f"{action.folder()}/outputs.pb", bytes((2 << 20) + 1))
        action.end_pod()
        assert "storage.limits.maxDownloadMBs" in action.await_failure()
        assert (action.status["attempts"], action.error) == (1, ("USER", "MetadataTooLarge"))

    def test_an_empty_error_file_relaunches_the_task_without_it(self, run, store):
        action = run(template())
        first = uid(action.pod())
        store.write(f"{action.folder()}/error.pb", b"")
        action.end_pod()
        assert "ErrorFileBadFormat" in action.await_warning("FailedPluginHandle")
        eventually(lambda: uid(action.pod()) != first)
        action.end_pod()
        action.await_success()
        assert action.status["attempts"] == 1


@pytest.mark.slow
class OtherFailures:
    def test_an_undecodable_template_fails_its_action_and_can_be_deleted(self, run, cluster):
        action = run(template(), taskTemplate=base64.b64encode(b"\xff\xff\xff").decode())
        assert "spec.taskTemplate" in action.await_failure()
        assert action.error == ("USER", "BadTaskSpecification")
        cluster.delete(TaskAction, action.name)
        action.await_gone()

    def test_a_uri_that_climbs_out_of_the_root_fails_its_action(self, run, cluster):
        action = run(template(), runOutputBase="file:///x/../../outside")
        assert "spec.runOutputBase" in action.await_failure()
        assert cluster.list(Pod) == []

    def test_a_pod_that_the_api_server_refuses_fails_its_action(self, run):
        action = run(template(container={"image": ""}))
        assert "image: Required value" in action.await_failure()
        assert action.error == ("USER", "InvalidResource")

    def test_someone_elses_pod_of_the_same_name_is_left_alone(self, run, cluster):
        spec = {"containers": [{"name": "main", "image": "theirs"}]}
        eventually(lambda: cluster.create(Pod(metadata={"name": "r1-a0-0"}, spec=spec).to_json()))
        action = run(template())
        assert "belongs to someone else" in action.await_reason("Queued")["message"]
        cluster.delete(Pod, "r1-a0-0")
        eventually(lambda: action.pod()["metadata"]["ownerReferences"])

    def test_a_pod_launched_by_flytes_own_executor_is_adopted(self, run, cluster):
        action = run(template())
        action.start_pod()
        first, gob = uid(action.pod()), base64.b64encode(b"\x3f\xff\x81\x03\x01").decode()
        cluster.patch(TaskAction, action.name, {"status": {"pluginState": gob}}, "status")
        action.end_pod()
        action.await_success()
        assert uid(action.pod()) == first

    def test_an_event_about_the_pod_is_passed_on_once(self, run, cluster, services, settle):
        action = run(template())
        action.start_pod()
        event = Event(
            metadata={"name": "warm"},
            regarding={"kind": "Pod", "namespace": cluster.namespace, "uid": uid(action.pod())},
            note="it is getting warm",
            eventTime="2026-01-01T00:00:00.000000Z",
            **dict.fromkeys(
                ("action", "reason", "reportingController", "reportingInstance"), "test"
            ),
            type="Normal",
        )
        cluster.create(event.to_json())
        settle(action)
        settle(action)
        events = services.events.of()
        notes = [note.message for each in events for note in each.cluster_events]
        assert notes.count("it is getting warm") == 1
        assert len({(each.phase, each.version) for each in events}) == len(events)

    def test_an_abort_waits_for_the_events_service(self, run, cluster, services):
        action = run(template())
        action.start_pod()
        with services.events.down():
            cluster.delete(TaskAction, action.name)
            action.await_warning("ActionEventPublishFailed")
            assert cluster.exists(TaskAction, action.name)
        action.await_gone()
        assert services.events.phases()[-1] == "ABORTED"

    def test_a_task_runs_once_without_the_cache(self, run, cluster, services):
        with services.cache.down():
            action = run(cached(cache_serializable=True), inputs=literals(x=1))
            action.end_pod(outputs=literals(o0=2))
            action.await_success()
        assert (action.status["cacheStatus"], cluster.names(Pod)) == (5, ["r1-a0-0"])

    def test_a_task_does_not_take_its_own_entry_for_a_hit(self, run, cluster, services):
        action = run(cached(), inputs=literals(x=1))
        action.await_reason("Queued")
        with services.events.down():
            action.end_pod(outputs=literals(o0=2))
            eventually(lambda: services.cache.entries)
            action.await_warning("ActionEventPublishFailed")
        action.await_success()
        assert (action.status["cacheStatus"], cluster.names(Pod)) == (3, ["r1-a0-0"])

    def test_a_twin_keeps_waiting_while_the_cache_is_down(self, run, cluster, services, settle):
        runner = run(cached(cache_serializable=True), inputs=literals(x=1))
        runner.start_pod()
        waiter = run(cached(cache_serializable=True), "a1", inputs=literals(x=1))
        waiter.await_reason("Queued")
        with services.cache.down():
            settle(waiter)
            assert cluster.names(Pod) == ["r1-a0-0"]
        cluster.delete(TaskAction, runner.name)
        waiter.pod()

    def test_a_job_waits_for_its_connector_before_and_after_its_launch(self, run, services, settle):
        connector = services.connector
        with connector.down():
            action = run(template(type="batch"))
            action.await_warning("FailedPluginHandle")
            for _ in MORE_THAN_ALLOWED:
                settle(action)
        action.await_reason("Executing")
        with connector.down():
            for _ in MORE_THAN_ALLOWED:
                settle(action)
        connector.job.phase = TaskExecution.SUCCEEDED
        action.await_success()
        assert (len(connector.created), action.status["attempts"]) == (1, 1)

    def test_a_job_is_created_once_while_the_events_service_is_down(self, run, services, settle):
        with services.events.down():
            action = run(template(type="batch"))
            action.await_warning("ActionEventPublishFailed")
            settle(action)
        action.await_reason("Executing")
        assert len(services.connector.created) == 1

    def test_a_job_is_kept_if_its_action_changes_as_it_is_created(self, run, cluster, services):
        touch = {"metadata": {"labels": {"touched": "yes"}}}
        services.connector.on_create = lambda _: cluster.patch(TaskAction, "r1-a0", touch)
        action = run(template(type="batch"))
        action.await_reason("Executing")
        cluster.delete(TaskAction, action.name)
        action.await_gone()
        (request,) = services.connector.created
        assert services.connector.deleted == [request.output_prefix]

    def test_an_attempt_whose_worker_dies_in_the_launch_is_not_repeated(self, run, fleet, services):
        connector = services.connector
        connector.on_create = lambda _: len(connector.created) == 1 and restart_workers(fleet)
        action = run(template(type="batch", metadata=retries(1)))
        action.await_reason("Executing")
        assert [each.output_prefix[-2:] for each in connector.created] == ["/1", "/2"]

    def test_a_job_that_fails_for_now_is_deleted_and_retried(self, run, services):
        connector = services.connector
        connector.job.phase, connector.job.message = TaskExecution.RETRYABLE_FAILED, "spot lost"
        action = run(template(type="batch", metadata=retries(1)))
        assert action.await_failure() == "failed to run the job: spot lost"
        assert (action.status["attempts"], action.error) == (2, ("USER", "TaskFailedWithError"))
        assert connector.deleted == [connector.created[0].output_prefix]

    def test_a_job_that_is_never_seen_is_given_up_after_six_polls(self, run, services):
        services.connector.on_get = lambda context: context.abort(grpc.StatusCode.INTERNAL, "oops")
        action = run(template(type="batch"))
        action.await_failure()
        assert (action.error[1], services.connector.polls) == ("AutoRefreshCacheFailed", 6)
