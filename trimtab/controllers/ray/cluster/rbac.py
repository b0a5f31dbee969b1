"""What lets Ray's autoscaler see its pods and resize its cluster."""

from trimtab import Permission, ServiceAccount, View
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.pods.build import autoscaler_account
from trimtab.kinds import ObjectMeta, PolicyRule, Role, RoleBinding

# Kubernetes lets us grant only what we hold ourselves.
GRANTED = (
    Permission("pods", "get", "list", "watch", "patch"),
    Permission("pods", "patch", subresource="resize"),
    Permission(RayCluster, "get", "patch"),
)


def for_autoscaler(cluster: RayCluster) -> list[View]:
    name, account = names.short(cluster.name), autoscaler_account(cluster)
    metadata: ObjectMeta = {"name": name, "labels": keys.APP | {keys.CLUSTER: cluster.name}}
    rules: list[PolicyRule] = [
        {"apiGroups": [each.group], "resources": [each.resource], "verbs": list(each.verbs)}
        for each in GRANTED
    ]
    binding = RoleBinding(
        metadata=metadata,
        subjects=[{"kind": "ServiceAccount", "name": account, "namespace": cluster.namespace}],
        roleRef={"apiGroup": Role.kind.group, "kind": "Role", "name": name},
    )
    users_own = cluster.spec.head.template.spec.service_account_name
    accounts = [] if users_own else [ServiceAccount(metadata=metadata)]
    return [*accounts, Role(metadata=metadata, rules=rules), binding]
