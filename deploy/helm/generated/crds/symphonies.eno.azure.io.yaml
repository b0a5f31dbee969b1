# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: symphonies.eno.azure.io
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: eno.azure.io
  names:
    kind: Symphony
    listKind: SymphonyList
    plural: symphonies
    singular: symphony
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Several Compositions that share bindings.
        type: object
        properties:
          metadata:
            type: object
          spec:
            type: object
            properties:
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
                maxItems: 50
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
              variations:
                type: array
                items:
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
                    labels:
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Like labels, these are added to the Composition's. An empty value removes
                        one.
                      type: object
                      additionalProperties:
                        type: string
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
                      maxItems: 25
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
                    optional:
                      description: Leave it out of the Symphony's status.
                      type: boolean
                    dependsOn:
                      maxItems: 50
                      type: array
                      items:
                        type: object
                        properties:
                          synthesizer:
                            type: string
          status:
            type: object
            properties:
              observedGeneration:
                format: int64
                type: integer
              synthesized:
                format: date-time
                type: string
              reconciled:
                format: date-time
                type: string
              ready:
                format: date-time
                type: string
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
