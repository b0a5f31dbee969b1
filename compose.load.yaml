# Runs your own controller, and reloads it when you save. See docs/compose.md.
#
#   export LOAD_FOLDER=../website LOAD_FILE=website_controller.py
#   docker compose -f compose.yaml -f compose.load.yaml up

x-loading: &loading
  environment:
    TRIMTAB_LOAD: /project/${LOAD_FILE:?name your controller's file within LOAD_FOLDER}
  # The folder and not the file, because editors save by replacing a file.
  volumes:
    - type: bind
      source: ${LOAD_FOLDER:?name the folder that holds your controller}
      target: /project
      read_only: true

services:
  install: *loading
  stand-ins: *loading
  watch: *loading
  worker: *loading
  beat: *loading
  webhook: *loading
  flower: *loading
  demo: *loading
