"""A control plane with an audit log, made cheap enough to run several at once."""

from contextlib import contextmanager

from trimtab.testing.audit import WRITES, AuditLog
from trimtab.testing.plugin import running_control_plane

UNWATCHED = {
    "": "endpoints limitranges persistentvolumes podtemplates replicationcontrollers "
    "resourcequotas",
    "admissionregistration.k8s.io": "validatingadmissionpolicies validatingadmissionpolicybindings",
    "apiregistration.k8s.io": "apiservices",
    "apps": "controllerrevisions daemonsets deployments replicasets statefulsets",
    "autoscaling": "horizontalpodautoscalers",
    "batch": "cronjobs",
    "certificates.k8s.io": "certificatesigningrequests",
    "flowcontrol.apiserver.k8s.io": "flowschemas prioritylevelconfigurations",
    "networking.k8s.io": "ingressclasses ipaddresses networkpolicies servicecidrs",
    "node.k8s.io": "runtimeclasses",
    "policy": "poddisruptionbudgets",
    "rbac.authorization.k8s.io": "clusterrolebindings clusterroles",
    "resource.k8s.io": "deviceclasses resourceclaims resourceclaimtemplates resourceslices",
    "scheduling.k8s.io": "priorityclasses",
    "storage.k8s.io": "csidrivers csinodes csistoragecapacities storageclasses volumeattachments "
    "volumeattributesclasses",
}
"""By no subject. The API server's watch caches for them would be most of an idle plane's CPU."""


@contextmanager
def audited_control_plane(directory, subject):
    audit = AuditLog(directory, [each.kind for each in subject.kinds], WRITES)
    uncached = ",".join(
        f"{plural}.{group}".rstrip(".") + "#0"
        for group, plurals in UNWATCHED.items()
        for plural in plurals.split()
    )
    with running_control_plane(directory, watch_cache_sizes=uncached, **audit.flags) as plane:
        yield plane, audit
