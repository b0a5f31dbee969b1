"""YuniKorn, which reads the whole gang from an annotation on each of its pods."""

from collections.abc import Iterator

from trimtab import JSON
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.amounts import total
from trimtab.controllers.ray.json_text import compact
from trimtab.controllers.ray.models.cluster import MAX_INT32, ClusterSpec
from trimtab.controllers.ray.models.templates import PodSpec
from trimtab.controllers.ray.scheduling.scheduler import SUBMITTER_TASK, Gang, Scheduler, assigned
from trimtab.kinds import PodTemplateSpec

_LABELS = {"yunikorn.apache.org/app-id": "applicationId", "yunikorn.apache.org/queue": "queue"}
_TASK_GROUPS = "yunikorn.apache.org/task-groups"
_TASK_GROUP_NAME = "yunikorn.apache.org/task-group-name"
_PLACEMENT = ("nodeSelector", "affinity", "tolerations")


class YuniKorn(Scheduler):
    def enrolled(self, pod: PodTemplateSpec, gang: Gang, task: str) -> PodTemplateSpec:
        marks = {}
        if gang.opted_in and gang.spec:
            # A job's cluster is given the job's list, which has the submitter too.
            given = gang.owner.annotations.get(_TASK_GROUPS)
            marks[_TASK_GROUPS] = given or compact(list(_task_groups(gang.spec, gang.submitter)))
            if task:
                marks[_TASK_GROUP_NAME] = task
        return assigned(pod, "yunikorn", gang.labels(_LABELS), marks)


def _task_groups(spec: ClusterSpec, submitter: PodSpec | None) -> Iterator[JSON]:
    yield _task_group(keys.HEAD_GROUP, spec.head.template.spec, 1)
    for group in spec.worker_group_specs:
        yield _task_group(group.group_name, group.template.spec, group.min_replicas * group.hosts)
    if submitter:
        yield _task_group(SUBMITTER_TASK, submitter, 1)


def _task_group(name: str, pod: PodSpec, members: int) -> JSON:
    fields = pod.to_json()
    return {
        "name": name,
        "minMember": min(members, MAX_INT32),
        "minResource": {resource: str(amount) for resource, amount in total([(pod, 1)]).items()},
        **{field: fields[field] for field in _PLACEMENT if fields.get(field)},
    }
