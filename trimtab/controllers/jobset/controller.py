"""The controller, and what it watches."""

from trimtab import Controller, Job, Permission, PersistentVolumeClaim, Service
from trimtab.controllers.jobset import keys, settings
from trimtab.controllers.jobset.demo import DEMO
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
