# Written by `trimtab manifests --helm`, which overwrites any edit.
when:
  certificates:
  - own-certificate
objects:
- apiVersion: v1
  kind: Secret
  metadata:
    name: trimtab-webhook-certificate
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
