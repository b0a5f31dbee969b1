# Written by `trimtab manifests --helm`, which overwrites any edit.
when:
  layout:
  - single-pod
  certificates:
  - cert-manager
objects:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-standalone
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules:
  - apiGroups:
    - ''
    resources:
    - configmaps
    verbs:
    - create
  - apiGroups:
    - ''
    resources:
    - configmaps
    resourceNames:
    - codeflare-operator-config
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - configmaps
    resourceNames:
    - trimtab-codeflare-admissions
    - trimtab-codeflare-machines
    verbs:
    - get
    - patch
  - apiGroups:
    - ''
    resources:
    - configmaps
    resourceNames:
    - trimtab-paused
    verbs:
    - get
    - patch
  - apiGroups:
    - ''
    resources:
    - secrets
    resourceNames:
    - trimtab-approval
    verbs:
    - get
    - patch
  - apiGroups:
    - ''
    resources:
    - secrets
    resourceNames:
    - trimtab-seal
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - secrets
    resourceNames:
    - trimtab-seal
    - trimtab-approval
    - trimtab-flower
    - trimtab-redis
    verbs:
    - get
    - patch
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    resourceNames:
    - trimtab.codeflare
    - trimtab.eno
    - trimtab.flyte
    - trimtab.jobset
    - trimtab.ray
    verbs:
    - create
    - get
    - update
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - list
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: trimtab-config
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  data:
    config.yaml: |
      controllers:
        codeflare: {}
        eno:
          create_service_account: true
          executor_image: docker.io/library/trimtab:0.2.0
          synthesizer_pod_namespace: eno-synthesis
          synthesizer_pod_service_account: eno-executor
        flyte: {}
        jobset: {}
        ray: {}
      flower:
        address: :5555
      health:
        address: :8081
      metrics:
        address: :8080
        secure: true
      namespace: release-namespace
      webhook:
        cert_dir: /etc/trimtab-webhook
        host: ''
        secret: trimtab-webhook-tls
