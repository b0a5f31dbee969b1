# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: synthesizers.eno.azure.io
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: eno.azure.io
  names:
    kind: Synthesizer
    listKind: SynthesizerList
    plural: synthesizers
    singular: synthesizer
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: A program that turns inputs into resources.
        type: object
        properties:
          metadata:
            type: object
          spec:
            type: object
            x-kubernetes-validations:
            - message: execTimeout cannot exceed podTimeout
              rule: duration(self.execTimeout) <= duration(self.podTimeout)
            properties:
              image:
                type: string
              command:
                default:
                - synthesize
                type: array
                items:
                  type: string
              refs:
                description: The inputs.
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
                      - kind
                      type: object
                      properties:
                        group:
                          type: string
                        version:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                          description: Binds the input for each Composition that has no binding of its
                            own.
                        namespace:
                          type: string
                    defer:
                      description: Changes are rolled out one Composition at a time, with the cooldown
                        between them.
                      type: boolean
                    optional:
                      default: false
                      type: boolean
              podOverrides:
                type: object
                properties:
                  labels:
                    type: object
                    additionalProperties:
                      type: string
                  annotations:
                    type: object
                    additionalProperties:
                      type: string
                  resources:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          x-kubernetes-preserve-unknown-fields: true
                      limits:
                        type: object
                        additionalProperties:
                          pattern: ^[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-preserve-unknown-fields: true
                      requests:
                        type: object
                        additionalProperties:
                          pattern: ^[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                  affinity:
                    type: object
                    properties:
                      nodeAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                preference:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                    matchFields:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                  x-kubernetes-preserve-unknown-fields: true
                                weight:
                                  format: int32
                                  type: integer
                              x-kubernetes-preserve-unknown-fields: true
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: object
                            properties:
                              nodeSelectorTerms:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                    matchFields:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                  x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-preserve-unknown-fields: true
                      podAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                podAffinityTerm:
                                  type: object
                                  properties:
                                    labelSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            x-kubernetes-preserve-unknown-fields: true
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                    matchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    namespaceSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            x-kubernetes-preserve-unknown-fields: true
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                    namespaces:
                                      type: array
                                      items:
                                        type: string
                                    topologyKey:
                                      type: string
                                  x-kubernetes-preserve-unknown-fields: true
                                weight:
                                  format: int32
                                  type: integer
                              x-kubernetes-preserve-unknown-fields: true
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                  x-kubernetes-preserve-unknown-fields: true
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                  x-kubernetes-preserve-unknown-fields: true
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-preserve-unknown-fields: true
                      podAntiAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                podAffinityTerm:
                                  type: object
                                  properties:
                                    labelSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            x-kubernetes-preserve-unknown-fields: true
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                    matchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    namespaceSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            x-kubernetes-preserve-unknown-fields: true
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                    namespaces:
                                      type: array
                                      items:
                                        type: string
                                    topologyKey:
                                      type: string
                                  x-kubernetes-preserve-unknown-fields: true
                                weight:
                                  format: int32
                                  type: integer
                              x-kubernetes-preserve-unknown-fields: true
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                  x-kubernetes-preserve-unknown-fields: true
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        x-kubernetes-preserve-unknown-fields: true
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                  x-kubernetes-preserve-unknown-fields: true
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
              execTimeout:
                default: '10s'
                description: Unused.
                type: string
              podTimeout:
                default: '2m'
                description: 'Unused: the controller''s pod timeout applies.'
                type: string
          status:
            type: object
            properties: {}
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Image
      type: string
      jsonPath: .spec.image
