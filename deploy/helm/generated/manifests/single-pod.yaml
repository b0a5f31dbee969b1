# Written by `trimtab manifests --helm`, which overwrites any edit.
when:
  layout:
  - single-pod
objects:
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-standalone
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  automountServiceAccountToken: true
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-standalone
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
    - get
  - apiGroups:
    - ''
    resources:
    - namespaces
    verbs:
    - create
    - delete
    - get
    - list
    - watch
  - apiGroups:
    - ''
    resources:
    - namespaces
    resourceNames:
    - default
    - ray-system
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - namespaces
    resourceNames:
    - jobset-system
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - namespaces
    resourceNames:
    - kube-system
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - nodes
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ''
    resources:
    - persistentvolumeclaims
    verbs:
    - create
    - get
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ''
    resources:
    - pods/resize
    verbs:
    - patch
  - apiGroups:
    - ''
    resources:
    - pods/status
    verbs:
    - patch
  - apiGroups:
    - ''
    resources:
    - podtemplates
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - secrets
    verbs:
    - create
    - delete
    - get
    - patch
  - apiGroups:
    - ''
    resources:
    - serviceaccounts
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ''
    resources:
    - services
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
    - '*'
    - create
    - delete
    - get
    - list
    - watch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    verbs:
    - list
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-codeflare-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-codeflare-quota-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-eno-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-eno-symphonies-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-flyte-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-jobset-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-ray-cron-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-ray-job-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-ray-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    resourceNames:
    - trimtab-ray-service-mutating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    verbs:
    - list
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-codeflare-quota-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-codeflare-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-eno-symphonies-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-eno-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-flyte-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-jobset-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-ray-cron-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-ray-job-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-ray-service-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    resourceNames:
    - trimtab-ray-validating
    verbs:
    - get
    - patch
  - apiGroups:
    - authentication.k8s.io
    resources:
    - tokenreviews
    verbs:
    - create
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
  - apiGroups:
    - batch
    resources:
    - jobs
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - batch
    resources:
    - jobs/status
    verbs:
    - patch
  - apiGroups:
    - config.openshift.io
    resources:
    - clusterversions
    verbs:
    - get
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    resourceNames:
    - '6d4f6a47.jobset.x-k8s.io'
    verbs:
    - create
    - get
    - list
    - update
    - watch
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    resourceNames:
    - ray-operator-leader
    verbs:
    - create
    - get
    - list
    - update
    - watch
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - eno.azure.io
    resources:
    - compositions
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - eno.azure.io
    resources:
    - compositions/finalizers
    verbs:
    - update
  - apiGroups:
    - eno.azure.io
    resources:
    - compositions/status
    verbs:
    - patch
  - apiGroups:
    - eno.azure.io
    resources:
    - resourceslices
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - eno.azure.io
    resources:
    - resourceslices/status
    verbs:
    - patch
  - apiGroups:
    - eno.azure.io
    resources:
    - symphonies
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - eno.azure.io
    resources:
    - symphonies/finalizers
    verbs:
    - update
  - apiGroups:
    - eno.azure.io
    resources:
    - symphonies/status
    verbs:
    - patch
  - apiGroups:
    - eno.azure.io
    resources:
    - synthesizers
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - flyte.org
    resources:
    - taskactions
    verbs:
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - flyte.org
    resources:
    - taskactions/finalizers
    verbs:
    - update
  - apiGroups:
    - flyte.org
    resources:
    - taskactions/status
    verbs:
    - patch
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - gateways
    verbs:
    - create
    - delete
    - get
    - patch
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - httproutes
    verbs:
    - create
    - delete
    - get
    - patch
  - apiGroups:
    - jobset.x-k8s.io
    resources:
    - jobsets
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - jobset.x-k8s.io
    resources:
    - jobsets/finalizers
    verbs:
    - update
  - apiGroups:
    - jobset.x-k8s.io
    resources:
    - jobsets/status
    verbs:
    - patch
  - apiGroups:
    - kubeflow.org
    resources:
    - mpijobs
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - kubeflow.org
    resources:
    - pytorchjobs
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - kubeflow.org
    resources:
    - tfjobs
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - kubernetes.dask.org
    resources:
    - daskjobs
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - machine.openshift.io
    resources:
    - machines
    verbs:
    - list
    - patch
  - apiGroups:
    - machine.openshift.io
    resources:
    - machinesets
    verbs:
    - create
    - delete
    - list
    - patch
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - quota.codeflare.dev
    resources:
    - quotasubtrees
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - quota.codeflare.dev
    resources:
    - quotasubtrees/status
    verbs:
    - patch
  - apiGroups:
    - ray.io
    resources:
    - rayclusters
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ray.io
    resources:
    - rayclusters/finalizers
    verbs:
    - update
  - apiGroups:
    - ray.io
    resources:
    - rayclusters/status
    verbs:
    - patch
  - apiGroups:
    - ray.io
    resources:
    - raycronjobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ray.io
    resources:
    - raycronjobs/status
    verbs:
    - patch
  - apiGroups:
    - ray.io
    resources:
    - rayjobs
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ray.io
    resources:
    - rayjobs/finalizers
    verbs:
    - update
  - apiGroups:
    - ray.io
    resources:
    - rayjobs/status
    verbs:
    - patch
  - apiGroups:
    - ray.io
    resources:
    - rayservices
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ray.io
    resources:
    - rayservices/finalizers
    verbs:
    - update
  - apiGroups:
    - ray.io
    resources:
    - rayservices/status
    verbs:
    - patch
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - clusterrolebindings
    verbs:
    - list
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - rolebindings
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - roles
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - route.openshift.io
    resources:
    - routes
    verbs:
    - create
    - get
  - apiGroups:
    - sparkoperator.k8s.io
    resources:
    - sparkapplications
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers/finalizers
    verbs:
    - update
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers/status
    verbs:
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: trimtab-standalone
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: trimtab-standalone
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-standalone
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-standalone
    namespace: default
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules:
  - apiGroups:
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - get
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: trimtab-standalone
    namespace: default
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-standalone
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-standalone
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-standalone
    namespace: eno-synthesis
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
    - eno-synthesis-slots
    verbs:
    - get
    - patch
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - create
    - delete
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: trimtab-standalone
    namespace: eno-synthesis
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-standalone
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-standalone
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: trimtab-standalone
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-standalone
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-standalone
- apiVersion: v1
  kind: Service
  metadata:
    name: trimtab-flower
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: flower
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: standalone
    ports:
    - name: flower
      port: 5555
      targetPort: flower
