{{- $facts := include "trimtab.facts" . | fromYaml }}
{{- $monitor := .Values.serviceMonitor }}
{{- if and $monitor.enabled $facts.metrics }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "trimtab.metadata" (dict "root" . "facts" $facts "name" "metrics" "labels" $monitor.labels) | nindent 2 }}
spec:
  # The alerts and the dashboard look for a job with trimtab in its name.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- toYaml $facts.labels | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- if $facts.metrics.secure }}
      scheme: https
      tlsConfig: {{- default (dict "insecureSkipVerify" true) $monitor.tlsConfig | toYaml | nindent 8 }}
      {{- with $monitor.tokenSecret }}
      authorization:
        credentials:
          name: {{ quote . }}
          key: token
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      {{- end }}
{{- end }}
{{- with $monitor.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $facts.installation }}-metrics-reader
  labels: {{- toYaml $facts.labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $facts.installation }}-metrics-reader
subjects:
  {{- range . }}
  - kind: ServiceAccount
    namespace: {{ quote .namespace }}
    name: {{ quote .name }}
  {{- end }}
{{- end }}
