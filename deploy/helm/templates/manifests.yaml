{{- /* What `trimtab manifests` prints, with the values laid over it. */}}
{{- $facts := include "trimtab.facts" . | fromYaml }}
{{- $chart := dict "root" . "facts" $facts "objects" dict "crds" dict "othersCrds" list }}
{{- include "trimtab.check" $chart }}
{{- include "trimtab.choose" $chart }}
{{- if .Values.crds.install }}{{ include "trimtab.chooseCrds" $chart }}{{ end }}
{{- $seesCluster := include "trimtab.seesCluster" . }}

{{- $config := get $chart.objects (printf "ConfigMap/%s/%s-config" .Release.Namespace $facts.installation) }}
{{- $_ := set $chart "files" $config.data }}
{{- include "trimtab.checkDropped" $chart }}
{{- include "trimtab.configure" $chart }}

{{- range $chart.crds }}{{ include "trimtab.document" . }}{{ end }}

{{- $hook := printf "%s-helm-hook" $facts.installation }}
{{- $hookObjects := list }}
{{- $namespaces := list .Release.Namespace }}
{{- range $object := $chart.objects }}
  {{- if eq .kind "Namespace" }}{{ $namespaces = append $namespaces .metadata.name }}{{ end }}
{{- end }}
{{- range $object := $chart.objects }}
  {{- $context := dict "root" $ "facts" $facts "files" $config.data "object" $object }}
  {{- $namespace := .metadata.namespace }}
  {{- if and $seesCluster $namespace (not (has $namespace $namespaces)) }}
    {{- if not (lookup "v1" "Namespace" "" $namespace) }}
      {{- fail (printf "create the namespace %s first: the controllers' settings name it" $namespace) }}
    {{- end }}
    {{- $namespaces = append $namespaces $namespace }}
  {{- end }}

  {{- $isOwn := eq (get .metadata.labels "app.kubernetes.io/name") "trimtab" }}
  {{- if and $isOwn (has .kind (list "Deployment" "Job")) }}
    {{- include "trimtab.workload" $context }}
  {{- else if and $isOwn (eq .kind "ServiceAccount") }}
    {{- $role := trimPrefix (printf "%s-" $facts.installation) .metadata.name }}
    {{- $values := include "trimtab.role" (dict "root" $ "role" $role) | fromJson }}
    {{- include "trimtab.annotate" (dict "object" . "annotations" $values.serviceAccountAnnotations) }}
  {{- else if hasKey .metadata.labels "trimtab/controller" }}
    {{- include "trimtab.injectAuthority" $context }}
  {{- end }}

  {{- if eq .metadata.name $hook }}
    {{- $hookObjects = append $hookObjects . }}
  {{- else if not (include "trimtab.isSupplied" $context) }}
    {{- include "trimtab.document" . }}
  {{- end }}
{{- end }}

{{- /*
Helm does not look at stored objects, and renders nothing for a rollback, so Jobs do the checks.
A first install has nothing to check. Only conversions need a Job to uninstall, since one whose
image cannot be pulled would hold that up.
*/}}
{{- $jobs := dict "upgrade" (list "pre-upgrade") "rollback" (list "pre-rollback") }}
{{- if or $chart.foundCrd (not $seesCluster) }}{{ $_ := set $jobs "upgrade" (list "pre-install" "pre-upgrade") }}{{ end }}
{{- if $facts.converts }}{{ $_ := set $jobs "uninstall" (list "pre-delete") }}{{ end }}
{{- $events := concat $jobs.upgrade $jobs.rollback (default list $jobs.uninstall) }}

{{- $crds := list }}
{{- range $chart.crds }}{{ $crds = append $crds . }}{{ end }}
{{- $files := deepCopy $config }}
{{- $_ := set $files.metadata "name" $hook }}
{{- $_ := set $files.data "crds.json" (toJson $crds) }}
{{- range append $hookObjects $files }}
  {{- if eq .kind "Job" }}
    {{- $common := . }}
    {{- range $name, $own := $jobs }}
      {{- $job := deepCopy $common }}
      {{- $_ := set $job.metadata "name" (printf "%s-%s" $facts.installation $name) }}
      {{- $allowed := ternary (default list $.Values.crds.allowDataLoss) list (eq $name "upgrade") }}
      {{- $_ := set (first $job.spec.template.spec.containers) "args" (prepend $allowed $name) }}
      {{- include "trimtab.hook" (dict "object" $job "events" $own) }}
    {{- end }}
  {{- else }}
    {{- include "trimtab.hook" (dict "object" . "events" $events) }}
  {{- end }}
{{- end }}
