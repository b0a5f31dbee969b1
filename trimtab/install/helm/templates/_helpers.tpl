{{/*
The objects are in generated/, which Helm reads as data, so no text in them is ever a template.
A helper that prints nothing changes the dictionary that it is given.
*/}}

{{- define "trimtab.facts" -}}
{{ .Files.Get "generated/facts.yaml" }}
{{- end }}

{{/* A generated file, as JSON, with the release's names for the placeholders. */}}
{{- define "trimtab.read" -}}
{{- $names := .facts.placeholders }}
{{- .root.Files.Get .path | fromYaml | toJson
  | replace (quote $names.redisSecret) (quote (default "" .root.Values.redis.existingSecret))
  | replace $names.namespace .root.Release.Namespace }}
{{- end }}

{{/* JSON that is also YAML, which takes some control characters only as escapes. */}}
{{- define "trimtab.json" }}
{{- $text := toPrettyJson . }}
{{- range regexFindAll `[\x7f-\x9f]` $text -1 | uniq }}
  {{- $text = replace . (printf "%+q" . | trimAll `"` | replace `\x` `\u00`) $text }}
{{- end }}
{{- $text }}
{{- end }}

{{/* toYaml spoils those characters, and Helm erases "<no value>", whose brackets JSON escapes. */}}
{{- define "trimtab.document" }}
---
{{ if regexMatch `[\x7f-\x9f]|u003cno value` (toJson .) }}{{ include "trimtab.json" . }}{{ else }}{{ toYaml . }}{{ end }}
{{- end }}

{{- define "trimtab.image" -}}
{{ .repository }}{{ with .tag }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}

{{/* Empty under `helm template`, which sees no cluster. */}}
{{- define "trimtab.seesCluster" -}}
{{ if lookup "v1" "Namespace" "" "kube-system" }}true{{ end }}
{{- end }}

{{- define "trimtab.annotate" }}
{{- with .annotations }}
{{- $_ := set $.object.metadata "annotations" (merge (default dict $.object.metadata.annotations) .) }}
{{- end }}
{{- end }}

{{/* Has cert-manager put its authority into a webhook configuration or a CRD. */}}
{{- define "trimtab.injectAuthority" }}
{{- if .root.Values.certManager.enabled }}
{{- $from := printf "%s/%s-webhook" .root.Release.Namespace .facts.installation }}
{{- include "trimtab.annotate" (dict "object" .object "annotations" (dict "cert-manager.io/inject-ca-from" $from)) }}
{{- end }}
{{- end }}

{{/* A number of seconds, or a duration such as 1m30s, in whole seconds. */}}
{{- define "trimtab.seconds" }}
{{- $total := 0.0 }}
{{- if kindIs "string" . }}
  {{- $units := dict "ms" 0.001 "s" 1 "m" 60 "h" 3600 }}
  {{- range regexFindAll "[0-9.]+[a-z]+" . -1 }}
    {{- $total = addf $total (mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[a-z]+" .))) }}
  {{- end }}
{{- else }}
  {{- $total = . }}
{{- end }}
{{- ceil $total | int }}
{{- end }}

{{- define "trimtab.metadata" -}}
name: {{ printf "%s-%s" .facts.installation .name | quote }}
namespace: {{ quote .root.Release.Namespace }}
labels: {{- merge dict .facts.labels (default dict .labels) | toYaml | nindent 2 }}
{{- end }}
