# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: taskactions.flyte.org
  labels:
    app.kubernetes.io/managed-by: trimtab
  annotations:
    helm.sh/resource-policy: keep
    trimtab/chart: trimtab
spec:
  group: flyte.org
  names:
    kind: TaskAction
    listKind: TaskActionList
    plural: taskactions
    singular: taskaction
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: One task of a Flyte run, or a condition that the run waits for.
        required:
        - spec
        type: object
        properties:
          metadata:
            type: object
          spec:
            required:
            - runName
            - actionName
            - project
            - domain
            type: object
            properties:
              runName:
                maxLength: 30
                minLength: 1
                type: string
              actionName:
                maxLength: 30
                minLength: 1
                type: string
              project:
                maxLength: 63
                minLength: 1
                type: string
              domain:
                maxLength: 63
                minLength: 1
                type: string
              actionType:
                enum:
                - task
                - condition
                type: string
                description: A task, unless it says otherwise.
              taskType:
                description: Chooses the plugin.
                maxLength: 63
                type: string
              taskTemplate:
                description: A flyteidl2.core.TaskTemplate, in protobuf's binary form.
                format: byte
                type: string
              inputUri:
                description: inputs.pb, or the folder that holds it.
                type: string
              runOutputBase:
                description: Each attempt's output folder is derived from this.
                type: string
              envVars:
                type: object
                additionalProperties:
                  type: string
              interruptible:
                type: boolean
              cacheKey:
                description: The version of the task's entries in the cache.
                maxLength: 256
                type: string
              conditionSpec:
                description: A flyteidl2.workflow.ConditionAction, in protobuf's binary form.
                format: byte
                type: string
              parentActionName:
                maxLength: 30
                minLength: 1
                type: string
              shortName:
                maxLength: 63
                type: string
              group:
                maxLength: 256
                type: string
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
              phaseHistory:
                type: array
                items:
                  required:
                  - phase
                  - occurredAt
                  type: object
                  properties:
                    phase:
                      type: string
                    occurredAt:
                      format: date-time
                      type: string
                    message:
                      type: string
              pluginPhase:
                type: string
              pluginPhaseVersion:
                type: integer
              pluginState:
                description: Private to the controller.
                format: byte
                type: string
              pluginStateVersion:
                type: integer
              attempts:
                description: The present attempt, from 1.
                type: integer
              systemFailures:
                type: integer
              cacheStatus:
                description: A flyteidl2.core.CatalogCacheStatus.
                type: integer
              errorState:
                type: object
                properties:
                  code:
                    type: string
                  kind:
                    description: USER, SYSTEM, or empty if the task did not say.
                    type: string
                  message:
                    type: string
              stateJson:
                type: string
              signalValue:
                format: byte
                type: string
                description: Set by whoever answers a condition.
              signalledBy:
                type: string
              signalledAt:
                type: string
                format: date-time
          apiVersion:
            type: string
          kind:
            type: string
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Run
      type: string
      jsonPath: .spec.runName
    - name: Action
      type: string
      jsonPath: .spec.actionName
    - name: TaskType
      type: string
      jsonPath: .spec.taskType
    - name: Status
      type: string
      jsonPath: .status.conditions[?(@.type=='Progressing')].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
