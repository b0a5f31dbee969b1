"""The controller, and what it watches."""

from trimtab import Controller, Job, Key, Permission, PersistentVolumeClaim, Pod, Service
from trimtab.controllers.jobset import in_place, keys, settings
from trimtab.controllers.jobset.demo import DEMO
from trimtab.controllers.jobset.gates import Gate
from trimtab.controllers.jobset.models import JobSet

jobsets = Controller(
    "jobset",
    JobSet,
    owns={Job: keys.JOBSET_NAME, Service: ""},
    settings=settings.JobSetSettings,
    demo=DEMO,
    permissions=[
        Permission(JobSet, "delete"),
        Permission(Job, "patch", subresource="status"),
        Permission(PersistentVolumeClaim, "get", "create"),
    ],
)
# The operator that we replace gives its Services no label to select them by.
jobsets.cache(Service, when=lambda service: service.is_controlled_by(JobSet))
jobsets.upstream_config(*settings.FLAGS, file_keys=settings.FILE_KEYS)(settings.translate)
jobsets.cache(Pod, when=in_place.has_news, fields=in_place.POD_FIELDS)


@jobsets.watch(
    Pod,
    selector=keys.JOBSET_NAME,
    changes=in_place.report_of,
    enabled=lambda settings: Gate.IN_PLACE_RESTART in settings.gates,
)
def jobset_of(pod: Pod) -> list[Key]:
    return [Key(pod.namespace, pod.labels[keys.JOBSET_NAME])] if in_place.has_news(pod) else []


@jobsets.index(Pod)
def pods_by_jobset(pod: Pod) -> list[str]:
    return [pod.labels[keys.JOBSET_NAME]]
