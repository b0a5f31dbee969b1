"""A RayJob's states, and the status that leads from each to the next. All pure."""

from datetime import datetime, timedelta

from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.dashboard import JobReport, Unanswered, moment
from trimtab.controllers.ray.job.submitter_state import Submitter
from trimtab.controllers.ray.models.job import (
    HTTP,
    INTERACTIVE,
    K8S_JOB,
    JobStatus,
    RayJob,
    RayTimes,
)
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.status import changed

NEW, INITIALIZING, WAITING, RUNNING = "", "Initializing", "Waiting", "Running"
SUSPENDING, SUSPENDED, RETRYING = "Suspending", "Suspended", "Retrying"
COMPLETE, FAILED, INVALID = "Complete", "Failed", "ValidationFailed"

RAY_ENDINGS = ("STOPPED", "SUCCEEDED", "FAILED")
SUBMITTER_GRACE_SECONDS = 30
_GRACE_EXCEEDED = "JobDeploymentStatusTransitionGracePeriodExceeded"
_NOT_RETRIED = ("DeadlineExceeded", "JobStatusCheckTimeoutExceeded")

Answer = JobReport | Unanswered | None
"""`None` if Ray does not know the job."""


def rejected(job: RayJob, message: str) -> JobStatus:
    return changed(job.status, job_deployment_status=INVALID, reason=INVALID, message=message)


def started(job: RayJob, now: datetime) -> JobStatus:
    """Names are saved before they are used, so that a crash cannot lead to a second set."""
    job_id = job.spec.job_id or names.fresh(job, "id")
    return changed(
        job.status,
        job_deployment_status=INITIALIZING,
        job_id=None if job.spec.mode == INTERACTIVE else job_id,
        ray_cluster_name=job.spec.cluster_selector.get(keys.CLUSTER) or names.fresh(job, "cluster"),
        start_time=now.replace(microsecond=0),
        reason=None,
        message=None,
    )


def deadlines(job: RayJob) -> dict[str, datetime]:
    """Those that apply in its present state, by the reason that they fail it with."""
    limits = {
        "DeadlineExceeded": (job.spec.active_deadline_seconds, RUNNING),
        "PreRunningDeadlineExceeded": (job.spec.pre_running_deadline_seconds, WAITING),
    }
    return {
        reason: job.status.start_time + timedelta(seconds=seconds)
        for reason, (seconds, also_in) in limits.items()
        if seconds
        and seconds > 0
        and job.status.start_time
        and job.state in (INITIALIZING, also_in)
    }


def interrupted(job: RayJob, now: datetime) -> JobStatus | None:
    if job.spec.suspend and job.state in (INITIALIZING, WAITING, RUNNING):
        return changed(job.status, job_deployment_status=SUSPENDING)
    for reason, deadline in deadlines(job).items():
        if now >= deadline:
            message = f"The deadline, {deadline:%Y-%m-%dT%H:%M:%SZ}, passed while {job.state}"
            return _failed(job, job.status, reason, message, now)
    return None


def launched(job: RayJob, dashboard: str) -> JobStatus:
    state = WAITING if job.spec.mode == INTERACTIVE else RUNNING
    return changed(job.status, job_deployment_status=state, dashboard_url=dashboard)


def identified(job: RayJob) -> JobStatus:
    if not job.spec.job_id:
        return job.status
    return changed(job.status, job_deployment_status=RUNNING, job_id=job.spec.job_id)


def followed(
    job: RayJob, submitter: Submitter | None, answer: Answer, settings: RaySettings, now: datetime
) -> JobStatus:
    status, ending = _informed(job.status, answer, now), submitter and submitter.ended_at
    if submitter and submitter.failure:
        if status.job_status == "FAILED":
            return _concluded(job, status, None, now)
        message = f"The submitter failed: {submitter.failure}"
        return _failed(job, status, "SubmissionFailed", message, now)

    if status.job_status in RAY_ENDINGS:
        # A submitter that still runs is copying the last of the logs.
        if submitter is None or submitter.has_ended:
            return _concluded(job, status, None, now)
        if _age(status.ray_job_info.end_time, now) >= settings.job_grace_period:
            return _concluded(job, status, _GRACE_EXCEEDED, now)
        return status

    if submitter and submitter.head_is_lost:
        return _failed(job, status, "AppFailed", "The head pod, which ran the job, is gone", now)
    failing_for = _age(status.job_status_check_failure_start_time, now)
    if ending and answer is None:
        message = "The submitter has ended, and Ray does not know the job"
        return _failed(job, status, "AppFailed", message, now)
    # If this pass was late, one lost call must not fail a job that may have succeeded.
    is_sure = isinstance(answer, JobReport) or failing_for >= SUBMITTER_GRACE_SECONDS
    if ending and is_sure and _age(ending, now) >= SUBMITTER_GRACE_SECONDS:
        message = "The submitter has ended, and Ray reports no end of the job"
        return _failed(job, changed(status, job_status="FAILED"), _GRACE_EXCEEDED, message, now)
    if failing_for >= settings.job_status_timeout:
        message = f"Calls to Ray have failed for {settings.job_status_timeout:g} s: {answer}"
        return _failed(job, status, "JobStatusCheckTimeoutExceeded", message, now)
    return status


def needs_submitting(job: RayJob, submitter: Submitter | None, answer: Answer) -> bool:
    unknown = answer is None and job.status.job_status not in RAY_ENDINGS
    return unknown and (job.spec.mode == HTTP or (job.spec.mode == K8S_JOB and submitter is None))


def cleared(job: RayJob) -> JobStatus:
    """Once the cluster and the submitter are gone."""
    suspended = job.state == SUSPENDING or (job.state == SUSPENDED and job.spec.suspend)
    return JobStatus(
        job_deployment_status=SUSPENDED if suspended else None,
        start_time=job.status.start_time,
        succeeded=job.status.succeeded,
        failed=job.status.failed,
    )


def _informed(status: JobStatus, answer: Answer, now: datetime) -> JobStatus:
    if isinstance(answer, Unanswered):
        since = status.job_status_check_failure_start_time or now.replace(microsecond=0)
        return changed(status, job_status_check_failure_start_time=since)
    status = changed(status, job_status_check_failure_start_time=None)
    if answer is None:
        return status
    end = moment(answer.end_time)
    if end is None and answer.status in RAY_ENDINGS:
        end = status.ray_job_info.end_time or now.replace(microsecond=0)
    times = RayTimes(start_time=moment(answer.start_time), end_time=end)
    message = answer.message or None
    return changed(status, job_status=answer.status, message=message, ray_job_info=times)


def _concluded(job: RayJob, status: JobStatus, reason: str | None, now: datetime) -> JobStatus:
    """As Ray says that the job ended."""
    if status.job_status == "FAILED":
        return _failed(job, status, reason or "AppFailed", status.message, now)
    return changed(
        status,
        job_deployment_status=COMPLETE,
        reason=reason,
        succeeded=status.succeeded + (status.job_status == "SUCCEEDED"),
        end_time=now.replace(microsecond=0),
    )


def _failed(
    job: RayJob, status: JobStatus, reason: str, message: str | None, now: datetime
) -> JobStatus:
    status = changed(status, reason=reason, message=message, failed=status.failed + 1)
    if status.failed <= job.spec.backoff_limit and reason not in _NOT_RETRIED:
        return changed(status, job_deployment_status=RETRYING)
    return changed(status, job_deployment_status=FAILED, end_time=now.replace(microsecond=0))


def _age(since: datetime | None, now: datetime) -> float:
    return (now - since).total_seconds() if since else 0
