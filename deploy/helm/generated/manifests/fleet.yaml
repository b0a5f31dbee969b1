# Written by `trimtab manifests --helm`, which overwrites any edit.
when:
  layout:
  - fleet
objects:
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-watch
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  automountServiceAccountToken: true
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-watch
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules:
  - apiGroups:
    - ''
    resources:
    - namespaces
    verbs:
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
    - watch
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ''
    resources:
    - serviceaccounts
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ''
    resources:
    - services
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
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
    - validatingwebhookconfigurations
    verbs:
    - list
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
    - get
    - list
    - watch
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
    - get
    - list
    - watch
  - apiGroups:
    - eno.azure.io
    resources:
    - resourceslices
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - eno.azure.io
    resources:
    - symphonies
    verbs:
    - get
    - list
    - watch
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
    - get
    - list
    - watch
  - apiGroups:
    - flyte.org
    resources:
    - taskactions
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - jobset.x-k8s.io
    resources:
    - jobsets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - kubeflow.org
    resources:
    - mpijobs
    verbs:
    - list
    - watch
  - apiGroups:
    - kubeflow.org
    resources:
    - pytorchjobs
    verbs:
    - list
    - watch
  - apiGroups:
    - kubeflow.org
    resources:
    - tfjobs
    verbs:
    - list
    - watch
  - apiGroups:
    - kubernetes.dask.org
    resources:
    - daskjobs
    verbs:
    - list
    - watch
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses
    verbs:
    - get
    - list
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
    - ray.io
    resources:
    - rayclusters
    verbs:
    - get
    - list
    - watch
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
    - rayjobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ray.io
    resources:
    - rayservices
    verbs:
    - get
    - list
    - watch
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
    - get
    - list
    - watch
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - roles
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - sparkoperator.k8s.io
    resources:
    - sparkapplications
    verbs:
    - list
    - watch
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers
    verbs:
    - get
    - list
    - watch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: trimtab-watch
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: trimtab-watch
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-watch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-watch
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
    resourceNames:
    - codeflare-operator-config
    verbs:
    - get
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
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: trimtab-watch
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-watch
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-watch
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-worker
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  automountServiceAccountToken: true
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-worker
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
  - apiGroups:
    - batch
    resources:
    - jobs/status
    verbs:
    - patch
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - get
    - list
  - apiGroups:
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - get
    - list
    - patch
  - apiGroups:
    - flyte.org
    resources:
    - taskactions
    verbs:
    - delete
    - get
    - list
    - patch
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
    - patch
  - apiGroups:
    - kubeflow.org
    resources:
    - pytorchjobs
    verbs:
    - create
    - delete
    - get
    - patch
  - apiGroups:
    - kubeflow.org
    resources:
    - tfjobs
    verbs:
    - create
    - delete
    - get
    - patch
  - apiGroups:
    - kubernetes.dask.org
    resources:
    - daskjobs
    verbs:
    - create
    - delete
    - get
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
    - rolebindings
    verbs:
    - create
    - delete
    - get
    - list
    - patch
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
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: trimtab-worker
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: trimtab-worker
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-worker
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
    resourceNames:
    - trimtab-paused
    verbs:
    - get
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
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: trimtab-worker
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-worker
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-worker-codeflare
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  automountServiceAccountToken: true
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-worker-codeflare
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules:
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
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - get
    - list
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
    - create
    - delete
    - get
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
  - apiGroups:
    - config.openshift.io
    resources:
    - clusterversions
    verbs:
    - get
  - apiGroups:
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - get
    - patch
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
    - quota.codeflare.dev
    resources:
    - quotasubtrees
    verbs:
    - get
    - list
  - apiGroups:
    - quota.codeflare.dev
    resources:
    - quotasubtrees/status
    verbs:
    - patch
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers
    verbs:
    - get
    - list
    - patch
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
    name: trimtab-worker-codeflare
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: trimtab-worker-codeflare
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker-codeflare
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-worker-codeflare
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
    name: trimtab-worker-codeflare
    namespace: default
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-worker-codeflare
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker-codeflare
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-worker-codeflare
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
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: trimtab-worker-codeflare
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-worker-codeflare
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker-codeflare
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-worker-eno
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  automountServiceAccountToken: true
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-worker-eno
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules:
  - apiGroups:
    - ''
    resources:
    - namespaces
    verbs:
    - create
    - delete
    - get
    - list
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
    - pods
    verbs:
    - get
    - list
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
    - '*'
    - get
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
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
  - apiGroups:
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - get
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: trimtab-worker-eno
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: trimtab-worker-eno
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker-eno
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-worker-eno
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
    name: trimtab-worker-eno
    namespace: default
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-worker-eno
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker-eno
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-worker-eno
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
    name: trimtab-worker-eno
    namespace: eno-synthesis
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-worker-eno
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker-eno
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-worker-eno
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
    resourceNames:
    - trimtab-paused
    verbs:
    - get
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
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: trimtab-worker-eno
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-worker-eno
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-worker-eno
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-webhook
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  automountServiceAccountToken: true
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-webhook
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules:
  - apiGroups:
    - ''
    resources:
    - nodes
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - persistentvolumeclaims
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - pods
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
    - eno.azure.io
    resources:
    - compositions
    verbs:
    - get
  - apiGroups:
    - eno.azure.io
    resources:
    - symphonies
    verbs:
    - get
  - apiGroups:
    - eno.azure.io
    resources:
    - synthesizers
    verbs:
    - get
  - apiGroups:
    - flyte.org
    resources:
    - taskactions
    verbs:
    - get
  - apiGroups:
    - quota.codeflare.dev
    resources:
    - quotasubtrees
    verbs:
    - get
  - apiGroups:
    - ray.io
    resources:
    - rayclusters
    verbs:
    - get
  - apiGroups:
    - ray.io
    resources:
    - raycronjobs
    verbs:
    - get
  - apiGroups:
    - ray.io
    resources:
    - rayjobs
    verbs:
    - get
  - apiGroups:
    - ray.io
    resources:
    - rayservices
    verbs:
    - get
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: trimtab-webhook
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: trimtab-webhook
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-webhook
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: trimtab-webhook
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: trimtab-webhook
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-webhook
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-beat
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  automountServiceAccountToken: false
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-flower
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  automountServiceAccountToken: false
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-worker
    namespace: default
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules: []
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-worker
    namespace: eno-synthesis
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules: []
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
      app.kubernetes.io/component: flower
    ports:
    - name: flower
      port: 5555
      targetPort: flower
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: trimtab-watch
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: watch
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: trimtab-worker
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: worker
    maxUnavailable: '50%'
    unhealthyPodEvictionPolicy: AlwaysAllow
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: trimtab-worker-codeflare
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: worker-codeflare
    maxUnavailable: '50%'
    unhealthyPodEvictionPolicy: AlwaysAllow
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: trimtab-worker-eno
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: worker-eno
    maxUnavailable: '50%'
    unhealthyPodEvictionPolicy: AlwaysAllow
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: trimtab-webhook
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: webhook
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
