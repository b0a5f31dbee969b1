"""The part that watches leader pods."""

from trimtab import Controller, Node, Permission, Pod
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.controller import jobsets
from trimtab.controllers.jobset.placement import topology

READ_NODES = Permission(Node, "get")

leaders = Controller(
    "jobset-placement",
    Pod,
    selector=keys.JOBSET_NAME,
    when=topology.is_placed_leader,
    parent=jobsets,
    permissions=[
        READ_NODES,
        Permission(Pod, "delete"),
        Permission(Pod, "patch", subresource="status"),
    ],
)


@leaders.index(Pod)
def by_job_key(pod: Pod) -> list[str]:
    exclusive = keys.EXCLUSIVE_TOPOLOGY in pod.annotations and keys.JOB_KEY in pod.labels
    return [pod.labels[keys.JOB_KEY]] if exclusive else []
