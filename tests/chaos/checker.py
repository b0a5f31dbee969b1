"""Judges a run from the reconcilers' records, the audit log and the cluster. Never from Redis."""

import json
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import combinations

from tests.chaos.herds import Herd
from trimtab import ConfigMap, Job, Service
from trimtab.controllers.jobset import JobSet


def read_records(directory, since=0):
    """The file is all but in order of time, so what came before `since` is not parsed."""
    lines = (directory / "records").read_text().split("\n")[:-1]
    start = bisect_left(lines, since, key=lambda line: json.loads(line)["at"])
    return list(map(json.loads, lines[start:]))


def tenures(records):
    """For each pass: when it is sure to have held its claim first, and when last."""
    accepted = defaultdict(list)
    for record in records:
        if record["event"] == "accepted":
            accepted[record["run"]].append(record)
    return [
        {**each[0], "first_by": each[0]["at"], "last_from": each[-1]["began"]}
        for each in accepted.values()
    ]


def two_holders(records):
    by_name = defaultdict(list)
    for tenure in tenures(records):
        by_name[tenure["name"]].append(tenure)
    for name, passes in by_name.items():
        for one, other in combinations(passes, 2):
            if one["first_by"] < other["last_from"] and other["first_by"] < one["last_from"]:
                yield f"two holders of {name}: passes {one['run']} and {other['run']}"


def most_at_once(passes):
    held = [each for each in passes if each["first_by"] < each["last_from"]]
    steps = sorted([(e["first_by"], 1) for e in held] + [(e["last_from"], -1) for e in held])
    running = most = 0
    for _, step in steps:
        running += step
        most = max(most, running)
    return most


def limits_passed(records, fleet_limit, team_limit):
    passes = tenures(records)
    if (most := most_at_once(passes)) > fleet_limit:
        yield f"limit passed: {most} at once in the fleet"
    for team in {each["team"] for each in passes}:
        if (most := most_at_once([each for each in passes if each["team"] == team])) > team_limit:
            yield f"limit passed: {most} at once for {team}"


def unseen_writes(records, blind_spells):
    """A pass must see what earlier ones created, and nothing that they deleted."""
    first = defaultdict(dict)
    for record in records:
        if "child" in record:
            first[record["name"], record["event"]].setdefault(record["child"], record["at"])
    for saw in (record for record in records if record["event"] == "saw"):
        if any(start <= saw["at"] and saw["began"] <= end for start, end in blind_spells):
            continue
        created, deleting, deleted = (
            first[saw["name"], e] for e in ("created", "deleting", "deleted")
        )
        must = {uid for uid, at in created.items() if at < saw["began"]}
        must -= {uid for uid, at in deleting.items() if at < saw["at"]}
        must_not = {uid for uid, at in deleted.items() if at < saw["began"]}
        if must - set(saw["children"]) or must_not & set(saw["children"]):
            yield f"stale read: pass {saw['run']} of {saw['name']} missed an earlier write"


def unaccounted_children(records, audit):
    """The API server must have created and deleted no more children than passes asked for."""
    asked = Counter(r["name"] for r in records if r["event"] == "attempt" and r["write"])
    done = Counter(
        entry.name.rpartition("-")[0]
        for entry in audit
        if entry.resource == "configmaps" and entry.is_write and entry.status < 300
    )
    for name in done - asked:
        yield f"surplus writes: {done[name]} to children of {name}, which asked for {asked[name]}"


def miscounted_jobs(expected, audit):
    made = Counter(
        entry.name
        for entry in audit
        if (entry.verb, entry.resource) == ("create", "jobs") and entry.status < 300
    )
    for name, count in expected.items():
        if made[name] != count:
            yield f"Job {name} was created {made[name]} times, and not {count}"


def end_state(cluster, directory):
    """With generated names and times left out."""

    def true_conditions(status):
        conditions = status.get("conditions", [])
        return sorted((c["type"], c["reason"]) for c in conditions if c["status"] == "True")

    def name(body):
        return body["metadata"]["name"]

    return {
        "herds": {
            name(each): (each["spec"], each.get("status"), each["metadata"].get("finalizers"))
            for each in cluster.list(Herd)
        },
        "children": sorted(
            (each["metadata"]["labels"]["herd"], each["metadata"]["annotations"]["trimtab/slot"])
            for each in cluster.list(ConfigMap, "herd")
        ),
        "outside": sorted(path.name for path in (directory / "outside").iterdir()),
        "jobsets": {
            name(each): (
                true_conditions(status),
                status.get("restarts"),
                status.get("replicatedJobsStatus"),
            )
            for each in cluster.list(JobSet)
            for status in [each.get("status", {})]
        },
        "jobs": {
            name(each): [
                each["metadata"]["labels"][f"jobset.sigs.k8s.io/{label}"]
                for label in ("restart-attempt", "job-restart-attempt")
            ]
            for each in cluster.list(Job)
        },
        "services": cluster.names(Service),
    }
