"""Gang scheduling: a batch scheduler places a cluster's pods together, or none of them."""

from trimtab.controllers.ray.scheduling.coscheduling import Coscheduling
from trimtab.controllers.ray.scheduling.kai import Kai
from trimtab.controllers.ray.scheduling.scheduler import Gang, Scheduler
from trimtab.controllers.ray.scheduling.volcano import Volcano
from trimtab.controllers.ray.scheduling.yunikorn import YuniKorn
from trimtab.controllers.ray.settings import RaySettings, SchedulerName

__all__ = ["Gang", "Scheduler", "scheduler_of"]

_SCHEDULERS: dict[SchedulerName, Scheduler] = {
    "": Scheduler(),
    "volcano": Volcano(),
    "yunikorn": YuniKorn(),
    "kai-scheduler": Kai(),
    "scheduler-plugins": Coscheduling(),
}


def scheduler_of(settings: RaySettings) -> Scheduler:
    return _SCHEDULERS[settings.batch_scheduler]
