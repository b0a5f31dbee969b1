# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobsets.jobset.x-k8s.io
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: jobset.x-k8s.io
  names:
    kind: JobSet
    listKind: JobSetList
    plural: jobsets
    singular: jobset
  scope: Namespaced
  versions:
  - name: v1alpha2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: A group of Jobs that start, fail and restart together.
        type: object
        properties:
          metadata:
            type: object
          spec:
            type: object
            x-kubernetes-validations:
            - message: StartupPolicy and DependsOn APIs are mutually exclusive
              rule: '!has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != ''InOrder''
                || !has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn))'
            properties:
              replicatedJobs:
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                items:
                  required:
                  - name
                  - template
                  type: object
                  properties:
                    name:
                      type: string
                    groupName:
                      default: default
                      description: Jobs are also counted and indexed within their group.
                      type: string
                    template:
                      type: object
                      properties:
                        metadata:
                          type: object
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
                            labels:
                              type: object
                              additionalProperties:
                                type: string
                            annotations:
                              type: object
                              additionalProperties:
                                type: string
                            finalizers:
                              type: array
                              items:
                                type: string
                        spec:
                          type: object
                          properties:
                            parallelism:
                              format: int32
                              maximum: 2147483647
                              type: integer
                            completions:
                              format: int32
                              maximum: 2147483647
                              type: integer
                            completionMode:
                              type: string
                            template:
                              type: object
                              properties:
                                metadata:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    labels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                    annotations:
                                      type: object
                                      additionalProperties:
                                        type: string
                                    finalizers:
                                      type: array
                                      items:
                                        type: string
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
                                          volumeMounts:
                                            type: array
                                            items:
                                              required:
                                              - name
                                              type: object
                                              properties:
                                                name:
                                                  type: string
                                              x-kubernetes-preserve-unknown-fields: true
                                          env:
                                            x-kubernetes-preserve-unknown-fields: true
                                            items:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                valueFrom:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  properties:
                                                    fileKeyRef:
                                                      x-kubernetes-preserve-unknown-fields: true
                                                      properties:
                                                        optional:
                                                          x-kubernetes-preserve-unknown-fields: true
                                                          default: false
                                          livenessProbe:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              grpc:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  service:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    default: ''
                                          ports:
                                            x-kubernetes-preserve-unknown-fields: true
                                            items:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                protocol:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: TCP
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
                                          volumeMounts:
                                            type: array
                                            items:
                                              required:
                                              - name
                                              type: object
                                              properties:
                                                name:
                                                  type: string
                                              x-kubernetes-preserve-unknown-fields: true
                                          env:
                                            x-kubernetes-preserve-unknown-fields: true
                                            items:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                valueFrom:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  properties:
                                                    fileKeyRef:
                                                      x-kubernetes-preserve-unknown-fields: true
                                                      properties:
                                                        optional:
                                                          x-kubernetes-preserve-unknown-fields: true
                                                          default: false
                                          livenessProbe:
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              grpc:
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  service:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                    default: ''
                                          ports:
                                            x-kubernetes-preserve-unknown-fields: true
                                            items:
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                protocol:
                                                  x-kubernetes-preserve-unknown-fields: true
                                                  default: TCP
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
                                    subdomain:
                                      type: string
                                    nodeSelector:
                                      type: object
                                      additionalProperties:
                                        type: string
                                    tolerations:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    schedulingGates:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                  x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-preserve-unknown-fields: true
                    replicas:
                      default: 1
                      description: How many Jobs to make from the template.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    dependsOn:
                      description: These Jobs are created or resumed only while every entry holds.
                      maxItems: 5
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                      x-kubernetes-validations:
                      - message: Value is immutable
                        rule: self == oldSelf
                      items:
                        required:
                        - name
                        - status
                        type: object
                        properties:
                          name:
                            description: An earlier replicated job.
                            type: string
                          status:
                            enum:
                            - Ready
                            - Complete
                            type: string
              network:
                type: object
                x-kubernetes-validations:
                - message: Value is immutable
                  rule: self == oldSelf
                properties:
                  enableDNSHostnames:
                    type: boolean
                    description: Give each pod a hostname under a headless Service.
                  subdomain:
                    type: string
                    description: The Service's name; by default the JobSet's.
                  publishNotReadyAddresses:
                    type: boolean
              successPolicy:
                required:
                - operator
                type: object
                x-kubernetes-validations:
                - message: Value is immutable
                  rule: self == oldSelf
                properties:
                  operator:
                    enum:
                    - All
                    - Any
                    type: string
                  targetReplicatedJobs:
                    description: Empty means all of them.
                    type: array
                    items:
                      type: string
              failurePolicy:
                type: object
                description: Without one, the JobSet fails as soon as a Job does.
                x-kubernetes-validations:
                - message: Value is immutable
                  rule: self == oldSelf
                properties:
                  maxRestarts:
                    format: int32
                    maximum: 2147483647
                    type: integer
                  restartStrategy:
                    default: Recreate
                    description: With BlockingRecreate, no new Job is made until every old one has gone.
                    enum:
                    - Recreate
                    - BlockingRecreate
                    - InPlaceRestart
                    type: string
                  rules:
                    description: The first that matches decides. With no match, the JobSet restarts.
                    type: array
                    items:
                      description: Matches a failed Job that meets all three of its lists. An empty list
                        matches anything.
                      required:
                      - action
                      type: object
                      properties:
                        name:
                          type: string
                        action:
                          enum:
                          - FailJobSet
                          - RestartJobSet
                          - RestartJobSetAndIgnoreMaxRestarts
                          - RestartJob
                          - RestartJobAndIgnoreMaxRestarts
                          type: string
                        onJobFailureReasons:
                          type: array
                          items:
                            type: string
                        onJobFailureMessagePatterns:
                          description: RE2 patterns, found anywhere in the message.
                          type: array
                          items:
                            type: string
                        targetReplicatedJobs:
                          type: array
                          items:
                            type: string
              startupPolicy:
                required:
                - startupPolicyOrder
                type: object
                x-kubernetes-validations:
                - message: Value is immutable
                  rule: self == oldSelf
                properties:
                  startupPolicyOrder:
                    enum:
                    - AnyOrder
                    - InOrder
                    type: string
              coordinator:
                description: One pod whose address every Job and pod is labelled with.
                required:
                - replicatedJob
                type: object
                properties:
                  replicatedJob:
                    type: string
                  jobIndex:
                    type: integer
                  podIndex:
                    type: integer
              volumeClaimPolicies:
                maxItems: 50
                type: array
                x-kubernetes-validations:
                - message: Value is immutable
                  rule: self == oldSelf
                items:
                  type: object
                  x-kubernetes-validations:
                  - message: namespace cannot be set for VolumeClaimPolicies templates
                    rule: '!has(self.templates) || !self.templates.exists(claim, has(claim.metadata) &&
                      has(claim.metadata.__namespace__) && claim.metadata.__namespace__ != '''')'
                  properties:
                    templates:
                      maxItems: 50
                      type: array
                      items:
                        type: object
                        properties:
                          metadata:
                            type: object
                            properties:
                              name:
                                type: string
                              namespace:
                                type: string
                              labels:
                                type: object
                                additionalProperties:
                                  type: string
                              annotations:
                                type: object
                                additionalProperties:
                                  type: string
                              finalizers:
                                type: array
                                items:
                                  type: string
                          spec:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-preserve-unknown-fields: true
                    retentionPolicy:
                      type: object
                      properties:
                        whenDeleted:
                          default: Delete
                          enum:
                          - Delete
                          - Retain
                          type: string
              suspend:
                type: boolean
              managedBy:
                type: string
                description: Another controller that is to run this JobSet.
              ttlSecondsAfterFinished:
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
                description: Delete the JobSet this long after it completes or fails.
          status:
            type: object
            properties:
              conditions:
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
                items:
                  description: One aspect of an object's state.
                  required:
                  - type
                  - status
                  - reason
                  - message
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
              restarts:
                format: int32
                maximum: 2147483647
                type: integer
              restartsCountTowardsMax:
                format: int32
                maximum: 2147483647
                type: integer
              terminalState:
                type: string
                description: Completed or Failed, once it is.
              replicatedJobsStatus:
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                items:
                  required:
                  - name
                  - ready
                  - succeeded
                  - failed
                  - active
                  - suspended
                  type: object
                  properties:
                    name:
                      type: string
                    ready:
                      format: int32
                      maximum: 2147483647
                      type: integer
                    succeeded:
                      format: int32
                      maximum: 2147483647
                      type: integer
                    failed:
                      format: int32
                      maximum: 2147483647
                      type: integer
                    active:
                      format: int32
                      maximum: 2147483647
                      type: integer
                    suspended:
                      format: int32
                      maximum: 2147483647
                      type: integer
                    jobRestarts:
                      description: By index, how often each Job was restarted alone.
                      maxItems: 1024
                      type: array
                      items:
                        format: int32
                        maximum: 2147483647
                        type: integer
                    jobRestartsCountTowardsMax:
                      maxItems: 1024
                      type: array
                      items:
                        format: int32
                        maximum: 2147483647
                        type: integer
              previousInPlaceRestartAttempt:
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
                description: A pod at this attempt or an earlier one must restart.
              currentInPlaceRestartAttempt:
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
                description: All pods have reached this attempt, and may run.
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: TerminalState
      type: string
      jsonPath: .status.terminalState
    - name: Restarts
      type: string
      jsonPath: .status.restarts
    - name: Completed
      type: string
      jsonPath: .status.conditions[?(@.type=="Completed")].status
    - name: Suspended
      type: string
      jsonPath: .spec.suspend
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
