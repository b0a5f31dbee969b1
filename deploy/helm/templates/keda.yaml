{{- $facts := include "trimtab.facts" . | fromYaml }}
{{- $keda := .Values.keda }}
{{- if $keda.enabled }}
{{- range $pool, $controllers := omit $facts.workers "standalone" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "trimtab.metadata" (dict "root" $ "facts" $facts "name" $pool) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ $facts.installation }}-{{ $pool }}
  minReplicaCount: {{ int $keda.minReplicas }}
  maxReplicaCount: {{ int $keda.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # An hourly resync fills the queue for a moment, and should start no workers.
        scaleUp:
          stabilizationWindowSeconds: 60
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ quote $keda.prometheusAddress }}
        query: sum(workqueue_depth{namespace="{{ $.Release.Namespace }}",controller=~"{{ join "|" $controllers }}"})
        threshold: {{ int $keda.threshold | quote }}
        {{- with $keda.authModes }}
        authModes: {{ quote . }}
        {{- end }}
      {{- with $keda.authenticationRef }}
      authenticationRef: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
