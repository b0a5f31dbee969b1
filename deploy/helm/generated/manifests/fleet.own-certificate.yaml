# Written by `trimtab manifests --helm`, which overwrites any edit.
when:
  layout:
  - fleet
  certificates:
  - own-certificate
objects:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: trimtab-webhook
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/managed-by: trimtab
  rules:
  - apiGroups:
    - ''
    resources:
    - secrets
    resourceNames:
    - trimtab-approval
    verbs:
    - get
  - apiGroups:
    - ''
    resources:
    - secrets
    resourceNames:
    - trimtab-webhook-certificate
    verbs:
    - get
    - patch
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
        host: ''
    worker.yaml: |
      controllers:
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
        host: ''
    worker-codeflare.yaml: |
      controllers:
        codeflare: {}
      flower:
        address: :5555
      health:
        address: :8081
      metrics:
        address: :8080
        secure: true
      namespace: release-namespace
      webhook:
        host: ''
    worker-eno.yaml: |
      controllers:
        eno:
          create_service_account: true
          executor_image: docker.io/library/trimtab:0.2.0
          synthesizer_pod_namespace: eno-synthesis
          synthesizer_pod_service_account: eno-executor
      flower:
        address: :5555
      health:
        address: :8081
      metrics:
        address: :8080
        secure: true
      namespace: release-namespace
      webhook:
        host: ''
- apiVersion: apps/v1
  kind: Deployment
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
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: webhook
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: webhook
          trimtab/metrics: 'true'
        annotations:
          trimtab/files: set by the templates
      spec:
        serviceAccountName: trimtab-webhook
        enableServiceLinks: false
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          seccompProfile:
            type: RuntimeDefault
        topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: trimtab
              app.kubernetes.io/instance: trimtab
              app.kubernetes.io/component: webhook
        automountServiceAccountToken: true
        terminationGracePeriodSeconds: 30
        containers:
        - name: webhook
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
          args:
          - webhook
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/config.yaml
          - name: TRIMTAB_CONTROLLERS
            value: codeflare,eno,flyte,jobset,ray
          ports:
          - name: health
            containerPort: 8081
          - name: webhook
            containerPort: 9443
          - name: metrics
            containerPort: 8080
          startupProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
            periodSeconds: 20
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 5
            periodSeconds: 5
          lifecycle:
            preStop:
              exec:
                command:
                - sleep
                - '5'
        volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap:
            name: trimtab-config
    replicas: 2
    strategy:
      rollingUpdate:
        maxUnavailable: 0
        maxSurge: '25%'
