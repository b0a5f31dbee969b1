# Written by `trimtab manifests --helm`, which overwrites any edit.
when:
  layout:
  - single-pod
  redis:
  - existing-redis-with-ca
  certificates:
  - cert-manager
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: trimtab-standalone
    namespace: release-namespace
    labels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/component: standalone
      app.kubernetes.io/managed-by: trimtab
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/component: standalone
    template:
      metadata:
        labels:
          app.kubernetes.io/name: trimtab
          app.kubernetes.io/instance: trimtab
          app.kubernetes.io/component: standalone
          trimtab/metrics: 'true'
        annotations:
          trimtab/files: set by the templates
      spec:
        serviceAccountName: trimtab-standalone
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
              app.kubernetes.io/component: standalone
        automountServiceAccountToken: true
        terminationGracePeriodSeconds: 150
        containers:
        - name: standalone
          image: docker.io/library/trimtab:0.2.0
          resources:
            requests:
              cpu: '100m'
              memory: '208Mi'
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
          - name: redis
            mountPath: /etc/trimtab-redis
          - name: webhook
            mountPath: /etc/trimtab-webhook
          args:
          - standalone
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
          - name: TRIMTAB_REDIS_CA_FILE
            value: /etc/trimtab-redis/ca.crt
          - name: TRIMTAB_FLOWER__PASSWORD
            valueFrom:
              secretKeyRef:
                name: trimtab-flower
                key: password
          ports:
          - name: health
            containerPort: 8081
          - name: webhook
            containerPort: 9443
          - name: flower
            containerPort: 5555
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
        - name: redis
          secret:
            secretName: existing-redis-secret
        - name: webhook
          secret:
            secretName: trimtab-webhook-tls
        initContainers:
        - name: secrets
          image: docker.io/library/trimtab:0.2.0
          resources:
            requests:
              cpu: '100m'
              memory: '208Mi'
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
          - name: redis
            mountPath: /etc/trimtab-redis
          - name: webhook
            mountPath: /etc/trimtab-webhook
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
    replicas: 1
    strategy:
      rollingUpdate:
        maxUnavailable: 0
        maxSurge: '25%'
