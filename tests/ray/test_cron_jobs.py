"""RayCronJob against a real API server."""

from types import SimpleNamespace

import pytest

from tests.ray.cron_jobs import GATE_ON, THIS_YEAR, CronDriver, ray_cron_job, run_name
from tests.ray.driver import World
from tests.ray.fleets import ray_fleet, remove_all, world_in
from tests.ray.manifests import ray_cluster, ray_job
from tests.support.crds import remove_crd
from tests.support.tenants import tenant, without_admission
from tests.upstream.handover import trimtab
from tests.upstream.ray_cron_stories import IN_FLIGHT, STORIES
from trimtab import APPROVAL_ANNOTATION, ApiError, Service, TerminalError, merged
from trimtab.controllers.ray import RayCronJob, RayJob
from trimtab.sandbox.processes import stop_all
from trimtab.testing import Harness, eventually

EXPOSED = {"rayClusterSpec": {"headGroupSpec": {"serviceType": "NodePort"}}}
NEW_YEAR = {"lastScheduleTime": f"{THIS_YEAR}-01-01T00:00:00Z"}


class TestOnePass:
    @pytest.fixture
    def due(self, cluster):
        harness = Harness(cluster, "ray", settings=GATE_ON, admission=False)
        cron = CronDriver.create(SimpleNamespace(cluster=cluster), ray_cron_job(timeZone="UTC"))
        cron.rewind(30)
        cron.reconcile = lambda obj=None: harness.reconcile(obj or cron.get())
        yield cron
        remove_all(cluster)

    def test_a_run_is_launched_once_wherever_the_pass_dies(self, due, cluster):
        assert due.reconcile().writes[0] == f"create RayJob/{run_name()}"
        assert (due.runs(), due.status) == ([run_name()], NEW_YEAR)
        assert f"from {THIS_YEAR - 29}-01-01" in due.await_event("MissedSchedule")["note"]
        assert due.reconcile().writes == []

        due.rewind()  # As if it had died after the create.
        due.reconcile()
        assert (due.runs(), due.status) == ([run_name()], NEW_YEAR)

        due.rewind()  # And as if the job had then run and gone before the next pass.
        due.reconcile(cluster.get(RayJob, run_name()))
        remove_all_jobs(cluster)
        assert (due.reconcile().writes, due.runs()) == ([], [])

    @pytest.mark.slow
    def test_anothers_job_of_that_name_is_not_taken_for_the_run(self, due, cluster):
        cluster.create(ray_job(run_name()))
        assert due.reconcile().requeue.after == 10
        assert "does not belong to" in due.await_event("FailedToCreateRayJob")["note"]
        remove_all_jobs(cluster)
        due.reconcile()
        assert due.runs() == [run_name()]

    @pytest.mark.slow
    def test_a_schedule_that_never_fires_is_reported_and_not_polled(self, due):
        due.patch(schedule="0 0 30 2 *")
        with pytest.raises(TerminalError, match="no date ever matches"):
            due.reconcile()
        assert due.runs() == []


def remove_all_jobs(cluster):
    for name in cluster.names(RayJob):
        cluster.patch(RayJob, name, {"metadata": {"finalizers": None}})
        cluster.delete(RayJob, name)


@pytest.mark.slow
class TestInAFleet:
    @pytest.fixture(scope="class")
    @staticmethod
    def fleet(control_plane, tmp_path_factory):
        with ray_fleet(control_plane, tmp_path_factory.mktemp("cron"), settings=GATE_ON) as fleet:
            yield fleet

    @pytest.mark.parametrize("story", STORIES)
    def test_the_stories_play(self, run, story):
        assert list(STORIES[story](run))

    @pytest.mark.parametrize("begin", IN_FLIGHT)
    def test_work_in_flight_ends(self, run, begin):
        begin(run)()

    def test_it_wakes_when_a_run_is_due(self, run):
        cron = CronDriver.create(run, ray_cron_job("@every 3s"))
        job = cron.await_run().get()["metadata"]
        assert job["annotations"]["ray.io/cronjob-scheduled-timestamp"] <= job["creationTimestamp"]
        assert job["creationTimestamp"] > cron.get()["metadata"]["creationTimestamp"]
        cron.delete()
        eventually(lambda: not cron.runs())

    def test_g10_a_run_has_the_rights_of_the_schedules_author(self, control_plane, run, cluster):
        user = tenant(control_plane, cluster.namespace, RayCronJob, RayJob)
        exposed = ray_cron_job(template=EXPOSED)
        with pytest.raises(ApiError, match="create services"):
            user.create(exposed)
        cron = CronDriver.create(World(run.fleet, user), ray_cron_job())
        with pytest.raises(ApiError, match="create services"):
            cron.patch(jobTemplate=EXPOSED)

        cron = CronDriver(run, cron.name)
        cron.patch(jobTemplate=EXPOSED)
        cron.rewind()
        job = cron.await_run()
        job.await_state("Running")

        # Its approval outlasts an edit of the template, and is no good to a lookalike.
        cron.patch(jobTemplate={"rayClusterSpec": {"headGroupSpec": {"serviceType": None}}})
        ray = job.ray.get()["metadata"]
        job.ray.delete()
        eventually(lambda: job.ray.get()["metadata"]["uid"] != ray["uid"])
        job.ray.await_ready()
        copied = {k: job.get()["metadata"][k] for k in ("labels", "annotations", "ownerReferences")}
        assert APPROVAL_ANNOTATION in copied["annotations"]
        lookalike = World(run.fleet, user)(merged(ray_job("x", **EXPOSED), {"metadata": copied}))
        type(job)(run, lookalike.name).await_event("AwaitingApproval")

    def test_g10_without_a_webhook_one_approval_covers_its_runs(self, control_plane, run, cluster):
        user = tenant(control_plane, cluster.namespace, RayCronJob)
        exposed = ray_cron_job(template=EXPOSED)
        with without_admission(run.fleet, user, merged(exposed, {"metadata": {"name": "probe"}})):
            user.create(exposed)
            cron = CronDriver(run, "nightly")
            cron.rewind()
            cron.await_event("AwaitingApproval")
            cron.settle()
            assert cron.runs() == []
            config = run.fleet.roles.options.config
            words = "raycronjob/nightly", "-n", cluster.namespace, "--yes", "--config", config
            answer = trimtab(run.fleet, "approve", *words, "--controllers", "ray")
            assert answer.returncode == 0, answer.stderr
            job = cron.await_run()
            job.await_state("Running")
            assert cluster.get(Service, f"{job.ray.name}-head-svc")["spec"]["type"] == "NodePort"


@pytest.mark.slow
def test_with_the_gate_off_it_warns_and_needs_no_crd(control_plane, cluster, tmp_path):
    with ray_fleet(control_plane, tmp_path) as fleet, world_in(fleet, cluster) as run:
        cron = CronDriver.create(run, ray_cron_job("@every 1s"))
        assert "gate RayCronJob is off" in cron.await_event("FeatureGateDisabled")["note"]
        assert cron.runs() == []

        remove_crd(control_plane.api, RayCronJob.kind)
        stop_all(fleet.roles.processes, 20)
        fleet.start("webhook", "watch", "worker", "beat")
        run(ray_cluster()).await_ready()
        run(ray_job()).await_state("Running")
        eventually(lambda: "not in use" in trimtab(fleet, "status", "-o", "json").stdout)
        eventually(lambda: trimtab(fleet, "status").returncode == 0)
        assert "is its CRD installed" not in fleet.log("watch")
