# For Prometheus's scrape_configs. Its service account needs the ClusterRole trimtab-metrics-reader.
scrape_configs:
  - job_name: trimtab
    scheme: https
    authorization:
      credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token
    tls_config:
      # Each pod signs its own certificate. With metrics.cert_dir, give ca_file and server_name.
      insecure_skip_verify: true
    kubernetes_sd_configs:
      - role: endpointslice
        namespaces:
          names: [trimtab-system]
    relabel_configs:
      - source_labels: [__meta_kubernetes_service_name]
        regex: trimtab-metrics
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
