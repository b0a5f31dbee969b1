# Written by `trimtab manifests --helm`, which overwrites any edit.
when: {}
objects:
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: trimtab-helm-hook
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
  automountServiceAccountToken: true
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-helm-hook
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
  rules:
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - get
    - list
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    resourceNames:
    - appwrappers.workload.codeflare.dev
    - compositions.eno.azure.io
    - jobsets.jobset.x-k8s.io
    - quotasubtrees.quota.codeflare.dev
    - rayclusters.ray.io
    - raycronjobs.ray.io
    - rayjobs.ray.io
    - rayservices.ray.io
    - resourceslices.eno.azure.io
    - schedulingspecs.workload.codeflare.dev
    - symphonies.eno.azure.io
    - synthesizers.eno.azure.io
    - taskactions.flyte.org
    verbs:
    - patch
  - apiGroups:
    - eno.azure.io
    resources:
    - compositions
    verbs:
    - list
  - apiGroups:
    - eno.azure.io
    resources:
    - resourceslices
    verbs:
    - list
  - apiGroups:
    - eno.azure.io
    resources:
    - symphonies
    verbs:
    - list
  - apiGroups:
    - eno.azure.io
    resources:
    - synthesizers
    verbs:
    - list
  - apiGroups:
    - flyte.org
    resources:
    - taskactions
    verbs:
    - list
  - apiGroups:
    - jobset.x-k8s.io
    resources:
    - jobsets
    verbs:
    - list
  - apiGroups:
    - quota.codeflare.dev
    resources:
    - quotasubtrees
    verbs:
    - list
  - apiGroups:
    - ray.io
    resources:
    - rayclusters
    verbs:
    - list
  - apiGroups:
    - ray.io
    resources:
    - raycronjobs
    verbs:
    - list
  - apiGroups:
    - ray.io
    resources:
    - rayjobs
    verbs:
    - list
  - apiGroups:
    - ray.io
    resources:
    - rayservices
    verbs:
    - list
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers
    verbs:
    - list
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - schedulingspecs
    verbs:
    - list
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: trimtab-helm-hook
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: trimtab-helm-hook
  subjects:
  - kind: ServiceAccount
    namespace: release-namespace
    name: trimtab-helm-hook
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: trimtab-helm-hook
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: helm-hook
  spec:
    backoffLimit: 0
    activeDeadlineSeconds: 3600
    ttlSecondsAfterFinished: 3600
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: helm-hook
      spec:
        serviceAccountName: trimtab-helm-hook
        restartPolicy: Never
        enableServiceLinks: false
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          seccompProfile:
            type: RuntimeDefault
        volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap:
            name: trimtab-helm-hook
        containers:
        - name: helm-hook
          image: docker.io/library/trimtab:0.2.0
          resources:
            requests:
              cpu: '100m'
              memory: '128Mi'
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
              - ALL
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - name: tmp
            mountPath: /tmp
          - name: config
            mountPath: /etc/trimtab
          command:
          - python
          - -P
          - -m
          - trimtab.install.helm
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/config.yaml
          - name: TRIMTAB_CONTROLLERS
            value: codeflare,eno,flyte,jobset,ray
