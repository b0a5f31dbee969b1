# Written by `trimtab manifests --helm`, which overwrites any edit.
installation: trimtab
labels:
  app.kubernetes.io/name: trimtab
  app.kubernetes.io/instance: trimtab
placeholders:
  namespace: release-namespace
  redisSecret: existing-redis-secret
configFiles:
- config.yaml
- worker-codeflare.yaml
- worker-eno.yaml
- worker.yaml
imageSettings:
  eno:
  - executor_image
workers:
  worker:
  - flyte
  - jobset
  - jobset-placement
  - ray
  - ray-cron
  - ray-job
  - ray-service
  worker-codeflare:
  - codeflare
  - codeflare-quota
  worker-eno:
  - eno
  - eno-inputs
  - eno-slices
  - eno-symphonies
  - eno-syntheses
  standalone:
  - codeflare
  - codeflare-quota
  - eno
  - eno-inputs
  - eno-slices
  - eno-symphonies
  - eno-syntheses
  - flyte
  - jobset
  - jobset-placement
  - ray
  - ray-cron
  - ray-job
  - ray-service
webhook:
  service: trimtab-webhook
  issuedSecret: trimtab-webhook-tls
metrics:
  secure: true
converts: false
