"""The built-in kinds that Trimtab and its controllers use."""

from collections.abc import Mapping

from trimtab.kube.conditions import Condition
from trimtab.kube.objects import At, View


class ConfigMap(View, version="v1"):
    data = At[Mapping[str, str]]("data", {})


class Secret(View, version="v1"):
    """Watched as metadata only, and always read live: its data never enters Redis."""

    data = At[Mapping[str, str]]("data", {})


class Service(View, version="v1"):
    pass


class PersistentVolumeClaim(View, version="v1"):
    pass


class ServiceAccount(View, version="v1"):
    pass


class Namespace(View, version="v1", namespaced=False):
    pass


class Node(View, version="v1", namespaced=False):
    pass


class Pod(View, version="v1"):
    node_name = At("spec.nodeName", "")
    node_selector = At[Mapping[str, str]]("spec.nodeSelector", {})
    priority = At[int | None]("spec.priority", None)
    phase = At("status.phase", "Pending")

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


class Job(View, group="batch", version="v1"):
    parallelism = At("spec.parallelism", 1)
    completions = At[int | None]("spec.completions", None)
    suspended = At("spec.suspend", False)
    active = At("status.active", 0)
    ready = At("status.ready", 0)
    succeeded = At("status.succeeded", 0)

    def true_condition(self, type: str) -> Condition | None:
        for condition in self.status.get("conditions") or []:
            if condition["type"] == type and condition["status"] == "True":
                return Condition.model_validate({"reason": "", "message": ""} | condition)
        return None


class Deployment(View, group="apps", version="v1"):
    replicas = At("spec.replicas", 1)
    ready_replicas = At("status.readyReplicas", 0)


class Event(View, group="events.k8s.io", version="v1"):
    pass


class RoleBinding(View, group="rbac.authorization.k8s.io", version="v1"):
    pass


class ClusterRoleBinding(View, group="rbac.authorization.k8s.io", version="v1", namespaced=False):
    pass


class SubjectAccessReview(View, group="authorization.k8s.io", version="v1", namespaced=False):
    pass


class CustomResourceDefinition(View, group="apiextensions.k8s.io", version="v1", namespaced=False):
    pass


class MutatingWebhookConfiguration(
    View, group="admissionregistration.k8s.io", version="v1", namespaced=False
):
    pass


class ValidatingWebhookConfiguration(
    View, group="admissionregistration.k8s.io", version="v1", namespaced=False
):
    pass
