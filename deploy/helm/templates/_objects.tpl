{{/* Puts the objects that the values call for into `.objects`, by kind, namespace and name. */}}
{{- define "trimtab.choose" }}
{{- $values := .root.Values }}
{{- $redis := "bundled-redis" }}
{{- if $values.redis.existingSecret }}
  {{- $redis = ternary "existing-redis-with-ca" "existing-redis" (default false $values.redis.trustCA) }}
{{- end }}
{{- $choice := dict
  "layout" (ternary "single-pod" "fleet" $values.singlePod)
  "redis" $redis
  "certificates" (ternary "cert-manager" "own-certificate" (default false $values.certManager.enabled)) }}

{{- range $path, $_ := .root.Files.Glob "generated/manifests/*.yaml" }}
  {{- $group := include "trimtab.read" (dict "root" $.root "facts" $.facts "path" $path) | fromJson }}
  {{- range $name, $options := $group.when }}
    {{- if not (has (get $choice $name) $options) }}{{ $_ := unset $group "objects" }}{{ end }}
  {{- end }}
  {{- range $object := $group.objects }}
    {{- $key := printf "%s/%s/%s" .kind (default "" .metadata.namespace) .metadata.name }}
    {{- /* A controller's settings may name the release's namespace, which has Roles already. */}}
    {{- with (default dict (get $.objects $key)).rules }}
      {{- $_ := set $object "rules" (concat . (default list $object.rules)) }}
    {{- end }}
    {{- $_ := set $.objects $key $object }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Puts the CRDs that Helm may write into `.crds`, by name. */}}
{{- define "trimtab.chooseCrds" }}
{{- range $path, $_ := .root.Files.Glob "generated/crds/*.yaml" }}
  {{- $crd := include "trimtab.read" (dict "root" $.root "facts" $.facts "path" $path) | fromJson }}
  {{- if $crd.spec.conversion }}
    {{- include "trimtab.injectAuthority" (dict "root" $.root "facts" $.facts "object" $crd) }}
  {{- end }}
  {{- $isOurs := true }}
  {{- with (lookup $crd.apiVersion $crd.kind "" $crd.metadata.name).metadata }}
    {{- $_ := set $ "foundCrd" true }}
    {{- $notes := default dict .annotations }}
    {{- $manager := get (default dict .labels) "app.kubernetes.io/managed-by" }}
    {{- $isMarked := or (hasKey $notes "trimtab/chart") (hasKey $notes "trimtab/installed-by") (eq $manager "trimtab") }}
    {{- /* Our marks outlast a CRD that was applied over ours. The hook looks more closely. */}}
    {{- $isOurs = and $isMarked (not (hasKey $notes "controller-gen.kubebuilder.io/version")) }}
  {{- end }}
  {{- if $isOurs }}
    {{- $_ := set $.crds $crd.metadata.name $crd }}
  {{- else }}
    {{- $_ := set $ "othersCrds" (append $.othersCrds $crd.metadata.name) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Not empty for a Secret, an account or the list of pauses that was there first. It is used as it is. */}}
{{- define "trimtab.isSupplied" }}
{{- $metadata := .object.metadata }}
{{- $isPauseList := and (eq .object.kind "ConfigMap") (eq $metadata.name (printf "%s-paused" .facts.installation)) }}
{{- if or $isPauseList (has .object.kind (list "Secret" "ServiceAccount")) }}
  {{- with (lookup "v1" .object.kind (default "" $metadata.namespace) $metadata.name).metadata }}
    {{- $labels := default dict .labels }}
    {{- $release := get (default dict .annotations) "meta.helm.sh/release-name" }}
    {{- if not (or (eq $release $.root.Release.Name) (eq (get $labels "app.kubernetes.io/name") "trimtab")) }}true{{ end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Prints a hook's object. A Job that failed stays, for its log. */}}
{{- define "trimtab.hook" }}
{{- $isJob := eq .object.kind "Job" }}
{{- $annotations := dict
  "helm.sh/hook" (join "," .events)
  "helm.sh/hook-weight" (ternary "1" "0" $isJob)
  "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- if $isJob }}{{ $_ := set $annotations "helm.sh/hook-output-log-policy" "hook-failed" }}{{ end }}
{{- include "trimtab.annotate" (dict "object" .object "annotations" $annotations) }}
{{- include "trimtab.document" .object }}
{{- end }}
