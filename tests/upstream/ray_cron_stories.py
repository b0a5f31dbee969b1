"""RayCronJob under each operator. A yearly one is rewound, so that both launch the same run."""

from tests.ray.cron_jobs import CronDriver, ray_cron_job, run_name
from tests.upstream.differences import ABSENT, Deliberate
from trimtab.controllers.ray import RayCronJob
from trimtab.testing import eventually


def _await_running(cron):
    job = cron.await_run()
    job.report("RUNNING")
    job.await_state("Running", jobStatus="RUNNING")
    return job


def _finish(job):
    job.report("SUCCEEDED")
    job.end_submitter()
    job.await_state("Complete")


def cron_launches_a_run(run):
    cron = CronDriver.create(run, ray_cron_job("0 0 1 jan ?", timeZone="Asia/Taipei"))
    yield "before it is due"
    cron.rewind()
    job = _await_running(cron)
    yield "launched"
    _finish(job)
    job.delete()
    job.await_gone()
    yield "its run is deleted"


def cron_is_suspended(run):
    cron = CronDriver.create(run, ray_cron_job(suspend=True))
    cron.rewind()
    cron.await_event("SuspendedRayCronJob")
    yield "suspended"
    cron.patch(suspend=False)
    _await_running(cron)
    yield "resumed"


def cron_is_invalid(run):
    for manifest in (
        ray_cron_job("0 0 * * 7", "sunday"),
        ray_cron_job("TZ=UTC @daily", "inline-zone"),
        ray_cron_job(name="zone", timeZone="Mars/Olympus"),
        ray_cron_job(name="n" * 37),
        ray_cron_job(name="template", template={"backoffLimit": -1}),
    ):
        cron = CronDriver.create(run, manifest)
        cron.rewind()
        cron.await_event("InvalidRayCronJobSpec")
    yield "refused"


def cron_between_runs(run):
    cron = CronDriver.create(run, ray_cron_job())
    cron.rewind()
    first = _await_running(cron)

    def launch_another():
        _finish(first)
        assert cron.runs() == [run_name()]
        # An interval counts from the last run, so this makes one due, and the next a year away.
        cron.patch(schedule="@every 8784h", suspend=True)
        cron.rewind(2)
        cron.patch(suspend=False)
        eventually(lambda: len(cron.runs()) >= 2)

    return launch_another


STORIES = {
    each.__name__: each for each in (cron_launches_a_run, cron_is_suspended, cron_is_invalid)
}
IN_FLIGHT = (cron_between_runs,)
CHILDREN = (RayCronJob,)
DELIBERATE = [
    Deliberate(
        "Children also carry annotations that start with `trimtab/`",
        r".*RayJob/nightly-\d+\.metadata\.annotations\.trimtab/relayed",
        lambda theirs, ours: theirs == ABSENT,
    )
]
