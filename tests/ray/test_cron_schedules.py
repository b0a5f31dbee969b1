"""The grammar of a schedule, and which run is due."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.ray.cron_jobs import GATE_ON, ray_cron_job
from trimtab import merged
from trimtab.controllers.ray import RayCronJob, RayJob
from trimtab.controllers.ray.cron.runs import job_for, runs_of
from trimtab.controllers.ray.cron.validation import rejection_of
from trimtab.controllers.ray.job.scheduled import unrecorded
from trimtab.controllers.ray.settings import RaySettings

CREATED = "2026-01-01T00:00:30"  # A Thursday.


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def cron(schedule="@daily", last=None, **spec):
    stored = {"metadata": {"namespace": "ml", "uid": "u", "creationTimestamp": f"{CREATED}Z"}}
    stored |= {"status": {"lastScheduleTime": f"{last}Z"}} if last else {}
    return RayCronJob.from_json(
        merged(ray_cron_job(schedule, **{"timeZone": "UTC"} | spec), stored)
    )


def following(schedule, count, last=CREATED, **spec):
    for _ in range(count):
        last = f"{runs_of(cron(schedule, last, **spec), at(last)).upcoming:%Y-%m-%dT%H:%M:%S}"
        yield last.removeprefix("2026-").removesuffix(":00")


@pytest.mark.parametrize(
    ("schedule", "moments"),
    [
        ("* * * * *", "01-01T00:01 01-01T00:02"),
        (" 5/25\t3,1  * * ?\n", "01-01T01:05 01-01T01:30 01-01T01:55 01-01T03:05"),
        ("0 0 * FEB-apr/2 Sun", "02-01T00:00 02-08T00:00 02-15T00:00 02-22T00:00 04-05T00:00"),
        ("0 0 4 * fri", "01-02T00:00 01-04T00:00 01-09T00:00"),
        ("0 0 */10 * fri", "01-02T00:00 01-09T00:00 01-11T00:00"),
        ("0 0 */1 * fri", "01-02T00:00 01-09T00:00"),
        ("0 0 1-31 * fri", "01-02T00:00 01-03T00:00"),
        ("0 0 29 2 *", "2028-02-29T00:00 2032-02-29T00:00"),
        ("@hourly", "01-01T01:00"),
        ("@midnight", "01-02T00:00"),
        ("@weekly", "01-04T00:00"),
        ("@monthly", "02-01T00:00"),
        ("@annually", "2027-01-01T00:00"),
        ("@every 1.5h10s900ms", "01-01T01:30:40 01-01T03:00:50"),
        ("@every 25s", "01-01T00:01:20 01-01T00:02:10 01-01T00:03"),
        ("@every 0", "01-01T00:01 01-01T00:02"),
    ],
)
def test_when_it_fires(schedule, moments):
    assert list(following(schedule, len(moments.split()))) == moments.split()


def test_a_skipped_time_does_not_fire_and_a_repeated_one_fires_twice():
    berlin = {"timeZone": "Europe/Berlin"}
    spring = following("30 2 * * *", 2, "2026-03-27T12:00:00", **berlin)
    assert list(spring) == ["03-28T01:30", "03-30T00:30"]
    autumn = following("30 2 * * *", 3, "2026-10-24T12:00:00", **berlin)
    assert list(autumn) == ["10-25T00:30", "10-25T01:30", "10-26T01:30"]


@pytest.mark.parametrize(
    ("schedule", "first", "latest"),
    [
        ("* * * * *", "2026-01-01T00:01", "2126-05-05T10:20"),
        ("@every 1s", "2026-01-01T00:00:31", "2126-05-05T10:20:30"),
        ("0 0 29 2 *", "2028-02-29T00:00", "2124-02-29T00:00"),
    ],
)
def test_after_an_outage_only_the_latest_run_is_due(schedule, first, latest):
    now = at("2126-05-05T10:20:30")
    runs = runs_of(cron(schedule), now)
    assert (runs.missed_since, runs.due) == (at(first), at(latest))
    assert runs_of(cron(schedule, at(latest).isoformat()[:19]), now) == (None, None, runs.upcoming)


def test_a_run_is_due_from_its_very_second():
    moment, second = at("2026-01-02T00:00"), timedelta(seconds=1)
    assert runs_of(cron(), moment - second / 10) == (None, None, moment)
    assert runs_of(cron(), moment) == (moment, None, at("2026-01-03T00:00"))


@pytest.mark.parametrize("schedule", ["0 0 30 2 *", ", * * * *"])
def test_a_schedule_may_never_fire(schedule):
    assert runs_of(cron(schedule), at("2030-01-01T00:00")) == (None, None, None)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"schedule": ""}, "spec.schedule: has 0 fields"),
        ({"schedule": "0 * * * * *"}, "has 6 fields"),
        ({"schedule": "0 0 * * 7"}, "day of the week: 7 is not from 0 to 6"),
        ({"schedule": "0 0 L * *"}, "day of the month: L"),
        ({"schedule": "0 22-2 * * *"}, "hour: 22-2 ends before it begins"),
        ({"schedule": "*/0 * * * *"}, "must be a positive number"),
        ({"schedule": "1-2-3 * * * *"}, "is not a value, a range or a step"),
        ({"schedule": "\u0663 * * * *"}, "is not from 0 to 59"),
        ({"schedule": "@reboot"}, "@reboot is not one of"),
        ({"schedule": "@every 1d"}, "1d is not a duration"),
        ({"schedule": "@every 9999999h"}, "292 years"),
        ({"schedule": "CRON_TZ=UTC @daily"}, "use spec.timeZone"),
        ({"schedule": "1," * 600}, "at most 1000 characters"),
        *(
            ({"timeZone": zone}, "spec.timeZone: must name a time zone")
            for zone in ("Mars/Olympus", "Europe", "../UTC", "zone.tab", "x" * 5000, "a\0b", "a./b")
        ),
        ({"name": "n" * 37}, "metadata.name: must be at most 36"),
        (
            {"template": {"backoffLimit": -1}},
            "spec.jobTemplate: its RayJobs would be refused: spec",
        ),
    ],
)
def test_what_is_invalid(spec, words):
    rejection = rejection_of(cron(**spec), RaySettings(**GATE_ON))
    assert (rejection.reason, words in str(rejection)) == ("InvalidRayCronJobSpec", True), rejection


def test_a_job_can_claim_only_a_run_that_is_its_own_and_past():
    moment, owned = at("2026-01-02T00:00"), [{"uid": "u", "controller": True}]

    def claimed(now=moment, **metadata):
        metadata = {"metadata": {"ownerReferences": owned} | metadata}
        job = RayJob.from_json(merged(job_for(cron(), moment).to_json(), metadata))
        return unrecorded(job, cron(), now)

    assert claimed() == moment
    assert claimed(now=at(CREATED)) is None
    assert claimed(name="other") is None
    assert claimed(ownerReferences=None) is None
    assert claimed(annotations={"ray.io/cronjob-scheduled-timestamp": "soon"}) is None
