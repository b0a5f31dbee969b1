# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulingspecs.workload.codeflare.dev
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: workload.codeflare.dev
  names:
    kind: SchedulingSpec
    listKind: SchedulingSpecList
    plural: schedulingspecs
    singular: schedulingspec
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Accepted, and never read.
        type: object
        properties:
          metadata:
            type: object
          spec:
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
          apiVersion:
            type: string
          kind:
            type: string
