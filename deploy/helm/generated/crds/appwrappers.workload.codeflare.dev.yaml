# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: appwrappers.workload.codeflare.dev
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: workload.codeflare.dev
  names:
    kind: AppWrapper
    listKind: AppWrapperList
    plural: appwrappers
    singular: appwrapper
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Objects that wait in a queue, and are created together once there is room for them.
        required:
        - spec
        type: object
        properties:
          metadata:
            type: object
          spec:
            required:
            - resources
            type: object
            properties:
              resources:
                type: object
                properties:
                  GenericItems:
                    type: array
                    items:
                      type: object
                      properties:
                        generictemplate:
                          description: A whole namespaced object.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        custompodresources:
                          description: What the item's pods need. Without it, that is read from the template.
                          type: array
                          items:
                            required:
                            - replicas
                            - requests
                            type: object
                            properties:
                              replicas:
                                type: integer
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                        completionstatus:
                          type: string
                          description: Condition types, separated by commas, of which any marks the item
                            as done.
                        replicas:
                          format: int32
                          type: integer
                        minavailable:
                          format: int32
                          type: integer
                        allocated:
                          format: int32
                          type: integer
                        priority:
                          format: int32
                          type: integer
                        priorityslope:
                          type: number
              priority:
                format: int32
                type: integer
                description: Higher goes first.
              priorityslope:
                type: number
                description: Priority gained per second of waiting, under `dynamicPriority`.
              schedulingSpec:
                type: object
                properties:
                  minAvailable:
                    type: integer
                    description: The wrapper is requeued unless this many pods are Running or Succeeded.
                  requeuing:
                    type: object
                    properties:
                      timeInSeconds:
                        default: 300
                        type: integer
                      initialTimeInSeconds:
                        type: integer
                      growthType:
                        default: exponential
                        description: '`exponential`, `linear` or `none`.'
                        type: string
                      maxTimeInSeconds:
                        default: 0
                        type: integer
                      maxNumRequeuings:
                        default: 0
                        type: integer
                      numRequeuings:
                        default: 0
                        type: integer
                  dispatchDuration:
                    type: object
                    properties:
                      limit:
                        type: integer
                        description: Seconds from the first dispatch until the wrapper fails.
                      expected:
                        type: integer
                      overrun:
                        type: boolean
                  nodeSelector:
                    type: object
                    additionalProperties:
                      type: string
              selector:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              service:
                type: object
                x-kubernetes-preserve-unknown-fields: true
          status:
            description: Zero, false and empty values are left out.
            type: object
            properties:
              state:
                type: string
              queuejobstate:
                type: string
              canrun:
                type: boolean
              systempriority:
                type: number
              controllerfirsttimestamp:
                format: date-time
                type: string
              controllerfirstdispatchtimestamp:
                format: date-time
                type: string
              conditions:
                type: array
                items:
                  description: One entry of the history in `status.conditions`.
                  required:
                  - type
                  - status
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    lastUpdateMicroTime:
                      format: date-time
                      type: string
                    lastTransitionMicroTime:
                      format: date-time
                      type: string
              pending:
                format: int32
                type: integer
              running:
                format: int32
                type: integer
              Succeeded:
                format: int32
                type: integer
              failed:
                format: int32
                type: integer
              totalcpu:
                format: int32
                type: integer
              totalmemory:
                format: int32
                type: integer
              totalgpu:
                format: int32
                type: integer
              pendingpodconditions:
                type: array
                items:
                  type: object
                  properties:
                    podname:
                      type: string
                    conditions:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
              numberOfRequeueings:
                type: integer
              requeueingTimeInSeconds:
                type: integer
            x-kubernetes-preserve-unknown-fields: true
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: State
      type: string
      jsonPath: .status.state
    - name: Step
      type: string
      jsonPath: .status.queuejobstate
    - name: Priority
      type: integer
      jsonPath: .spec.priority
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
