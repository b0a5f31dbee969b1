{{- $facts := include "trimtab.facts" . | fromYaml }}
{{- if and .Values.certManager.enabled $facts.webhook }}
{{- $authority := printf "%s-webhook-ca" $facts.installation }}
{{- $host := printf "%s.%s.svc" $facts.webhook.service .Release.Namespace }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "trimtab.metadata" (dict "root" . "facts" $facts "name" "webhook") | nindent 2 }}
spec:
  secretName: {{ quote $facts.webhook.issuedSecret }}
  dnsNames:
    - {{ $host }}
    - {{ $host }}.cluster.local
  issuerRef: {{- default (dict "name" $authority) .Values.certManager.issuerRef | toYaml | nindent 4 }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "trimtab.metadata" (dict "root" . "facts" $facts "name" "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# With a lasting authority, the API server still trusts the old certificate after a renewal, until
# the pods see the new one.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "trimtab.metadata" (dict "root" . "facts" $facts "name" "webhook-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: trimtab-webhook-ca
  duration: 87600h0m0s
  privateKey:
    rotationPolicy: Never
  secretName: {{ $authority }}
  issuerRef:
    name: {{ $facts.installation }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "trimtab.metadata" (dict "root" . "facts" $facts "name" "webhook-ca") | nindent 2 }}
spec:
  ca:
    secretName: {{ $authority }}
{{- end }}
{{- end }}
