# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceslices.eno.azure.io
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: eno.azure.io
  names:
    kind: ResourceSlice
    listKind: ResourceSliceList
    plural: resourceslices
    singular: resourceslice
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Part of the output of one synthesis.
        type: object
        properties:
          metadata:
            type: object
          spec:
            type: object
            properties:
              synthesisUUID:
                type: string
              resources:
                type: array
                items:
                  type: object
                  properties:
                    manifest:
                      description: A resource, as JSON text.
                      type: string
                    deleted:
                      type: boolean
                      description: 'A tombstone: the synthesizer has stopped writing this resource.'
          status:
            type: object
            properties:
              resources:
                description: In the order of the spec's.
                type: array
                items:
                  type: object
                  properties:
                    reconciled:
                      type: boolean
                    ready:
                      format: date-time
                      type: string
                    deleted:
                      type: boolean
                    reconciliationError:
                      type: string
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
