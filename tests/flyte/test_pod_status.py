"""From a pod's status to a report."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.flyte.manifests import container_status, exited, waiting
from trimtab import Pod
from trimtab.controllers.flyte.pods.status import pod_report
from trimtab.controllers.flyte.settings.pods import K8s

NOW = datetime(2026, 1, 1, 1, tzinfo=UTC)
UP = {name: container_status(name, running={}) for name in ("main", "side")}
UNSCHEDULED = {
    "type": "PodScheduled",
    "status": "False",
    "reason": "Unschedulable",
    "message": "full",
}


def report(status, primary="main", **k8s):
    spec = {"containers": [{"name": "main"}, {"name": "side"}]}
    pod = Pod(metadata={"creationTimestamp": "2026-01-01T00:00:00Z"}, spec=spec, status=status)
    return pod_report(pod, primary, K8s.model_validate(k8s), NOW)


def summary(status, primary="main", **k8s):
    found = report(status, primary, **k8s)
    error = (found.error.kind, found.error.code.rpartition("|")[2]) if found.error else ()
    return " ".join([found.phase.removeprefix("Phase").removesuffix("Failure"), *error])


def stuck(reason, minutes, message=""):
    return waiting("main", reason, NOW - timedelta(minutes=minutes), message)


def in_phase(phase, *containers, **fields):
    return {"phase": phase, "containerStatuses": list(containers), **fields}


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({}, "Queued"),
        (stuck("ErrImagePull", 30), "Initializing"),
        (stuck("ImagePullBackOff", 2), "Initializing"),
        (stuck("ImagePullBackOff", 3), "Retryable USER ImagePullBackOff"),
        (
            stuck("ImagePullBackOff", 3, "429 Too Many Requests"),
            "Retryable SYSTEM ImagePullBackOff",
        ),
        (stuck("CreateContainerError", 2), "Initializing"),
        (stuck("CreateContainerError", 3), "Permanent USER CreateContainerError"),
        (stuck("CreateContainerConfigError", 0), "Permanent USER CreateContainerConfigError"),
        (stuck("InvalidImageName", -1), "Permanent USER InvalidImageName"),
        (stuck("RegistryUnavailable", 0), "Retryable SYSTEM RegistryUnavailable"),
        (in_phase("Running", UP["main"], exited("side", 1)), "Running"),
        (in_phase("Running", exited("main", 0), UP["side"]), "Success"),
        (in_phase("Running", exited("main", 2), UP["side"]), "Retryable USER Error"),
        (in_phase("Running", exited("main", 247), UP["side"]), "Retryable SYSTEM Error"),
        (in_phase("Running", exited("main", 137, "OOMKilled")), "Retryable USER OOMKilled"),
        (in_phase("Succeeded", exited("side", 0, "OOMKilled")), "Retryable USER OOMKilled"),
        (
            in_phase("Failed", exited("main", 1), reason="NodeShutdown"),
            "Retryable SYSTEM Interrupted",
        ),
        (in_phase("Failed", exited("main", 137)), "Retryable SYSTEM Interrupted"),
        (in_phase("Failed", exited("side", 137)), "Retryable USER Interrupted"),
        (in_phase("Failed", reason="Evicted"), "Retryable USER Evicted"),
        (in_phase("Failed", exited("main", 127)), "Retryable USER Error"),
        (in_phase("Failed", exited("main", 143)), "Retryable SYSTEM Interrupted"),
        (in_phase("Failed"), "Retryable SYSTEM Interrupted"),
    ],
)
def test_each_status_has_its_verdict(status, expected):
    assert summary(status) == expected


def test_without_a_primary_every_container_must_end_well():
    assert summary(in_phase("Running", exited("main", 0), UP["side"]), "") == "Running"
    assert summary(in_phase("Running", exited("main", 0), exited("side", 0)), "") == "Success"


def test_an_unscheduled_pod_says_why_and_may_time_out():
    status = {"conditions": [UNSCHEDULED]}
    assert report(status).message == "Unschedulable:full"
    assert summary(status, **{"pod-pending-timeout": "2h"}) == "Queued"
    assert summary(status, **{"pod-pending-timeout": "1h"}) == "Retryable SYSTEM PodPendingTimeout"


def test_a_pod_whose_node_is_silent_has_no_verdict():
    assert report({"phase": "Unknown"}) is None
