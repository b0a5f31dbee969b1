# Written by `trimtab manifests --helm`, which overwrites any edit.
when: {}
objects:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-metrics-reader
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules:
  - nonResourceURLs:
    - /metrics
    verbs:
    - get
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: trimtab-paused
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
- apiVersion: v1
  kind: Secret
  metadata:
    name: trimtab-seal
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
- apiVersion: v1
  kind: Secret
  metadata:
    name: trimtab-approval
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
- apiVersion: v1
  kind: Secret
  metadata:
    name: trimtab-flower
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata:
    name: trimtab-default
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  spec:
    podSelector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
    policyTypes:
    - Ingress
- apiVersion: v1
  kind: Service
  metadata:
    name: trimtab-webhook
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: webhook
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
    ports:
    - name: webhook
      port: 443
      targetPort: webhook
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata:
    name: trimtab-webhook
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  spec:
    podSelector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
      matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values:
        - standalone
        - webhook
    policyTypes:
    - Ingress
    ingress:
    - ports:
      - protocol: TCP
        port: 9443
- apiVersion: v1
  kind: Service
  metadata:
    name: trimtab-metrics
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: metrics
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      trimtab/metrics: 'true'
    ports:
    - name: metrics
      port: 8080
      targetPort: metrics
    clusterIP: None
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata:
    name: trimtab-metrics
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  spec:
    podSelector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        trimtab/metrics: 'true'
    policyTypes:
    - Ingress
    ingress:
    - from:
      - namespaceSelector: {}
      ports:
      - protocol: TCP
        port: 8080
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-codeflare-mutating
    labels:
      trimtab/controller: codeflare
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.guard.appwrappers.workload.codeflare.dev
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - workload.codeflare.dev
      apiVersions:
      - v1beta1
      resources:
      - appwrappers
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-codeflare-validating
    labels:
      trimtab/controller: codeflare
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.guard.appwrappers.workload.codeflare.dev
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /codeflare/verify-workload-codeflare-dev-v1beta1-appwrapper
    rules:
    - apiGroups:
      - workload.codeflare.dev
      apiVersions:
      - v1beta1
      resources:
      - appwrappers
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-codeflare-quota-mutating
    labels:
      trimtab/controller: codeflare-quota
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.guard.quotasubtrees.quota.codeflare.dev
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - quota.codeflare.dev
      apiVersions:
      - v1alpha1
      resources:
      - quotasubtrees
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-codeflare-quota-validating
    labels:
      trimtab/controller: codeflare-quota
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.guard.quotasubtrees.quota.codeflare.dev
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /codeflare-quota/verify-quota-codeflare-dev-v1alpha1-quotasubtree
    rules:
    - apiGroups:
      - quota.codeflare.dev
      apiVersions:
      - v1alpha1
      resources:
      - quotasubtrees
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-eno-mutating
    labels:
      trimtab/controller: eno
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.compositions.eno.azure.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - eno.azure.io
      apiVersions:
      - v1
      resources:
      - compositions
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
  - name: spelling.compositions.eno.azure.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /eno/mutate-eno-azure-io-v1-composition
    rules:
    - apiGroups:
      - eno.azure.io
      apiVersions:
      - v1
      resources:
      - compositions
      operations:
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
  - name: spelling.synthesizers.eno.azure.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /eno/mutate-eno-azure-io-v1-synthesizer
    rules:
    - apiGroups:
      - eno.azure.io
      apiVersions:
      - v1
      resources:
      - synthesizers
      operations:
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-eno-validating
    labels:
      trimtab/controller: eno
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.compositions.eno.azure.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /eno/verify-eno-azure-io-v1-composition
    rules:
    - apiGroups:
      - eno.azure.io
      apiVersions:
      - v1
      resources:
      - compositions
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
  - name: fields.synthesizers.eno.azure.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /eno/validate-eno-azure-io-v1-synthesizer
    rules:
    - apiGroups:
      - eno.azure.io
      apiVersions:
      - v1
      resources:
      - synthesizers
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-eno-symphonies-mutating
    labels:
      trimtab/controller: eno-symphonies
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.symphonies.eno.azure.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - eno.azure.io
      apiVersions:
      - v1
      resources:
      - symphonies
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-eno-symphonies-validating
    labels:
      trimtab/controller: eno-symphonies
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.symphonies.eno.azure.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /eno-symphonies/verify-eno-azure-io-v1-symphony
    rules:
    - apiGroups:
      - eno.azure.io
      apiVersions:
      - v1
      resources:
      - symphonies
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-flyte-mutating
    labels:
      trimtab/controller: flyte
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.taskactions.flyte.org
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - flyte.org
      apiVersions:
      - v1
      resources:
      - taskactions
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
  - name: flyte-pod-webhook.flyte.org
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /flyte/mutate--v1-pod
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector:
      matchExpressions:
      - key: inject-flyte-secrets
        operator: In
        values:
        - 'true'
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-flyte-validating
    labels:
      trimtab/controller: flyte
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.taskactions.flyte.org
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /flyte/verify-flyte-org-v1-taskaction
    rules:
    - apiGroups:
      - flyte.org
      apiVersions:
      - v1
      resources:
      - taskactions
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-jobset-mutating
    labels:
      trimtab/controller: jobset
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: mpod.kb.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /jobset/mutate--v1-pod
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector:
      matchExpressions:
      - key: jobset.sigs.k8s.io/jobset-name
        operator: Exists
  - name: mjobset.kb.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /jobset/mutate-jobset-x-k8s-io-v1alpha2-jobset
    rules:
    - apiGroups:
      - jobset.x-k8s.io
      apiVersions:
      - v1alpha2
      resources:
      - jobsets
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-jobset-validating
    labels:
      trimtab/controller: jobset
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: vpod.kb.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /jobset/validate--v1-pod
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector:
      matchExpressions:
      - key: jobset.sigs.k8s.io/jobset-name
        operator: Exists
  - name: vjobset.kb.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /jobset/validate-jobset-x-k8s-io-v1alpha2-jobset
    rules:
    - apiGroups:
      - jobset.x-k8s.io
      apiVersions:
      - v1alpha2
      resources:
      - jobsets
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-ray-mutating
    labels:
      trimtab/controller: ray
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.rayclusters.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayclusters
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-ray-validating
    labels:
      trimtab/controller: ray
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.rayclusters.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /ray/verify-ray-io-v1-raycluster
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayclusters
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
  - name: vraycluster.kb.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /ray/validate-ray-io-v1-raycluster
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayclusters
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
  - name: vrayjob.kb.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /ray/validate-ray-io-v1-rayjob
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayjobs
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
  - name: vrayservice.kb.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /ray/validate-ray-io-v1-rayservice
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayservices
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-ray-job-mutating
    labels:
      trimtab/controller: ray-job
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.rayjobs.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayjobs
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-ray-job-validating
    labels:
      trimtab/controller: ray-job
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.rayjobs.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /ray-job/verify-ray-io-v1-rayjob
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayjobs
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-ray-service-mutating
    labels:
      trimtab/controller: ray-service
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.rayservices.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayservices
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-ray-service-validating
    labels:
      trimtab/controller: ray-service
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.rayservices.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /ray-service/verify-ray-io-v1-rayservice
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - rayservices
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: trimtab-ray-cron-mutating
    labels:
      trimtab/controller: ray-cron
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: sign.raycronjobs.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - raycronjobs
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
    reinvocationPolicy: IfNeeded
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: trimtab-ray-cron-validating
    labels:
      trimtab/controller: ray-cron
      app.kubernetes.io/managed-by: trimtab
  webhooks:
  - name: verify.raycronjobs.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /ray-cron/verify-ray-io-v1-raycronjob
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - raycronjobs
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Fail
    timeoutSeconds: 10
    objectSelector: {}
  - name: fields.raycronjobs.ray.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: release-namespace
        name: trimtab-webhook
        path: /ray-cron/validate-ray-io-v1-raycronjob
    rules:
    - apiGroups:
      - ray.io
      apiVersions:
      - v1
      resources:
      - raycronjobs
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    sideEffects: None
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - release-namespace
    failurePolicy: Ignore
    timeoutSeconds: 10
    objectSelector: {}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: eno-executor
    namespace: eno-synthesis
    labels:
      app.kubernetes.io/managed-by: trimtab
    annotations:
      helm.sh/resource-policy: keep
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: trimtab-eno-executor
    labels:
      app.kubernetes.io/managed-by: trimtab
    annotations:
      helm.sh/resource-policy: keep
  rules:
  - apiGroups:
    - eno.azure.io
    resources:
    - compositions
    - synthesizers
    - resourceslices
    verbs:
    - get
  - apiGroups:
    - eno.azure.io
    resources:
    - resourceslices
    verbs:
    - create
  - apiGroups:
    - eno.azure.io
    resources:
    - compositions/status
    - compositions/finalizers
    verbs:
    - update
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: trimtab-eno-executor
    labels:
      app.kubernetes.io/managed-by: trimtab
    annotations:
      helm.sh/resource-policy: keep
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: trimtab-eno-executor
  subjects:
  - kind: ServiceAccount
    name: eno-executor
    namespace: eno-synthesis
