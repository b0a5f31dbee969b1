# A leader and three workers that find each other by hostname.
#
#   trimtab dev --run-image 'python:*'
#   kubectl apply -f examples/rendezvous.yaml
#   kubectl logs -f job/rendezvous-leader-0
apiVersion: v1
kind: ConfigMap
metadata:
  name: rendezvous
data:
  leader.py: |
    import os, socket

    waiting = int(os.environ["WORKERS"])
    with socket.create_server(("", 7000)) as server:
        for _ in range(waiting):
            connection, (address, _) = server.accept()
            with connection, connection.makefile() as lines:
                name = lines.readline().strip()
                print(f"{name} joined from {address}", flush=True)
                connection.sendall(f"{socket.gethostname()}\n".encode())
    print(f"all {waiting} workers joined")
  worker.py: |
    import os, socket, time

    while True:
        try:
            connection = socket.create_connection((os.environ["LEADER"], 7000), timeout=60)
            break
        except OSError:  # The leader has no name until it has an address.
            time.sleep(0.2)
    with connection, connection.makefile() as lines:
        connection.sendall(f"{socket.gethostname()}\n".encode())
        print(f"welcomed by {lines.readline().strip()}")
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: rendezvous
spec:
  replicatedJobs:
    - name: leader
      template:
        spec:
          completions: 1
          template:
            spec:
              containers:
                - name: leader
                  image: python:3.13-slim
                  command: [python3, /scripts/leader.py]
                  env:
                    - {name: WORKERS, value: "3"}
                  volumeMounts:
                    - {name: scripts, mountPath: /scripts}
              volumes:
                - {name: scripts, configMap: {name: rendezvous}}
    - name: workers
      template:
        spec:
          parallelism: 3
          completions: 3
          template:
            spec:
              containers:
                - name: worker
                  image: python:3.13-slim
                  command: [python3, /scripts/worker.py]
                  env:
                    - name: JOBSET
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.labels['jobset.sigs.k8s.io/jobset-name']
                    # JOBSET-REPLICATED_JOB-JOB_INDEX-POD_INDEX.SUBDOMAIN
                    - {name: LEADER, value: $(JOBSET)-leader-0-0.$(JOBSET)}
                  volumeMounts:
                    - {name: scripts, mountPath: /scripts}
              volumes:
                - {name: scripts, configMap: {name: rendezvous}}
