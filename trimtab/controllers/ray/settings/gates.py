"""KubeRay's feature gates."""

from enum import StrEnum


class Gate(StrEnum):
    STATUS_CONDITIONS = "RayClusterStatusConditions"
    DELETION_POLICY = "RayJobDeletionPolicy"
    MULTI_HOST_INDEXING = "RayMultiHostIndexing"
    INCREMENTAL_UPGRADE = "RayServiceIncrementalUpgrade"
    CRON_JOB = "RayCronJob"
    SUBMITTER_RESTART = "SidecarSubmitterRestart"
    NETWORK_POLICY = "RayClusterNetworkPolicy"
    EMBEDDED_STORAGE = "GCSFaultToleranceEmbeddedStorage"
    MTLS = "RayClusterMTLS"
    HISTORY_SERVER = "RayClusterHistoryServer"


ON_BY_DEFAULT = frozenset(
    {
        Gate.STATUS_CONDITIONS,
        Gate.DELETION_POLICY,
        Gate.MULTI_HOST_INDEXING,
        Gate.INCREMENTAL_UPGRADE,
    }
)
