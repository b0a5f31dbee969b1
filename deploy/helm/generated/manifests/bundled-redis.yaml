# Written by `trimtab manifests --helm`, which overwrites any edit.
when:
  redis:
  - bundled-redis
objects:
- apiVersion: v1
  kind: Secret
  metadata:
    name: trimtab-redis
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
