# Starts a Ray cluster, squares ten numbers on it, and takes it down a minute later.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: squares
spec:
  entrypoint: >-
    python -c "import ray; square = ray.remote(lambda n: n * n); print(ray.get([square.remote(n) for n in range(10)]))"
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  rayClusterSpec:
    rayVersion: 2.61.0
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
          - name: ray
            image: rayproject/ray:2.61.0
            resources:
              limits: {cpu: 1, memory: 4Gi}
    workerGroupSpecs:
    - groupName: small
      replicas: 1
      template:
        spec:
          containers:
          - name: ray
            image: rayproject/ray:2.61.0
            resources:
              limits: {cpu: 1, memory: 2Gi}
