"""Where Trimtab differs from KubeRay on purpose, and by how much it may."""

import re

from tests.upstream.differences import ABSENT, Deliberate

_NO_CLUSTER = {f"desired{each}": "0" for each in ("CPU", "GPU", "Memory", "TPU")} | {"head": {}}
_EMPTY = {}, "", {"loadBalancer": {}}, _NO_CLUSTER, {"rayClusterStatus": _NO_CLUSTER}
_NEW_STATUSES = {}, {"parents": None}, {"phase": "Pending"}, {"scheduleStartTime": None}
_EARLY = "A job's head Service is made, and its cluster's status copied, as soon as"
_HASH = "Our spec hash differs"


def _only_ours(theirs, ours):
    return theirs == ABSENT


def _only_theirs(theirs, ours):
    return ours == ABSENT


def _in_both(theirs, ours):
    return ABSENT not in (theirs, ours) and theirs and ours


def _ray_commands(script):
    bare = re.sub(r" \d?> ?(/dev/null|&1)", "", script)
    bare = bare.replace('": ', '":').replace(', \\"', ',\\"')
    bare = bare.replace(r"\\u003e", ">")  # Go's JSON escapes that.
    commands = re.findall(r"ray (?:job|health-check) [^;\n`]*|cleanup_redis_storage", bare)
    return {each.strip() for each in commands}


def _run_the_same(theirs, ours):
    return _ray_commands(theirs) and _ray_commands(theirs) == _ray_commands(ours)


def _but_for_the_version(theirs, ours):
    return theirs.replace("nightly", "trimtab-2") == ours


DELIBERATE = [
    Deliberate("Messages are in our own words", r".*\.Ray\w+/.*\.status.*\.message", _in_both),
    Deliberate("scripts of the submitter", r".*ontainers\[.*\]\.args\[0\]", _run_the_same),
    Deliberate(
        "The version is `trimtab-2`",
        r".*(ray\.io/kuberay-version|\[RAY_USAGE_STATS_EXTRA_TAGS\]\.value)",
        _but_for_the_version,
    ),
    Deliberate(
        "annotations that start with `trimtab/`", r".*\.annotations\.trimtab/.*", _only_ours
    ),
    Deliberate(
        "Empty fields are neither added nor dropped",
        r".*\.Ray\w+/[^.]*\.(spec|status)\..*",
        lambda theirs, ours: (
            ABSENT in (theirs, ours) and (theirs in _EMPTY or ours == "" or ours is False)
        ),
    ),
    Deliberate(  # A real CRD would drop a status that comes with a new object.
        "Empty fields are neither added nor dropped",
        r".*\.(Gateway|HTTPRoute|Issuer|Certificate|PodGroup)/[^.]*\.status",
        lambda theirs, ours: theirs in _NEW_STATUSES and ours == ABSENT,
    ),
    Deliberate(
        "`generation` does not rise",
        r".*\.observedGeneration",
        lambda theirs, ours: theirs == ours + 1 if ABSENT not in (theirs, ours) else False,
    ),
    Deliberate("`CreatedSecret`", r".*\.Events\.RayCluster CreatedSecret", _only_ours),
    Deliberate("`DeletedPod`", r"cleaning up\.Events\.RayCluster DeletedPod", _only_ours),
    Deliberate(
        "no `FailedTo` Event for a conflict, or for a head that is not there yet",
        r".*\.Events\.RayService FailedToUpdate(HeadPodServeLabel|RayCluster)",
        _only_theirs,
    ),
    Deliberate(
        "no `FailedTo` Event for a conflict",
        r".*\.Events\.Ray\w+ FailedToCreate\w+ \(exists\)",
        _only_theirs,
    ),
    Deliberate(_HASH, r".*\.ray\.io/(upgrade-strategy-recreate-hash|hash-without-.*)", _in_both),
    Deliberate(
        "The ports that we add to a `headService` are sorted",
        r".*\.Service/.*\.spec\.ports\(order\)",
        lambda theirs, ours: ours in (sorted(theirs), [theirs[0], *sorted(theirs[1:])]),
    ),
    Deliberate(
        "The clean-up Job's pod template has no",
        r"cleaning up\.Job/.*\.template\.metadata\.(generateName|namespace|ownerReferences)",
        _only_theirs,
    ),
    Deliberate(_EARLY, r"waiting\.(Service/.*-head-svc|Events\.RayJob CreatedService)", _only_ours),
    Deliberate(
        _EARLY,
        r"waiting\.RayJob/.*\.status\.rayClusterStatus\..*",
        lambda theirs, ours: ours != ABSENT,
    ),
    Deliberate(
        "A pending cluster has no `ray.io/num-worker-groups`",
        r"upgrading\.RayCluster/.*<pending>\..*\.ray\.io/num-worker-groups",
        _only_theirs,
    ),
    Deliberate(
        "An invalid service gets no finalizer",
        r"refused\.RayService/.*\.metadata\.finalizers",
        _only_theirs,
    ),
    Deliberate(
        "but does get an `observedGeneration`",
        r"refused\.RayService/.*\.status\.observedGeneration",
        _only_ours,
    ),
]
