# Runs the roles against your own cluster, with no control plane and no demo. See docs/compose.md.
#
#   export CLUSTER_KUBECONFIG="$(kubectl config view --minify --flatten)"
#   docker compose -f compose.yaml -f compose.cluster.yaml up

name: trimtab-cluster # Apart from the sandbox, because a Redis belongs to one cluster.

# Development defaults are for the sandbox. Here they would hide a setting that you must give.
x-real: &real
  environment:
    TRIMTAB_DEV_STAND_INS: ""
    TRIMTAB_DEV_VISITING: "true"

services:
  prepare:
    command:
      - prepare
      - --kubeconfig=/run/secrets/kubeconfig
      - --webhook-url=${WEBHOOK_URL:-}
    secrets: [kubeconfig]
    volumes: ["cluster:/compose/cluster"]
    read_only: false # Compose copies the secret into the container.

  control-plane: !reset null
  stand-ins: !reset null
  demo: !reset null

  watch: *real
  worker: *real
  beat: *real

  # A webhook that the API server cannot reach would block every write that it covers.
  install:
    <<: *real
    command: [install, --crds-only]
    depends_on: !override
      prepare: { condition: service_completed_successfully }

  # So it is off, unless you have a way in for it. It is registered only while it runs.
  webhook:
    <<: *real
    profiles: [webhook]
    command: [visiting-webhook]
    ports: ["127.0.0.1:${WEBHOOK_PORT:-9443}:9443"]
    stop_grace_period: 30s

secrets:
  kubeconfig:
    environment: CLUSTER_KUBECONFIG
