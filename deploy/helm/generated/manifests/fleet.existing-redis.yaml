# Written by `trimtab manifests --helm`, which overwrites any edit.
when:
  layout:
  - fleet
  redis:
  - existing-redis
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: trimtab-watch
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: watch
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: watch
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: watch
          trimtab/metrics: 'true'
        annotations:
          trimtab/files: set by the templates
      spec:
        serviceAccountName: trimtab-watch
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
              app.kubernetes.io/component: watch
        automountServiceAccountToken: true
        terminationGracePeriodSeconds: 30
        containers:
        - name: watch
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
          - watch
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/config.yaml
          - name: TRIMTAB_CONTROLLERS
            value: codeflare,eno,flyte,jobset,ray
          - name: TRIMTAB_REDIS_URL
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: url
          - name: TRIMTAB_REDIS_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: password
                optional: true
          - name: TRIMTAB_SENTINEL_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: sentinel-password
                optional: true
          ports:
          - name: health
            containerPort: 8081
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
        volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap:
            name: trimtab-config
        initContainers:
        - name: secrets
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
          - fill-secrets
          - --only=seal
          - --only=approval
          - --only=flower
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/config.yaml
          - name: TRIMTAB_CONTROLLERS
            value: codeflare,eno,flyte,jobset,ray
    replicas: 2
    strategy:
      rollingUpdate:
        maxUnavailable: 0
        maxSurge: '25%'
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: trimtab-worker
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: worker
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: worker
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: worker
        annotations:
          trimtab/files: set by the templates
      spec:
        serviceAccountName: trimtab-worker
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
              app.kubernetes.io/component: worker
        automountServiceAccountToken: true
        terminationGracePeriodSeconds: 150
        containers:
        - name: worker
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
          - worker
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/worker.yaml
          - name: TRIMTAB_CONTROLLERS
            value: flyte,jobset,ray
          - name: TRIMTAB_REDIS_URL
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: url
          - name: TRIMTAB_REDIS_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: password
                optional: true
          - name: TRIMTAB_SENTINEL_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: sentinel-password
                optional: true
          ports:
          - name: health
            containerPort: 8081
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
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: trimtab-worker-codeflare
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: worker-codeflare
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: worker-codeflare
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: worker-codeflare
        annotations:
          trimtab/files: set by the templates
      spec:
        serviceAccountName: trimtab-worker-codeflare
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
              app.kubernetes.io/component: worker-codeflare
        automountServiceAccountToken: true
        terminationGracePeriodSeconds: 90
        containers:
        - name: worker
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
          - worker
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/worker-codeflare.yaml
          - name: TRIMTAB_CONTROLLERS
            value: codeflare
          - name: TRIMTAB_REDIS_URL
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: url
          - name: TRIMTAB_REDIS_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: password
                optional: true
          - name: TRIMTAB_SENTINEL_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: sentinel-password
                optional: true
          ports:
          - name: health
            containerPort: 8081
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
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: trimtab-worker-eno
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: worker-eno
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: worker-eno
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: worker-eno
        annotations:
          trimtab/files: set by the templates
      spec:
        serviceAccountName: trimtab-worker-eno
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
              app.kubernetes.io/component: worker-eno
        automountServiceAccountToken: true
        terminationGracePeriodSeconds: 90
        containers:
        - name: worker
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
          - worker
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/worker-eno.yaml
          - name: TRIMTAB_CONTROLLERS
            value: eno
          - name: TRIMTAB_REDIS_URL
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: url
          - name: TRIMTAB_REDIS_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: password
                optional: true
          - name: TRIMTAB_SENTINEL_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: sentinel-password
                optional: true
          ports:
          - name: health
            containerPort: 8081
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
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: trimtab-beat
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: beat
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: beat
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: beat
        annotations:
          trimtab/files: set by the templates
      spec:
        serviceAccountName: trimtab-beat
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
              app.kubernetes.io/component: beat
        automountServiceAccountToken: false
        terminationGracePeriodSeconds: 30
        containers:
        - name: beat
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
          - beat
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/config.yaml
          - name: TRIMTAB_CONTROLLERS
            value: codeflare,eno,flyte,jobset,ray
          - name: TRIMTAB_REDIS_URL
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: url
          - name: TRIMTAB_REDIS_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: password
                optional: true
          - name: TRIMTAB_SENTINEL_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: sentinel-password
                optional: true
          ports:
          - name: health
            containerPort: 8081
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
        volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap:
            name: trimtab-config
    replicas: 1
    strategy:
      rollingUpdate:
        maxUnavailable: 0
        maxSurge: '25%'
- apiVersion: apps/v1
  kind: Deployment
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
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: flower
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: flower
        annotations:
          trimtab/files: set by the templates
      spec:
        serviceAccountName: trimtab-flower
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
              app.kubernetes.io/component: flower
        automountServiceAccountToken: false
        terminationGracePeriodSeconds: 30
        containers:
        - name: flower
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
          - flower
          env:
          - name: TRIMTAB_CONFIG
            value: /etc/trimtab/config.yaml
          - name: TRIMTAB_CONTROLLERS
            value: codeflare,eno,flyte,jobset,ray
          - name: TRIMTAB_REDIS_URL
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: url
          - name: TRIMTAB_REDIS_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: password
                optional: true
          - name: TRIMTAB_SENTINEL_PASSWORD
            valueFrom:
              secretKeyRef:
                name: existing-redis-secret
                key: sentinel-password
                optional: true
          - name: TRIMTAB_FLOWER__PASSWORD
            valueFrom:
              secretKeyRef:
                name: trimtab-flower
                key: password
          ports:
          - name: health
            containerPort: 8081
          - name: flower
            containerPort: 5555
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
        volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap:
            name: trimtab-config
    replicas: 1
    strategy:
      rollingUpdate:
        maxUnavailable: 0
        maxSurge: '25%'
