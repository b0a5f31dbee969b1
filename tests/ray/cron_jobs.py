"""RayCronJobs for tests, and a way to make their runs due without waiting."""

from datetime import UTC, datetime

from tests.ray.driver import Driver, JobDriver, name_of
from tests.ray.manifests import ray_job
from trimtab.controllers.ray import RayCronJob, RayJob
from trimtab.testing import eventually

GATE_ON = {"feature_gates": {"RayCronJob": True}}
THIS_YEAR = datetime.now(UTC).year


def ray_cron_job(schedule="@yearly", name="nightly", template=None, **spec):
    spec = {"schedule": schedule, "jobTemplate": ray_job(**template or {})["spec"]} | spec
    head = {"apiVersion": "ray.io/v1", "kind": "RayCronJob"}
    return head | {"metadata": {"name": name}, "spec": spec}


def run_name(year=THIS_YEAR):
    return f"nightly-{int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) // 60}"


class CronDriver(Driver):
    kind, controller = RayCronJob, "ray-cron"

    @classmethod
    def create(cls, world, manifest):
        return cls(world, name_of(world.cluster.create(manifest)))

    def rewind(self, years=1):
        """As if it had last run in the middle of an earlier year."""
        status = {"lastScheduleTime": f"{THIS_YEAR - years}-07-01T00:00:00Z"}
        self.cluster.patch(self.kind, self.name, {"status": status}, "status")

    def runs(self):
        return sorted(map(name_of, self.cluster.list(RayJob, f"ray.io/cronjob-name={self.name}")))

    def await_run(self):
        return JobDriver(self.world, eventually(self.runs)[-1])
