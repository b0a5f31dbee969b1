"""Why a RayCronJob launches nothing. All pure."""

from collections.abc import Iterator

from trimtab import Fault, TerminalError
from trimtab.controllers.ray.cron.grammar import parse_schedule, parse_zone
from trimtab.controllers.ray.cron.runs import any_job_of
from trimtab.controllers.ray.job import validation as of_job
from trimtab.controllers.ray.models import RayCronJob
from trimtab.controllers.ray.settings import Gate, RaySettings

INVALID = "InvalidRayCronJobSpec"
LONGEST_NAME = 36
"""A RayJob's 47, less the room for its minute."""


def rejection_of(cron: RayCronJob, settings: RaySettings) -> TerminalError | None:
    subject = f"RayCronJob {cron.key}"
    if not settings.has(Gate.CRON_JOB):
        text = f"{subject} launches nothing, because the feature gate {Gate.CRON_JOB} is off"
        return TerminalError(text, reason="FeatureGateDisabled")
    if listed := "; ".join(map(str, _faults(cron, settings))):
        return TerminalError(f"{subject} is invalid: {listed}", reason=INVALID)
    return None


def _faults(cron: RayCronJob, settings: RaySettings) -> Iterator[Fault]:
    try:
        parse_schedule(cron.spec.schedule, None)
    except ValueError as error:
        yield Fault("spec.schedule", str(error))
    try:
        parse_zone(cron.spec.time_zone)
    except ValueError as error:
        yield Fault("spec.timeZone", str(error))
    if len(cron.name) > LONGEST_NAME:
        yield Fault("metadata.name", f"must be at most {LONGEST_NAME} characters")
    elif rejection := of_job.rejection_of(any_job_of(cron), settings):
        why = str(rejection).partition(": ")[2]
        yield Fault("spec.jobTemplate", f"its RayJobs would be refused: {why}")
