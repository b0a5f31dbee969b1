"""OpenShift's kinds. A cluster may have none of them."""

from trimtab import At, View

_GROUP = "machine.openshift.io"
SET_NAME = f"{_GROUP}/cluster-api-machineset"
DELETE_FIRST = f"{_GROUP}/cluster-api-delete-machine"


class MachineSet(View, group=_GROUP, version="v1beta1"):
    replicas = At("spec.replicas", 1)
    instance_type = At("spec.template.spec.providerSpec.value.instanceType", "")


class Machine(View, group=_GROUP, version="v1beta1"):
    phase = At("status.phase", "")
    node_name = At("status.nodeRef.name", "")


class ClusterVersion(View, group="config.openshift.io", version="v1", namespaced=False):
    cluster_id = At("spec.clusterID", "")
