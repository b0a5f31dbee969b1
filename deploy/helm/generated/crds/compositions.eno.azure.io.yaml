# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: compositions.eno.azure.io
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: eno.azure.io
  names:
    kind: Composition
    listKind: CompositionList
    plural: compositions
    singular: composition
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: 'One use of a Synthesizer: its inputs, and the state of its output.'
        type: object
        properties:
          metadata:
            type: object
          spec:
            type: object
            properties:
              synthesizer:
                type: object
                x-kubernetes-validations:
                - message: name a Synthesizer
                  rule: has(self.name) || has(self.labelSelector)
                properties:
                  name:
                    type: string
                  labelSelector:
                    type: object
                    description: Accepted, and unused.
                    x-kubernetes-preserve-unknown-fields: true
              bindings:
                type: array
                items:
                  required:
                  - key
                  - resource
                  type: object
                  properties:
                    key:
                      type: string
                    resource:
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          type: string
                        namespace:
                          type: string
                          description: Never defaulted.
              synthesisEnv:
                maxItems: 500
                type: array
                items:
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      maxLength: 100
                      type: string
                    value:
                      type: string
              dependsOn:
                description: Compositions that must be ready before this one is synthesized, and that
                  outlive it.
                maxItems: 50
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    namespace:
                      type: string
                      description: Never defaulted.
          status:
            type: object
            properties:
              simplified:
                type: object
                properties:
                  status:
                    type: string
                  error:
                    type: string
              inFlightSynthesis:
                type: object
                properties:
                  uuid:
                    type: string
                  observedCompositionGeneration:
                    format: int64
                    type: integer
                  observedSynthesizerGeneration:
                    format: int64
                    type: integer
                  attempts:
                    type: integer
                  deferred:
                    type: boolean
                  resourceSlices:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                  results:
                    type: array
                    items:
                      type: object
                      properties:
                        message:
                          type: string
                        severity:
                          type: string
                        tags:
                          type: object
                          additionalProperties:
                            type: string
                  inputRevisions:
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                        resourceVersion:
                          type: string
                        revision:
                          type: integer
                        synthesizerGeneration:
                          format: int64
                          type: integer
                        compositionGeneration:
                          format: int64
                          type: integer
                        ignoreSideEffects:
                          type: boolean
                  initialized:
                    format: date-time
                    type: string
                  synthesized:
                    format: date-time
                    type: string
                  reconciled:
                    format: date-time
                    type: string
                  ready:
                    format: date-time
                    type: string
                  canceled:
                    format: date-time
                    type: string
              currentSynthesis:
                type: object
                properties:
                  uuid:
                    type: string
                  observedCompositionGeneration:
                    format: int64
                    type: integer
                  observedSynthesizerGeneration:
                    format: int64
                    type: integer
                  attempts:
                    type: integer
                  deferred:
                    type: boolean
                  resourceSlices:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                  results:
                    type: array
                    items:
                      type: object
                      properties:
                        message:
                          type: string
                        severity:
                          type: string
                        tags:
                          type: object
                          additionalProperties:
                            type: string
                  inputRevisions:
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                        resourceVersion:
                          type: string
                        revision:
                          type: integer
                        synthesizerGeneration:
                          format: int64
                          type: integer
                        compositionGeneration:
                          format: int64
                          type: integer
                        ignoreSideEffects:
                          type: boolean
                  initialized:
                    format: date-time
                    type: string
                  synthesized:
                    format: date-time
                    type: string
                  reconciled:
                    format: date-time
                    type: string
                  ready:
                    format: date-time
                    type: string
                  canceled:
                    format: date-time
                    type: string
              previousSynthesis:
                type: object
                properties:
                  uuid:
                    type: string
                  observedCompositionGeneration:
                    format: int64
                    type: integer
                  observedSynthesizerGeneration:
                    format: int64
                    type: integer
                  attempts:
                    type: integer
                  deferred:
                    type: boolean
                  resourceSlices:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                  results:
                    type: array
                    items:
                      type: object
                      properties:
                        message:
                          type: string
                        severity:
                          type: string
                        tags:
                          type: object
                          additionalProperties:
                            type: string
                  inputRevisions:
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                        resourceVersion:
                          type: string
                        revision:
                          type: integer
                        synthesizerGeneration:
                          format: int64
                          type: integer
                        compositionGeneration:
                          format: int64
                          type: integer
                        ignoreSideEffects:
                          type: boolean
                  initialized:
                    format: date-time
                    type: string
                  synthesized:
                    format: date-time
                    type: string
                  reconciled:
                    format: date-time
                    type: string
                  ready:
                    format: date-time
                    type: string
                  canceled:
                    format: date-time
                    type: string
              inputRevisions:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    resourceVersion:
                      type: string
                    revision:
                      type: integer
                    synthesizerGeneration:
                      format: int64
                      type: integer
                    compositionGeneration:
                      format: int64
                      type: integer
                    ignoreSideEffects:
                      type: boolean
              dependencyStatus:
                type: object
                properties:
                  blocked:
                    type: boolean
                  reason:
                    type: string
                  blockedBy:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        namespace:
                          type: string
                          description: Never defaulted.
                        reason:
                          type: string
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Synthesizer
      type: string
      jsonPath: .spec.synthesizer.name
    - name: Age
      type: date
      jsonPath: .status.currentSynthesis.synthesized
    - name: Status
      type: string
      jsonPath: .status.simplified.status
    - name: Error
      type: string
      jsonPath: .status.simplified.error
