"""Writes the PodGroup of a scheduler that reads one."""

from trimtab import Conflict, Context, NotFound, Resource, View, same_meaning
from trimtab.controllers.ray.scheduling import Gang, scheduler_of
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.writes import Writes


def reserve(gang: Gang, writes: Writes, ctx: Context) -> None:
    """Raises if the group cannot be had, since pods without it would never be placed."""
    wanted = scheduler_of(ctx.settings(RaySettings)).pod_group(gang)
    if wanted is None:
        return
    if live := _own(wanted, gang.owner, ctx):
        _resize(live, wanted, ctx)
        return
    try:
        ctx.kind(wanted.kind.api_version, wanted.kind.name)
    except NotFound:
        note = f"Waiting for the batch scheduler: the CRD {wanted.kind.resource} is not installed"
        writes.warn_throttled("FailedToCreatePodGroup", note)
        raise NotFound(note, 404) from None
    writes.ensure(wanted)


def release(remains: Gang, ctx: Context) -> None:
    """A queue's capacity is held for as long as a job's group asks for it."""
    job, wanted = remains.owner, scheduler_of(ctx.settings(RaySettings)).pod_group(remains)
    with ctx.warn_on_error(job, "FailedToCleanupBatchScheduler", unless=Conflict):
        if wanted and (live := _own(wanted, job, ctx)) and _resize(live, wanted, ctx):
            ctx.event(job, "BatchSchedulerCleanedUp", f"Shrank PodGroup {live.name}")


def _own(wanted: View, owner: Resource, ctx: Context) -> View | None:
    """Under scheduler-plugins, KubeRay's reference to the owner is not a controller's."""
    live = ctx.get(type(wanted), wanted.name)
    references = (live.metadata.get("ownerReferences") or []) if live else []
    return live if any(each["uid"] == owner.uid for each in references) else None


def _resize(live: View, wanted: View, ctx: Context) -> bool:
    members, needs = wanted.spec["minMember"], wanted.spec["minResources"]
    had = live.spec.get("minResources") or {}
    same_needs = same_meaning({"requests": had}, {"requests": needs})
    if live.spec.get("minMember", 0) == members and same_needs:
        return False
    ctx.patch(live, {"spec": {"minMember": members, "minResources": dict.fromkeys(had) | needs}})
    return True
