# Trimtab and a control plane of its own, for development. See docs/compose.md.

x-confined: &confined
  user: "65532:65532"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: on-failure

x-environment: &environment
  KUBECONFIG: /compose/cluster/kubeconfig
  TRIMTAB_CONFIG: /compose/settings/config.yaml
  TRIMTAB_CONTROLLERS: ${TRIMTAB_CONTROLLERS:-} # Empty means all that are installed.
  TRIMTAB_LOG_LEVEL: ${TRIMTAB_LOG_LEVEL:-info}
  TRIMTAB_HEALTH__ADDRESS: ":8081"
  TRIMTAB_DEV_FILES: /compose/files
  TRIMTAB_DEV_STAND_INS: http://stand-ins:8081

# The image has no curl.
x-probe: &probe |
  import http.client, sys
  server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
  server.request("GET", sys.argv[2])
  sys.exit(server.getresponse().status != 200)

x-healthcheck: &healthcheck
  test: [CMD, python, -Sc, *probe, "8081", /readyz]
  interval: 5s
  # Patient, because a busy or emulated control plane is slow while the roles start.
  timeout: 30s
  retries: 24
  start_period: 5m

x-trimtab: &trimtab
  <<: *confined
  image: ${COMPOSE_PROJECT_NAME}-runtime
  pull_policy: never # `prepare` builds it.
  entrypoint: [python, -m, trimtab.compose]
  environment: *environment
  volumes:
    - settings:/compose/settings:ro
    - cluster:/compose/cluster:ro
    - files:/compose/files

x-role: &role
  <<: *trimtab
  healthcheck: *healthcheck
  depends_on:
    install: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  # Generates the passwords, once.
  prepare:
    <<: *trimtab
    build: { context: ., target: runtime }
    command: [prepare, "--webhook-url=https://webhook:9443"]
    environment: {}
    volumes: ["settings:/compose/settings"]
    network_mode: none
    restart: "no"

  redis:
    <<: *confined
    image: docker.io/library/redis:8
    entrypoint: [redis-server, /compose/settings/redis.conf]
    volumes: ["settings:/compose/settings:ro"]
    tmpfs: [/data]
    healthcheck:
      <<: *healthcheck
      test:
        - CMD-SHELL
        - REDISCLI_AUTH=$$(cat /compose/settings/redis-password) redis-cli ping | grep -q PONG
    depends_on:
      prepare: { condition: service_completed_successfully }

  control-plane:
    <<: *trimtab
    image: ${COMPOSE_PROJECT_NAME}-control-plane
    build: { context: ., target: control-plane }
    platform: linux/amd64 # Its programs exist only for amd64, so Apple silicon emulates them.
    command: [control-plane, "--host-port=${API_PORT:-7443}"]
    environment: {}
    volumes: ["state:/compose/state", "cluster:/compose/cluster"]
    ports: ["127.0.0.1:${API_PORT:-7443}:6443"]
    healthcheck: *healthcheck

  # Applies CRDs and webhook configurations.
  install:
    <<: *trimtab
    command: [install]
    restart: "no"
    depends_on:
      prepare: { condition: service_completed_successfully }
      control-plane: { condition: service_healthy }

  # For development only: plays the services that controllers would call, such as Flyte's cache.
  stand-ins:
    <<: *trimtab
    command: [stand-ins]
    healthcheck: *healthcheck
    depends_on:
      prepare: { condition: service_completed_successfully }

  watch:
    <<: *role
    command: [role, watch]
    environment:
      <<: *environment
      TRIMTAB_METRICS__ADDRESS: ":8080"
      TRIMTAB_METRICS__SECURE: "false"
    ports: ["127.0.0.1::8080"] # Docker picks the port, so that watchers can be scaled too.

  worker:
    <<: *role
    command: [role, worker]
    scale: 2
    stop_grace_period: 70s # A reconcile may take a minute.

  beat:
    <<: *role
    command: [role, beat]

  webhook:
    <<: *role
    command: [role, webhook]

  flower:
    <<: *role
    command: [role, flower]
    environment:
      <<: *environment
      TRIMTAB_FLOWER__ADDRESS: 0.0.0.0:5555
    volumes: ["settings:/compose/settings:ro"]
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -Sc, *probe, "5555", /healthcheck]

  # Says how to reach the stack, and runs each controller's demo.
  demo:
    <<: *trimtab
    command: [demo, "--flower-port=${FLOWER_PORT:-5555}"]
    healthcheck: *healthcheck
    depends_on:
      watch: { condition: service_healthy }
      worker: { condition: service_healthy }
      webhook: { condition: service_healthy }
      stand-ins: { condition: service_healthy }

volumes:
  settings:
  cluster:
  state:
  files:
