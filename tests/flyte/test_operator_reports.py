"""What the status of an operator's job says of its task."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tests.flyte.manifests import action, container_status
from tests.flyte.operated import sample
from trimtab import Pod
from trimtab.controllers.flyte import Phase, Report, TaskAction
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.plugins.operated import Seen
from trimtab.controllers.flyte.plugins.registry import Registry
from trimtab.controllers.flyte.settings import FlyteSettings

METADATA = {"name": "job", "creationTimestamp": "2026-01-01T00:00:00Z"}


def report_on(name, status, plugins=None, pods=()):
    """A day after the job was made, and with nothing in the store."""
    manifest = action(sample(name), metadata={"namespace": "ns"})
    task = Attempt(TaskAction.from_json(manifest), FlyteSettings(plugins=plugins or {}), 1)
    task.ctx = SimpleNamespace(now=datetime(2026, 1, 2, tzinfo=UTC))
    task.store = SimpleNamespace(read=lambda *_: None)
    plugin = Registry(task.settings).plugin_for(task.action)
    job = plugin.kind(metadata=METADATA, spec={"pytorchReplicaSpecs": {}}, status=status)
    return plugin.linked(task, plugin.progress(task, job), Seen(job, pods, None))


def linking_to(uri, **more):
    return {"kubernetes-enabled": False, "templates": [{"templateUris": [uri], **more}]}


@pytest.mark.parametrize(
    ("state", "more", "phase", "kind"),
    [
        ("Suspended", {}, Phase.QUEUED, None),
        ("Complete", {"jobStatus": "SUCCEEDED"}, Phase.SUCCESS, None),
        ("Complete", {"jobStatus": "STOPPED"}, Phase.PERMANENT_FAILURE, "USER"),
        ("ValidationFailed", {}, Phase.PERMANENT_FAILURE, "USER"),
        (
            "Failed",
            {"reason": "JobDeploymentStatusTransitionGracePeriodExceeded"},
            Phase.RETRYABLE_FAILURE,
            "SYSTEM",
        ),
    ],
)
def test_rays_states(state, more, phase, kind):
    report = report_on("ray-0", {"jobDeploymentStatus": state, **more})
    assert (report.phase, report.error and report.error.kind) == (phase, kind)


def test_rays_links_name_its_cluster_and_job():
    status = {"jobDeploymentStatus": "Running", "rayClusterName": "c", "jobId": "j"}
    logs = linking_to("https://x/{{.rayClusterName}}/{{.rayJobID}}/{{.podName}}")
    (link,) = report_on("ray-0", status, {"ray": {"logs": logs}}).log_links
    assert link.uri == "https://x/c/j/c-head"


def test_a_suspended_training_job_waits_past_the_operators_timeout():
    status = {"conditions": [{"type": "Suspended", "status": "True"}]}
    assert report_on("pytorch-0", status) == Report(Phase.QUEUED, "job is suspended", log_links=[])


def test_a_submission_that_spark_retries_is_no_failure():
    status = {"applicationState": {"state": "SUBMISSION_FAILED", "errorMessage": "quota"}}
    report = report_on("spark-0", status)
    assert (report.phase, "quota" in report.message) == (Phase.INITIALIZING, True)


def test_each_of_sparks_sections_gives_its_links():
    sections = ("mixed", "user", "system", "all-user")
    logs = {each: linking_to(f"https://{each}/{{{{.podName}}}}") for each in sections}
    driver = {"podName": "driver", "webUIIngressAddress": "ui.example"}
    status = {"applicationState": {"state": "RUNNING"}, "driverInfo": driver}
    links = report_on("spark-0", status, {"spark": {"logs": logs}}).log_links
    assert [(each.uri, each.ShowWhilePending) for each in links] == [
        ("https://mixed/driver", False),
        ("https://user/driver", False),
        ("https://system/job", False),
        ("https://all-user/job", True),
        ("https://ui.example", False),
    ]


def test_dasks_dashboard_is_ready_with_its_scheduler():
    scheduler = Pod(
        metadata={"name": "s", "labels": {"dask.org/component": "scheduler"}},
        status={"containerStatuses": [container_status("scheduler", running={})]},
    )
    status = {"jobStatus": "Running", "jobRunnerPodName": "runner"}
    logs = linking_to("https://x/{{.daskSchedulerName}}", linkType="dashboard")
    report = report_on("dask-0", status, {"dask": {"logs": logs}}, [scheduler])
    assert (report.message, report.log_links[0].uri) == ("Dask dashboard is ready", "https://x/s")
    assert not report_on("dask-0", status, {"dask": {"logs": logs}}).log_links[0].ready
