# The same without KEDA. Needs an adapter, such as prometheus-adapter, that serves
# workqueue_depth through the external metrics API. The autoscaler sums its series, so with several
# pools give each a copy, and a selector on the label `controller`.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: trimtab-worker
  namespace: trimtab-system
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: trimtab-worker
  minReplicas: 2
  maxReplicas: 7
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 60
  metrics:
    - type: External
      external:
        metric:
          name: workqueue_depth
        target:
          type: AverageValue
          averageValue: "100"
