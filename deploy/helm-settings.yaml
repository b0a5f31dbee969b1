# The settings that deploy/helm is made with. `make chart` writes it again.
controllers:
  eno:
    executor_image: docker.io/library/trimtab:0.2.0 # The chart's own image, so it follows `image`.
    synthesizer_pod_namespace: eno-synthesis
    synthesizer_pod_service_account: eno-executor
    create_service_account: true
