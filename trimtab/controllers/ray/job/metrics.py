"""KubeRay's metrics of RayJobs."""

from trimtab import Reader
from trimtab.controllers.ray.job.controller import jobs
from trimtab.controllers.ray.metrics import WHO, Samples, each_of
from trimtab.controllers.ray.models import RayJob


@jobs.gauge("kuberay_job_info", "Each RayJob", WHO)
def job_info(reader: Reader) -> Samples:
    return ((who, 1) for who, _ in each_of(RayJob, reader))


@jobs.gauge("kuberay_job_deployment_status", "Its state", (*WHO, "deployment_status"))
def job_state(reader: Reader) -> Samples:
    return (((*who, job.state), 1) for who, job in each_of(RayJob, reader))


@jobs.gauge(
    "kuberay_job_execution_duration_seconds",
    "How long its last attempt took",
    (*WHO, "job_deployment_status", "retry_count"),
)
def job_duration(reader: Reader) -> Samples:
    for who, job in each_of(RayJob, reader):
        status = job.status
        if status.start_time and status.end_time:
            retries = status.failed - (job.state == "Failed")
            seconds = (status.end_time - status.start_time).total_seconds()
            yield (*who, job.state, str(retries)), seconds
