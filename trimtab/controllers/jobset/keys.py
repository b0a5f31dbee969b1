"""The labels and annotations of JobSet's API."""

_STABLE = "jobset.sigs.k8s.io/"
_ALPHA = "alpha.jobset.sigs.k8s.io/"

CONTROLLER = _STABLE + "jobset-controller"

JOBSET_NAME = _STABLE + "jobset-name"
JOBSET_UID = _STABLE + "jobset-uid"
REPLICATED_JOB_NAME = _STABLE + "replicatedjob-name"
REPLICATED_JOB_REPLICAS = _STABLE + "replicatedjob-replicas"
JOB_INDEX = _STABLE + "job-index"
GLOBAL_REPLICAS = _STABLE + "global-replicas"
JOB_GLOBAL_INDEX = _STABLE + "job-global-index"
GROUP_NAME = _STABLE + "group-name"
GROUP_REPLICAS = _STABLE + "group-replicas"
JOB_GROUP_INDEX = _STABLE + "job-group-index"
JOB_KEY = _STABLE + "job-key"
RESTART_ATTEMPT = _STABLE + "restart-attempt"
COORDINATOR = _STABLE + "coordinator"
PRIORITY = _STABLE + "priority"

EXCLUSIVE_TOPOLOGY = _ALPHA + "exclusive-topology"
NODE_SELECTOR_STRATEGY = _ALPHA + "node-selector"
NAMESPACED_JOB = _ALPHA + "namespaced-job"
NO_SCHEDULE = _ALPHA + "no-schedule"

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
