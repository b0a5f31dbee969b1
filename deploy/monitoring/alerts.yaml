# A Prometheus rule file. Series under controller-runtime's names are told from those of other
# operators by their job, which must have "trimtab" in its name.
groups:
  - name: trimtab
    rules:
      - alert: TrimtabWatchersDown
        expr: absent(trimtab_redis_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No watcher is being scraped, so no other alert can fire.
          action: Run `trimtab status`. If it shows a watcher, check metrics.address, and that the scrape uses HTTPS and a token that may get /metrics. If not, read the watchers' logs.

      - alert: TrimtabRedisDown
        expr: max(trimtab_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No watcher can reach Redis. Nothing is being reconciled.
          action: Bring Redis back, empty if need be. The roles reconnect and rebuild it by themselves.

      - alert: TrimtabRedisMemoryHigh
        expr: |
          trimtab_redis_memory_used_bytes / (trimtab_redis_memory_limit_bytes > 0) > 0.8
          or (trimtab_redis_memory_used_bytes > 2e9 and trimtab_redis_memory_limit_bytes == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis uses over 80% of maxmemory, or over 2 GB without one. Objects are then read from the API server, and work may stop.
          action: Raise maxmemory and the container's limit, or watch fewer namespaces. `trimtab status` names the largest streams. Never turn eviction on.

      - alert: TrimtabNoLeader
        expr: max by (name) (leader_election_master_status{job=~".*trimtab.*"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No watcher leads {{ $labels.name }}, so changes go unseen.
          action: Read the watchers' logs. A Redis that is full or read-only keeps them from taking the lead.

      - alert: TrimtabStreamSilent
        expr: trimtab_stream_silence_seconds > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A watch of {{ $labels.controller }} has had no answer for five minutes.
          action: "`trimtab status` names the stream and its error. For HTTP 403, apply the manifests again. For no answer, check the API server and the network."

      - alert: TrimtabNoWorkers
        expr: trimtab_served == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker can take the keys of {{ $labels.controller }}.
          action: Run `trimtab status`. Start a worker, or finish the rollout. Workers need the same code, namespaces and selector as the watcher.

      - alert: TrimtabNoBeat
        expr: trimtab_processes{role="beat"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No beat is running, so there are no sweeps, resyncs or checks for stuck objects.
          action: Read beat's log, and start it again.

      - alert: TrimtabBacklog
        expr: trimtab_longest_wait_seconds > 300 unless trimtab_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A key of {{ $labels.controller }} has waited in line for over five minutes.
          action: Run `trimtab status`. If it waits for a Lease, finish the takeover or hand back. Otherwise see RUNNING. Below the limits, add workers. At a limit, raise that `concurrency`, or `qps` if reconciles are slow.

      - alert: TrimtabObjectsStuck
        expr: trimtab_stuck_objects > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects of {{ $labels.controller }} are stuck."
          action: "`trimtab status` groups them by cause. Mend it, then `trimtab requeue` those that wait for a change."

      - alert: TrimtabReconcilesFailing
        expr: |
          sum by (controller) (rate(controller_runtime_reconcile_errors_total{job=~".*trimtab.*"}[5m]))
          / sum by (controller) (rate(controller_runtime_reconcile_total{job=~".*trimtab.*"}[5m])) > 0.5
          and sum by (controller) (trimtab_failing_objects) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Most reconciles of {{ $labels.controller }} fail, on several objects.
          action: "`trimtab status` shows the errors. If the controller is doing harm, run `trimtab pause controller/{{ $labels.controller }}`."

      - alert: TrimtabHotLoop
        expr: trimtab_looping_objects > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Each reconcile of some objects of {{ $labels.controller }} rewrites the same field.
          action: "`trimtab status` names the objects and the field. Mend the reconcile, or pause them."

      - alert: TrimtabWorkersDying
        expr: sum by (controller) (increase(trimtab_expired_leases_total[30m])) > 0
        for: 35m
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying or freezing in the middle of reconciles of {{ $labels.controller }}.
          action: Look for workers that ran out of memory or were throttled. `trimtab status` lists an object that kills its process as ReconcileCrashed.

      - alert: TrimtabWebhookDown
        expr: |
          count(max_over_time(controller_runtime_webhook_requests_in_flight{job=~".*trimtab.*"}[1d]))
          unless count(controller_runtime_webhook_requests_in_flight{job=~".*trimtab.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No webhook server is running, so the API server refuses the objects that it checks.
          action: Read the webhook servers' logs, and start one. It needs no Redis.

      - alert: TrimtabControllerPaused
        expr: trimtab_paused == 1
        for: 4h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.controller }} has been paused for four hours."
          action: If it was forgotten, run `trimtab resume controller/{{ $labels.controller }}`.
