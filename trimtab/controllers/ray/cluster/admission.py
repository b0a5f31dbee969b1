"""Admission of RayClusters: the author's rights, and the name if the settings ask."""

from trimtab import Review
from trimtab.controllers.ray import authorization
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.cluster.validation import duplicate_groups
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.validation import refuse_bad_names

clusters.authorize(
    "rayclusters.ray.io",
    fields=authorization.asked_by,
    begun=lambda cluster: cluster.status.is_written,
    describe=authorization.described,
    inherits=authorization.origin_of,
    manual=True,  # One that waits for approval must still be suspended and deleted.
)(authorization.check)


@clusters.validate(RayCluster, "vraycluster.kb.io")
def validate_cluster(cluster: RayCluster, review: Review[RayCluster]) -> None:
    refuse_bad_names(cluster, review, duplicate_groups(cluster.spec, "spec"))
