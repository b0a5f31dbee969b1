# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: quotasubtrees.quota.codeflare.dev
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: quota.codeflare.dev
  names:
    kind: QuotaSubtree
    listKind: QuotaSubtreeList
    plural: quotasubtrees
    singular: quotasubtree
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Some nodes of the tree that its label `tree` names.
        required:
        - spec
        type: object
        properties:
          metadata:
            type: object
          spec:
            type: object
            properties:
              parent:
                type: string
                description: A node of the same tree. Without one, the child is the root.
              children:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    quotas:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                        hardLimit:
                          description: Nothing under this node borrows from above it.
                          type: boolean
                        disabled:
                          type: boolean
                    namespace:
                      type: string
                    path:
                      type: string
              parentNamespace:
                type: string
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Tree
      type: string
      jsonPath: .metadata.labels.tree
    - name: Parent
      type: string
      jsonPath: .spec.parent
