# Written by `trimtab manifests --helm`, which overwrites any edit.
# Give your own values with --values or --set.

# Trimtab's image, which you build. It must hold the code that this chart was made from.
image:
  repository: docker.io/library/trimtab
  # A string: quote a number, or give it with --set-string.
  tag: '0.2.0'
  # Such as sha256:..., which then decides what is pulled.
  digest: ''
  # Always, IfNotPresent or Never. Empty leaves it to Kubernetes.
  pullPolicy: ''
# Such as [{name: my-registry}].
imagePullSecrets: []

# Run every role and Redis in one pod, `roles.standalone`, in place of a Deployment for each.
singlePod: false

# Trimtab's settings, as in its config file. A change rolls the pods. You can set:
#   log_level, log_format, log_time, log_stack_level, concurrency, threads, burst, qps, lease,
#   watch_timeout, max_backoff, watchdog_every, collect_every, resync_every, stuck_after,
#   health.stalled_after, tracing.endpoint, tracing.protocol, tracing.sample,
#   webhook.certificate_lifetime, controllers.NAME.concurrency, controllers.NAME.timeout,
#   controllers.NAME.qps, controllers.NAME.burst, controllers.NAME.user_agent
# Any other setting may change permissions, ports or volumes, so it needs a new chart.
config: {}

# The keys from here to `roles` apply to every pod. Redis takes no `resources` and no `extra` keys
# from here.

# In place of the small requests that each container has.
resources: {}
nodeSelector: {}
tolerations: []
affinity: {}
# In place of spreading each Deployment over nodes. One with no labelSelector gets its Deployment's.
topologySpreadConstraints: []
priorityClassName: ''
# Merged over one that meets the `restricted` pod security standard.
podSecurityContext: {}
podLabels: {}
podAnnotations: {}
serviceAccountAnnotations: {}
# Helm stores values in the release, so take a credential from a Secret, with valueFrom.
# Names that start with TRIMTAB_ are refused: use `config` and `redis`.
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

# Each role takes any of the keys above, from `resources` on. Labels, annotations and the `extra`
# keys add to the shared ones, and the rest replace them.
#   replicas: auto    leaves the number of workers to an autoscaler, or to `kubectl scale`.
#   standalone        is the single pod. Its Redis takes `roles.redis.resources`.
#   redis             may hold 768 MB, so give it no lower memory limit than 1Gi.
#   helm-hook         is the Job that checks stored objects before Helm changes a CRD.
roles:
  watch:
    replicas: 2
  worker:
    replicas: 2
  worker-codeflare:
    replicas: 2
  worker-eno:
    replicas: 2
  webhook:
    replicas: 2
  beat: {}
  flower:
    replicas: 1
  standalone: {}
  redis: {}
  helm-hook: {}

redis:
  # The Redis that the chart runs, unless you have your own.
  image:
    repository: docker.io/library/redis
    tag: '8'
    digest: ''
  # To use your own, name a Secret in the release's namespace. It needs the key `url`, and may have
  # `password` and `sentinel-password`.
  existingSecret: ''
  # Trust that Secret's `ca.crt`.
  trustCA: false

crds:
  # Install and upgrade the CRDs, except those that someone else installed. None is ever deleted.
  install: true
  # The CRDs to upgrade even if their stored objects would lose data.
  allowDataLoss: []

# The controllers that an upgrade may stop. One to a chart that lacks any other is refused.
drop: []

# Leave user and group IDs to OpenShift. `auto` does so if the cluster serves its security API.
openshift: auto

# Have the Prometheus operator scrape the metrics.
serviceMonitor:
  enabled: false
  # Those that your Prometheus selects ServiceMonitors by.
  labels: {}
  # Such as 30s. Empty leaves it to Prometheus.
  interval: ''
  # A Secret with the key `token`, to send in place of Prometheus's own token.
  tokenSecret: ''
  # Service accounts that may read the metrics, such as [{namespace: monitoring, name: prometheus}].
  readers: []
  # In place of skipping verification, as each pod signs its own certificate.
  tlsConfig: {}

# Have KEDA scale each pool of workers on the depth of its queues, in place of their `replicas`.
keda:
  enabled: false
  # A Prometheus that scrapes Trimtab, such as http://prometheus-operated.monitoring:9090.
  prometheusAddress: ''
  # Never 0: it is workers that fire delays and retries.
  minReplicas: 2
  # No use above `config.concurrency` divided by `config.threads`.
  maxReplicas: 7
  # Waiting objects for each worker.
  threshold: 100
  # How KEDA logs in to Prometheus, such as `bearer` and {name: my-trigger-authentication}.
  authModes: ''
  authenticationRef: {}

# Have cert-manager issue the webhook server's certificate, which the server otherwise does itself.
certManager:
  enabled: false
  # An issuer that fills in `ca.crt`, such as {kind: ClusterIssuer, name: my-ca}. Without one, the
  # chart makes a private authority.
  issuerRef: {}
