# Two pods that start together, once the cluster has room for both.
apiVersion: workload.codeflare.dev/v1beta1
kind: AppWrapper
metadata:
  name: training
spec:
  priority: 5
  schedulingSpec:
    minAvailable: 2
  resources:
    GenericItems:
      - completionstatus: Complete,Failed
        custompodresources:
          - replicas: 2
            requests: {cpu: 1, memory: 1Gi}
        generictemplate:
          apiVersion: batch/v1
          kind: Job
          metadata:
            name: training
          spec:
            parallelism: 2
            completions: 2
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: main
                    image: busybox
                    command: [sleep, "2"]
                    resources:
                      requests: {cpu: 1, memory: 1Gi}
