"""Labels, annotations and finalizers that Flyte's other parts know."""

FINALIZER = "flyte.org/plugin-finalizer"
CHILD_FINALIZER = "flyte/flytek8s"

MANAGED = "flyte.org/managed"
TERMINATION_STATUS = "flyte.org/termination-status"
COMPLETED_TIME = "flyte.org/completed-time"
COMPLETED_TIME_FORMAT = "%Y-%m-%d.%H-%M"

PRIMARY_CONTAINER = "primary_container_name"
INJECT_SECRETS = "inject-flyte-secrets"
SECRETS_GIVEN = "trimtab/secrets-given"

JOBSET_NAME = "jobset.sigs.k8s.io/jobset-name"
JOBSET_RESTARTS = "jobset.sigs.k8s.io/restart-attempt"
