"""The built-in kinds that only an installation uses."""

from trimtab.kube.objects import View

RBAC = "rbac.authorization.k8s.io"


class Role(View, group=RBAC, version="v1"):
    pass


class ClusterRole(View, group=RBAC, version="v1", namespaced=False):
    pass


class NetworkPolicy(View, group="networking.k8s.io", version="v1"):
    pass


class StatefulSet(View, group="apps", version="v1"):
    pass


class DaemonSet(View, group="apps", version="v1"):
    pass


class CronJob(View, group="batch", version="v1"):
    pass


class PodDisruptionBudget(View, group="policy", version="v1"):
    pass
