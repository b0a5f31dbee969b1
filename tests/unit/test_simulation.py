from datetime import UTC, datetime, timedelta

import pytest

from trimtab import Pod
from trimtab.kube.merge_patch import merged
from trimtab.sandbox.simulation import BadAnnotation, Step, next_step

START = datetime(2030, 1, 1, tzinfo=UTC)
OF_A_JOB = [{"kind": "Job", "controller": True}]


def running(policy="Never", **metadata):
    pod = Pod(
        metadata={"uid": "u", **metadata},
        spec={"containers": [{"name": "c"}], "restartPolicy": policy},
    )
    return Pod.from_json(merged(pod.to_json(), {"status": next_step(pod, {}, START).status}))


def after(seconds, pod, **defaults):
    annotations = {f"trimtab/{name.replace('_', '-')}": value for name, value in defaults.items()}
    return next_step(pod, annotations, START + timedelta(seconds=seconds))


def test_a_pod_runs_for_ever_unless_a_job_owns_it():
    assert running().phase == "Running"
    assert after(1000, running()) == Step()
    assert after(0.5, running(ownerReferences=OF_A_JOB)) == Step(look_again_in=1.5)
    assert after(2, running(ownerReferences=OF_A_JOB)).status["phase"] == "Succeeded"


def test_a_pods_annotations_override_its_namespaces():
    pod = running(annotations={"trimtab/exit-code": "3"})
    (container,) = after(5, pod, exit_code="0", run_seconds="5").status["containerStatuses"]
    assert container["state"]["terminated"]["exitCode"] == 3
    assert after(5, pod, manual="true") == Step()


def test_a_failure_restarts_the_container_if_the_policy_says_so():
    status = after(2, running("OnFailure"), exit_code="1").status
    assert (status["phase"], status["containerStatuses"][0]["restartCount"]) == ("Running", 1)


def test_a_deleted_pod_is_stopped_and_then_removed():
    deleted = {"deletionTimestamp": "2030-01-01T00:00:30Z", "deletionGracePeriodSeconds": 30}
    pod = Pod.from_json(merged(running().to_json(), {"metadata": deleted}))
    stopped = Pod.from_json(merged(pod.to_json(), {"status": after(0, pod).status}))
    assert (stopped.phase, after(0, stopped)) == ("Failed", Step(remove=True))


def test_a_pod_whose_deletion_stopped_halfway_is_removed_unless_a_finalizer_holds_it():
    deleted = {"deletionTimestamp": "2030-01-01T00:00:00Z", "deletionGracePeriodSeconds": 0}
    body = merged(running().to_json(), {"metadata": deleted, "status": {"phase": "Failed"}})
    pod = Pod.from_json(body)
    assert (after(1, pod), after(3, pod)) == (Step(look_again_in=2), Step(remove=True))
    assert after(3, Pod.from_json(merged(body, {"metadata": {"finalizers": ["a/b"]}}))) == Step()


@pytest.mark.parametrize("value", ["soon", "-1", "nan"])
def test_a_bad_annotation_is_named(value):
    with pytest.raises(BadAnnotation, match="trimtab/run-seconds"):
        after(0, running(), run_seconds=value)
