# Scales workers on queue depth. Needs KEDA, a Prometheus with the job in
# ../monitoring/scrape.yaml, and manifests made with `--workers auto`. Each pool, such as
# trimtab-worker-eno, needs a copy with its own Deployment. Narrow each copy's query to the
# controllers that it runs, as with controller=~"eno.*".
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: trimtab-worker
  namespace: trimtab-system
spec:
  scaleTargetRef:
    name: trimtab-worker
  # Never 0: it is workers that fire delays and retries.
  minReplicaCount: 2
  # No use above the reconciles allowed at once, divided by `threads`.
  maxReplicaCount: 7
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # An hourly resync fills the queue for a moment, and should start no workers.
        scaleUp:
          stabilizationWindowSeconds: 60
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: sum(workqueue_depth{namespace="trimtab-system"})
        threshold: "100" # Waiting objects for each worker.
