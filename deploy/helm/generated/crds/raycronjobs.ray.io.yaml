# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: raycronjobs.ray.io
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: ray.io
  names:
    kind: RayCronJob
    listKind: RayCronJobList
    plural: raycronjobs
    singular: raycronjob
    categories:
    - all
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Launches a RayJob on a schedule.
        required:
        - spec
        type: object
        properties:
          metadata:
            type: object
          spec:
            required:
            - jobTemplate
            - schedule
            type: object
            properties:
              jobTemplate:
                type: object
                properties:
                  entrypoint:
                    type: string
                  runtimeEnvYAML:
                    type: string
                  metadata:
                    type: object
                    additionalProperties:
                      type: string
                  jobId:
                    type: string
                  entrypointNumCpus:
                    type: number
                  entrypointNumGpus:
                    type: number
                  entrypointResources:
                    type: string
                  rayClusterSpec:
                    required:
                    - headGroupSpec
                    type: object
                    properties:
                      rayVersion:
                        type: string
                      headGroupSpec:
                        required:
                        - template
                        type: object
                        properties:
                          template:
                            type: object
                            properties:
                              metadata:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  labels:
                                    type: object
                                    additionalProperties:
                                      type: string
                                  annotations:
                                    type: object
                                    additionalProperties:
                                      type: string
                                x-kubernetes-preserve-unknown-fields: true
                              spec:
                                type: object
                                properties:
                                  containers:
                                    type: array
                                    items:
                                      required:
                                      - name
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        image:
                                          type: string
                                        imagePullPolicy:
                                          type: string
                                        command:
                                          type: array
                                          items:
                                            type: string
                                        args:
                                          type: array
                                          items:
                                            type: string
                                        env:
                                          type: array
                                          items:
                                            required:
                                            - name
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                              valueFrom:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  fileKeyRef:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    properties:
                                                      optional:
                                                        x-kubernetes-preserve-unknown-fields: true
                                                        default: false
                                            x-kubernetes-preserve-unknown-fields: true
                                        ports:
                                          type: array
                                          items:
                                            required:
                                            - containerPort
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                              containerPort:
                                                type: integer
                                              protocol:
                                                x-kubernetes-preserve-unknown-fields: true
                                                default: TCP
                                            x-kubernetes-preserve-unknown-fields: true
                                        resources:
                                          type: object
                                          properties:
                                            requests:
                                              type: object
                                              additionalProperties:
                                                x-kubernetes-int-or-string: true
                                            limits:
                                              type: object
                                              additionalProperties:
                                                x-kubernetes-int-or-string: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        volumeMounts:
                                          type: array
                                          items:
                                            required:
                                            - name
                                            - mountPath
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                              mountPath:
                                                type: string
                                            x-kubernetes-preserve-unknown-fields: true
                                        securityContext:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        livenessProbe:
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            grpc:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                service:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: ''
                                        readinessProbe:
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            grpc:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                service:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: ''
                                        startupProbe:
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            grpc:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                service:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: ''
                                      x-kubernetes-preserve-unknown-fields: true
                                  initContainers:
                                    type: array
                                    items:
                                      required:
                                      - name
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        image:
                                          type: string
                                        imagePullPolicy:
                                          type: string
                                        command:
                                          type: array
                                          items:
                                            type: string
                                        args:
                                          type: array
                                          items:
                                            type: string
                                        env:
                                          type: array
                                          items:
                                            required:
                                            - name
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                              valueFrom:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  fileKeyRef:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    properties:
                                                      optional:
                                                        x-kubernetes-preserve-unknown-fields: true
                                                        default: false
                                            x-kubernetes-preserve-unknown-fields: true
                                        ports:
                                          type: array
                                          items:
                                            required:
                                            - containerPort
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                              containerPort:
                                                type: integer
                                              protocol:
                                                x-kubernetes-preserve-unknown-fields: true
                                                default: TCP
                                            x-kubernetes-preserve-unknown-fields: true
                                        resources:
                                          type: object
                                          properties:
                                            requests:
                                              type: object
                                              additionalProperties:
                                                x-kubernetes-int-or-string: true
                                            limits:
                                              type: object
                                              additionalProperties:
                                                x-kubernetes-int-or-string: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        volumeMounts:
                                          type: array
                                          items:
                                            required:
                                            - name
                                            - mountPath
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                              mountPath:
                                                type: string
                                            x-kubernetes-preserve-unknown-fields: true
                                        securityContext:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        livenessProbe:
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            grpc:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                service:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: ''
                                        readinessProbe:
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            grpc:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                service:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: ''
                                        startupProbe:
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            grpc:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                service:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: ''
                                      x-kubernetes-preserve-unknown-fields: true
                                  volumes:
                                    type: array
                                    items:
                                      required:
                                      - name
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                  restartPolicy:
                                    type: string
                                  serviceAccountName:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                          rayStartParams:
                            type: object
                            additionalProperties:
                              type: string
                          resources:
                            description: What each node offers to Ray, in place of what its container's
                              limits imply.
                            type: object
                            additionalProperties:
                              type: string
                          labels:
                            description: For both the pod and the Ray node.
                            type: object
                            additionalProperties:
                              type: string
                          serviceType:
                            type: string
                          headService:
                            type: object
                            properties:
                              metadata:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  labels:
                                    type: object
                                    additionalProperties:
                                      type: string
                                  annotations:
                                    type: object
                                    additionalProperties:
                                      type: string
                                x-kubernetes-preserve-unknown-fields: true
                              spec:
                                type: object
                                properties:
                                  type:
                                    type: string
                                  ports:
                                    type: array
                                    items:
                                      required:
                                      - port
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        port:
                                          type: integer
                                      x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          enableIngress:
                            type: boolean
                          ingressOptions:
                            type: object
                            properties:
                              host:
                                type: string
                              path:
                                type: string
                              pathType:
                                enum:
                                - Exact
                                - Prefix
                                - ImplementationSpecific
                                type: string
                              tls:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    hosts:
                                      type: array
                                      items:
                                        type: string
                                    secretName:
                                      type: string
                                  x-kubernetes-preserve-unknown-fields: true
                      workerGroupSpecs:
                        type: array
                        items:
                          required:
                          - template
                          - groupName
                          type: object
                          properties:
                            template:
                              type: object
                              properties:
                                metadata:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    labels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                    annotations:
                                      type: object
                                      additionalProperties:
                                        type: string
                                  x-kubernetes-preserve-unknown-fields: true
                                spec:
                                  type: object
                                  properties:
                                    containers:
                                      type: array
                                      items:
                                        required:
                                        - name
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                          image:
                                            type: string
                                          imagePullPolicy:
                                            type: string
                                          command:
                                            type: array
                                            items:
                                              type: string
                                          args:
                                            type: array
                                            items:
                                              type: string
                                          env:
                                            type: array
                                            items:
                                              required:
                                              - name
                                              type: object
                                              properties:
                                                name:
                                                  type: string
                                                value:
                                                  type: string
                                                valueFrom:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  properties:
                                                    fileKeyRef:
                                                      x-kubernetes-preserve-unknown-fields: true
                                                      properties:
                                                        optional:
                                                          x-kubernetes-preserve-unknown-fields: true
                                                          default: false
                                              x-kubernetes-preserve-unknown-fields: true
                                          ports:
                                            type: array
                                            items:
                                              required:
                                              - containerPort
                                              type: object
                                              properties:
                                                name:
                                                  type: string
                                                containerPort:
                                                  type: integer
                                                protocol:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: TCP
                                              x-kubernetes-preserve-unknown-fields: true
                                          resources:
                                            type: object
                                            properties:
                                              requests:
                                                type: object
                                                additionalProperties:
                                                  x-kubernetes-int-or-string: true
                                              limits:
                                                type: object
                                                additionalProperties:
                                                  x-kubernetes-int-or-string: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          volumeMounts:
                                            type: array
                                            items:
                                              required:
                                              - name
                                              - mountPath
                                              type: object
                                              properties:
                                                name:
                                                  type: string
                                                mountPath:
                                                  type: string
                                              x-kubernetes-preserve-unknown-fields: true
                                          securityContext:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          livenessProbe:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              grpc:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  service:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    default: ''
                                          readinessProbe:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              grpc:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  service:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    default: ''
                                          startupProbe:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              grpc:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  service:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    default: ''
                                        x-kubernetes-preserve-unknown-fields: true
                                    initContainers:
                                      type: array
                                      items:
                                        required:
                                        - name
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                          image:
                                            type: string
                                          imagePullPolicy:
                                            type: string
                                          command:
                                            type: array
                                            items:
                                              type: string
                                          args:
                                            type: array
                                            items:
                                              type: string
                                          env:
                                            type: array
                                            items:
                                              required:
                                              - name
                                              type: object
                                              properties:
                                                name:
                                                  type: string
                                                value:
                                                  type: string
                                                valueFrom:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  properties:
                                                    fileKeyRef:
                                                      x-kubernetes-preserve-unknown-fields: true
                                                      properties:
                                                        optional:
                                                          x-kubernetes-preserve-unknown-fields: true
                                                          default: false
                                              x-kubernetes-preserve-unknown-fields: true
                                          ports:
                                            type: array
                                            items:
                                              required:
                                              - containerPort
                                              type: object
                                              properties:
                                                name:
                                                  type: string
                                                containerPort:
                                                  type: integer
                                                protocol:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: TCP
                                              x-kubernetes-preserve-unknown-fields: true
                                          resources:
                                            type: object
                                            properties:
                                              requests:
                                                type: object
                                                additionalProperties:
                                                  x-kubernetes-int-or-string: true
                                              limits:
                                                type: object
                                                additionalProperties:
                                                  x-kubernetes-int-or-string: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          volumeMounts:
                                            type: array
                                            items:
                                              required:
                                              - name
                                              - mountPath
                                              type: object
                                              properties:
                                                name:
                                                  type: string
                                                mountPath:
                                                  type: string
                                              x-kubernetes-preserve-unknown-fields: true
                                          securityContext:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          livenessProbe:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              grpc:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  service:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    default: ''
                                          readinessProbe:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              grpc:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  service:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    default: ''
                                          startupProbe:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              grpc:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  service:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    default: ''
                                        x-kubernetes-preserve-unknown-fields: true
                                    volumes:
                                      type: array
                                      items:
                                        required:
                                        - name
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                    restartPolicy:
                                      type: string
                                    serviceAccountName:
                                      type: string
                                  x-kubernetes-preserve-unknown-fields: true
                            rayStartParams:
                              type: object
                              additionalProperties:
                                type: string
                            resources:
                              description: What each node offers to Ray, in place of what its container's
                                limits imply.
                              type: object
                              additionalProperties:
                                type: string
                            labels:
                              description: For both the pod and the Ray node.
                              type: object
                              additionalProperties:
                                type: string
                            groupName:
                              type: string
                            replicas:
                              default: 0
                              format: int32
                              type: integer
                            minReplicas:
                              default: 0
                              format: int32
                              type: integer
                            maxReplicas:
                              default: 2147483647
                              format: int32
                              type: integer
                            numOfHosts:
                              default: 1
                              description: Pods in each replica, which come and go together.
                              format: int32
                              type: integer
                            suspend:
                              type: boolean
                            scaleStrategy:
                              type: object
                              properties:
                                workersToDelete:
                                  type: array
                                  items:
                                    type: string
                            idleTimeoutSeconds:
                              format: int32
                              type: integer
                            priority:
                              default: 0
                              format: int32
                              type: integer
                      headServiceAnnotations:
                        type: object
                        additionalProperties:
                          type: string
                      suspend:
                        type: boolean
                      managedBy:
                        type: string
                        x-kubernetes-validations:
                        - message: cannot be changed
                          rule: self == oldSelf
                        - message: must be ray.io/kuberay-operator or kueue.x-k8s.io/multikueue
                          rule: self in ['ray.io/kuberay-operator', 'kueue.x-k8s.io/multikueue']
                      upgradeStrategy:
                        type: object
                        properties:
                          type:
                            enum:
                            - Recreate
                            - None
                            type: string
                      enableInTreeAutoscaling:
                        type: boolean
                      autoscalerOptions:
                        type: object
                        properties:
                          version:
                            enum:
                            - v1
                            - v2
                            type: string
                          upscalingMode:
                            enum:
                            - Default
                            - Aggressive
                            - Conservative
                            type: string
                          idleTimeoutSeconds:
                            format: int32
                            type: integer
                          image:
                            type: string
                          imagePullPolicy:
                            type: string
                          command:
                            type: array
                            items:
                              type: string
                          args:
                            type: array
                            items:
                              type: string
                          resources:
                            type: object
                            properties:
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                            x-kubernetes-preserve-unknown-fields: true
                          securityContext:
                            type: object
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                type: object
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                              capabilities:
                                type: object
                                properties:
                                  add:
                                    type: array
                                    items:
                                      type: string
                                  drop:
                                    type: array
                                    items:
                                      type: string
                                x-kubernetes-preserve-unknown-fields: true
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                format: int64
                                type: integer
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                format: int64
                                type: integer
                              seLinuxOptions:
                                type: object
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                              seccompProfile:
                                type: object
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                              windowsOptions:
                                type: object
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          env:
                            type: array
                            items:
                              required:
                              - name
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              x-kubernetes-preserve-unknown-fields: true
                          envFrom:
                            type: array
                            items:
                              type: object
                              properties:
                                configMapRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  x-kubernetes-preserve-unknown-fields: true
                                prefix:
                                  type: string
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  x-kubernetes-preserve-unknown-fields: true
                              x-kubernetes-preserve-unknown-fields: true
                          volumeMounts:
                            type: array
                            items:
                              required:
                              - name
                              - mountPath
                              type: object
                              properties:
                                name:
                                  type: string
                                mountPath:
                                  type: string
                              x-kubernetes-preserve-unknown-fields: true
                      gcsFaultToleranceOptions:
                        type: object
                        properties:
                          backend:
                            enum:
                            - redis
                            - rocksdb
                            type: string
                            x-kubernetes-validations:
                            - message: cannot be changed
                              rule: self == oldSelf
                          redisAddress:
                            type: string
                          redisUsername:
                            type: object
                            properties:
                              value:
                                type: string
                              valueFrom:
                                type: object
                                properties:
                                  configMapKeyRef:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    x-kubernetes-preserve-unknown-fields: true
                                  fieldRef:
                                    type: object
                                    properties:
                                      apiVersion:
                                        type: string
                                      fieldPath:
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                  fileKeyRef:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      optional:
                                        type: boolean
                                      path:
                                        type: string
                                      volumeName:
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                  resourceFieldRef:
                                    type: object
                                    properties:
                                      containerName:
                                        type: string
                                      divisor:
                                        pattern: ^[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                        x-kubernetes-preserve-unknown-fields: true
                                      resource:
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                  secretKeyRef:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-preserve-unknown-fields: true
                          redisPassword:
                            type: object
                            properties:
                              value:
                                type: string
                              valueFrom:
                                type: object
                                properties:
                                  configMapKeyRef:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    x-kubernetes-preserve-unknown-fields: true
                                  fieldRef:
                                    type: object
                                    properties:
                                      apiVersion:
                                        type: string
                                      fieldPath:
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                  fileKeyRef:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      optional:
                                        type: boolean
                                      path:
                                        type: string
                                      volumeName:
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                  resourceFieldRef:
                                    type: object
                                    properties:
                                      containerName:
                                        type: string
                                      divisor:
                                        pattern: ^[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                        x-kubernetes-preserve-unknown-fields: true
                                      resource:
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                  secretKeyRef:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-preserve-unknown-fields: true
                          externalStorageNamespace:
                            type: string
                          storage:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                      authOptions:
                        type: object
                        properties:
                          mode:
                            enum:
                            - disabled
                            - token
                            type: string
                          secretName:
                            type: string
                          enableK8sTokenAuth:
                            type: boolean
                      networkPolicy:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      tlsOptions:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      historyServerOptions:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                  clusterSelector:
                    description: Names an existing cluster, under `ray.io/cluster`.
                    type: object
                    additionalProperties:
                      type: string
                  submissionMode:
                    default: K8sJobMode
                    type: string
                  submitterPodTemplate:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          name:
                            type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                        x-kubernetes-preserve-unknown-fields: true
                      spec:
                        type: object
                        properties:
                          containers:
                            type: array
                            items:
                              required:
                              - name
                              type: object
                              properties:
                                name:
                                  type: string
                                image:
                                  type: string
                                imagePullPolicy:
                                  type: string
                                command:
                                  type: array
                                  items:
                                    type: string
                                args:
                                  type: array
                                  items:
                                    type: string
                                env:
                                  type: array
                                  items:
                                    required:
                                    - name
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                      valueFrom:
                                        x-kubernetes-preserve-unknown-fields: true
                                        properties:
                                          fileKeyRef:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              optional:
                                                x-kubernetes-preserve-unknown-fields: true
                                                default: false
                                    x-kubernetes-preserve-unknown-fields: true
                                ports:
                                  type: array
                                  items:
                                    required:
                                    - containerPort
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      containerPort:
                                        type: integer
                                      protocol:
                                        x-kubernetes-preserve-unknown-fields: true
                                        default: TCP
                                    x-kubernetes-preserve-unknown-fields: true
                                resources:
                                  type: object
                                  properties:
                                    requests:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                    limits:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                  x-kubernetes-preserve-unknown-fields: true
                                volumeMounts:
                                  type: array
                                  items:
                                    required:
                                    - name
                                    - mountPath
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      mountPath:
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                securityContext:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                livenessProbe:
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    grpc:
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        service:
                                          x-kubernetes-preserve-unknown-fields: true
                                          default: ''
                                readinessProbe:
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    grpc:
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        service:
                                          x-kubernetes-preserve-unknown-fields: true
                                          default: ''
                                startupProbe:
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    grpc:
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        service:
                                          x-kubernetes-preserve-unknown-fields: true
                                          default: ''
                              x-kubernetes-preserve-unknown-fields: true
                          initContainers:
                            type: array
                            items:
                              required:
                              - name
                              type: object
                              properties:
                                name:
                                  type: string
                                image:
                                  type: string
                                imagePullPolicy:
                                  type: string
                                command:
                                  type: array
                                  items:
                                    type: string
                                args:
                                  type: array
                                  items:
                                    type: string
                                env:
                                  type: array
                                  items:
                                    required:
                                    - name
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                      valueFrom:
                                        x-kubernetes-preserve-unknown-fields: true
                                        properties:
                                          fileKeyRef:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              optional:
                                                x-kubernetes-preserve-unknown-fields: true
                                                default: false
                                    x-kubernetes-preserve-unknown-fields: true
                                ports:
                                  type: array
                                  items:
                                    required:
                                    - containerPort
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      containerPort:
                                        type: integer
                                      protocol:
                                        x-kubernetes-preserve-unknown-fields: true
                                        default: TCP
                                    x-kubernetes-preserve-unknown-fields: true
                                resources:
                                  type: object
                                  properties:
                                    requests:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                    limits:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                  x-kubernetes-preserve-unknown-fields: true
                                volumeMounts:
                                  type: array
                                  items:
                                    required:
                                    - name
                                    - mountPath
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      mountPath:
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                securityContext:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                livenessProbe:
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    grpc:
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        service:
                                          x-kubernetes-preserve-unknown-fields: true
                                          default: ''
                                readinessProbe:
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    grpc:
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        service:
                                          x-kubernetes-preserve-unknown-fields: true
                                          default: ''
                                startupProbe:
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    grpc:
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        service:
                                          x-kubernetes-preserve-unknown-fields: true
                                          default: ''
                              x-kubernetes-preserve-unknown-fields: true
                          volumes:
                            type: array
                            items:
                              required:
                              - name
                              type: object
                              properties:
                                name:
                                  type: string
                              x-kubernetes-preserve-unknown-fields: true
                          restartPolicy:
                            type: string
                          serviceAccountName:
                            type: string
                        x-kubernetes-preserve-unknown-fields: true
                  submitterConfig:
                    type: object
                    properties:
                      backoffLimit:
                        format: int32
                        type: integer
                  backoffLimit:
                    default: 0
                    description: Retries, each on a new cluster.
                    format: int32
                    type: integer
                  activeDeadlineSeconds:
                    format: int32
                    type: integer
                  preRunningDeadlineSeconds:
                    format: int32
                    minimum: 1
                    type: integer
                  shutdownAfterJobFinishes:
                    type: boolean
                  ttlSecondsAfterFinished:
                    default: 0
                    format: int32
                    type: integer
                  suspend:
                    type: boolean
                  managedBy:
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed
                      rule: self == oldSelf
                    - message: must be ray.io/kuberay-operator or kueue.x-k8s.io/multikueue
                      rule: self in ['ray.io/kuberay-operator', 'kueue.x-k8s.io/multikueue']
                  deletionStrategy:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: Five cron fields, or a descriptor such as `@daily` or `@every 90m`.
                type: string
              timeZone:
                minLength: 1
                type: string
                description: Such as `Asia/Taipei`. By default, the controller's own.
              suspend:
                type: boolean
                description: Launch no more RayJobs. Those that exist go on.
          status:
            type: object
            properties:
              lastScheduleTime:
                format: date-time
                type: string
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: schedule
      type: string
      jsonPath: .spec.schedule
    - name: timezone
      type: string
      jsonPath: .spec.timeZone
    - name: last schedule
      type: date
      jsonPath: .status.lastScheduleTime
    - name: age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: suspend
      type: boolean
      jsonPath: .spec.suspend
