{{/* As JSON, the values of one role: the shared ones, with its own added or in their place. */}}
{{- define "trimtab.role" }}
{{- $maps := list "podLabels" "podAnnotations" "serviceAccountAnnotations" }}
{{- $lists := list "extraEnv" "extraEnvFrom" "extraVolumes" "extraVolumeMounts" }}
{{- $values := deepCopy (omit .root.Values "roles" "global") }}
{{- if eq .role "redis" }}
  {{- range append $lists "resources" }}{{ $_ := unset $values . }}{{ end }}
{{- end }}
{{- range $key, $own := default dict (get .root.Values.roles .role) }}
  {{- if has $key $maps }}
    {{- $own = mergeOverwrite (default dict (get $values $key)) $own }}
  {{- else if has $key $lists }}
    {{- $own = concat (default list (get $values $key)) $own }}
  {{- end }}
  {{- $_ := set $values $key $own }}
{{- end }}
{{- toJson $values }}
{{- end }}

{{/* Lays values over a Deployment or a Job. */}}
{{- define "trimtab.workload" }}
{{- $role := get .object.metadata.labels "app.kubernetes.io/component" }}
{{- $values := include "trimtab.role" (dict "root" .root "role" $role) | fromJson }}
{{- $spec := .object.spec }}
{{- $metadata := $spec.template.metadata }}
{{- $pod := $spec.template.spec }}

{{- $controllers := get .facts.workers $role }}
{{- if or (eq (toString $values.replicas) "auto") (and $controllers $values.keda.enabled) }}
  {{- $_ := unset $spec "replicas" }}
{{- else if hasKey $values "replicas" }}
  {{- $_ := set $spec "replicas" $values.replicas }}
{{- end }}
{{- /* A worker that is stopping gets its longest timeout to finish, and 30 s. */}}
{{- range $name, $settings := (default dict $values.config).controllers }}
  {{- if and $settings.timeout (has $name (default list $controllers)) }}
    {{- $needed := add 30 (include "trimtab.seconds" $settings.timeout) }}
    {{- $_ := set $pod "terminationGracePeriodSeconds" (max $needed $pod.terminationGracePeriodSeconds) }}
  {{- end }}
{{- end }}

{{- if $metadata.annotations }}
  {{- $_ := set $metadata.annotations "trimtab/files" (toJson .files | sha256sum | trunc 16) }}
{{- end }}
{{- include "trimtab.annotate" (dict "object" $spec.template "annotations" $values.podAnnotations) }}
{{- $_ := merge $metadata.labels (default dict $values.podLabels) }}

{{- range $values.topologySpreadConstraints }}
  {{- if not (hasKey . "labelSelector") }}
    {{- $_ := set . "labelSelector" (dict "matchLabels" (merge (dict "app.kubernetes.io/component" $role) $.facts.labels)) }}
  {{- end }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" "imagePullSecrets" }}
  {{- with get $values $key }}{{ $_ := set $pod $key . }}{{ end }}
{{- end }}
{{- $assignsIds := .root.Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- if kindIs "bool" $values.openshift }}{{ $assignsIds = $values.openshift }}{{ end }}
{{- if $assignsIds }}
  {{- $_ := set $pod "securityContext" (omit $pod.securityContext "runAsUser" "runAsGroup") }}
{{- end }}
{{- range $key, $value := $values.podSecurityContext }}
  {{- $_ := set $pod.securityContext $key $value }}
{{- end }}
{{- with $values.extraVolumes }}{{ $_ := set $pod "volumes" (concat $pod.volumes .) }}{{ end }}

{{- range $container := concat (default list $pod.initContainers) $pod.containers }}
  {{- if eq .name "redis" }}
    {{- $_ := set . "image" (include "trimtab.image" $values.redis.image) }}
    {{- with (default dict $.root.Values.roles.redis).resources }}{{ $_ := set $container "resources" . }}{{ end }}
  {{- else }}
    {{- $_ := set . "image" (include "trimtab.image" $values.image) }}
    {{- with $values.image.pullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end }}
    {{- with $values.resources }}{{ $_ := set $container "resources" . }}{{ end }}
    {{- range $field, $key := dict "env" "extraEnv" "envFrom" "extraEnvFrom" "volumeMounts" "extraVolumeMounts" }}
      {{- with get $values $key }}
        {{- $_ := set $container $field (concat (default list (get $container $field)) .) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- include "trimtab.checkVolumes" (dict "pod" $pod "role" $role) }}
{{- end }}

{{/* Lays `config` over each config file. JSON is the YAML that Go and Python read alike. */}}
{{- define "trimtab.configure" }}
{{- $config := default dict .root.Values.config }}
{{- range $name := .facts.configFiles }}
  {{- with get $.files $name }}
    {{- $file := mergeOverwrite (fromYaml .) (deepCopy (omit $config "controllers")) }}
    {{- $_ := set $file "namespace" $.root.Release.Namespace }}
    {{- range $controller, $section := $file.controllers }}
      {{- $_ := mergeOverwrite $section (default dict (get (default dict $config.controllers) $controller)) }}
      {{- range default list (get $.facts.imageSettings $controller) }}
        {{- $_ := set $section . (include "trimtab.image" $.root.Values.image) }}
      {{- end }}
    {{- end }}
    {{- $_ := set $.files $name (printf "%s\n" (include "trimtab.json" $file)) }}
  {{- end }}
{{- end }}
{{- end }}
