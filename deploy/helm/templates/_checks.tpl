{{/* What values.schema.json cannot check. Each message starts with the key. */}}
{{- define "trimtab.check" }}
{{- $values := .root.Values }}
{{- $namespace := .root.Release.Namespace }}
{{- if or (eq $namespace "default") (hasPrefix "kube-" $namespace) }}
  {{- fail (printf "--namespace: give Trimtab one of its own; whoever may run a pod in %s could use Trimtab's accounts" $namespace) }}
{{- end }}
{{- if eq (toString $values.enabled) "false" }}
  {{- fail "enabled: works only as a parent chart's condition" }}
{{- end }}
{{- if and $values.redis.trustCA (not $values.redis.existingSecret) }}
  {{- fail "redis.trustCA: needs redis.existingSecret" }}
{{- end }}

{{- if $values.keda.enabled }}
  {{- if $values.singlePod }}
    {{- fail "keda.enabled: there are no workers to scale with singlePod" }}
  {{- else if not $values.keda.prometheusAddress }}
    {{- fail "keda.prometheusAddress: is required with keda.enabled" }}
  {{- else if gt (int $values.keda.minReplicas) (int $values.keda.maxReplicas) }}
    {{- fail "keda.minReplicas: must not exceed keda.maxReplicas" }}
  {{- else if ne (empty $values.keda.authModes) (empty (default dict $values.keda.authenticationRef).name) }}
    {{- fail "keda.authModes: goes together with keda.authenticationRef.name" }}
  {{- end }}
{{- end }}
{{- range $key := list "keda" "serviceMonitor" }}
  {{- if and (get $values $key).enabled (not $.facts.metrics) }}
    {{- fail (printf "%s.enabled: this chart was made with metrics switched off" $key) }}
  {{- end }}
{{- end }}
{{- if and .facts.metrics (not .facts.metrics.secure) }}
  {{- range $key := list "tokenSecret" "readers" "tlsConfig" }}
    {{- if get $values.serviceMonitor $key }}
      {{- fail (printf "serviceMonitor.%s: this chart was made with metrics.secure false" $key) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if and $values.certManager.enabled (not .facts.webhook) }}
  {{- fail "certManager.enabled: these controllers have no webhook, and need no certificate" }}
{{- end }}
{{- if and $values.certManager.issuerRef (not $values.certManager.issuerRef.name) }}
  {{- fail "certManager.issuerRef.name: is required" }}
{{- end }}

{{- if include "trimtab.seesCluster" . }}
  {{- $apis := dict "keda" "keda.sh/v1alpha1" "serviceMonitor" "monitoring.coreos.com/v1" "certManager" "cert-manager.io/v1" }}
  {{- range $key, $api := $apis }}
    {{- if and (get $values $key).enabled (not ($.root.Capabilities.APIVersions.Has $api)) }}
      {{- fail (printf "%s.enabled: the cluster does not serve %s" $key $api) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- include "trimtab.checkPodKeys" (dict "values" $values "prefix" "") }}
{{- range $name, $role := $values.roles }}
  {{- include "trimtab.checkPodKeys" (dict "values" $role "prefix" (printf "roles.%s." $name)) }}
{{- end }}
{{- end }}

{{/* `.files` are the config files that the release is about to have. */}}
{{- define "trimtab.checkDropped" }}
{{- $wanted := (get .files "config.yaml" | fromYaml).controllers }}
{{- $dropped := default list .root.Values.drop }}
{{- range $dropped }}
  {{- if hasKey $wanted . }}
    {{- fail (printf "drop: this chart runs %s; make one without it" .) }}
  {{- end }}
{{- end }}
{{- with (lookup "v1" "ConfigMap" .root.Release.Namespace (printf "%s-config" .facts.installation)).data }}
  {{- range $name, $_ := (get . "config.yaml" | fromYaml).controllers }}
    {{- if not (or (hasKey $wanted $name) (has $name $dropped)) }}
      {{- fail (printf "drop: the installation runs %s, which this chart would stop; to go on, list it here" $name) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "trimtab.checkPodKeys" }}
{{- $selected := list "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/component" "trimtab/metrics" }}
{{- range $label, $_ := .values.podLabels }}
  {{- if has $label $selected }}
    {{- fail (printf "%spodLabels: Trimtab's pods are selected by %s" $.prefix $label) }}
  {{- end }}
{{- end }}
{{- range .values.extraEnv }}
  {{- if hasPrefix "TRIMTAB_" (upper .name) }}
    {{- fail (printf "%sextraEnv: %s would override the chart; use config or redis" $.prefix .name) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Once a pod has its values. The API server would refuse these only halfway through. */}}
{{- define "trimtab.checkVolumes" }}
{{- $names := list }}
{{- range .pod.volumes }}
  {{- if has .name $names }}
    {{- fail (printf "extraVolumes: %s already has a volume named %s" $.role .name) }}
  {{- end }}
  {{- $names = append $names .name }}
{{- end }}
{{- $paths := list }}
{{- range (first .pod.containers).volumeMounts }}
  {{- if not (has .name $names) }}
    {{- fail (printf "extraVolumeMounts: %s has no volume named %s" $.role .name) }}
  {{- else if has .mountPath $paths }}
    {{- fail (printf "extraVolumeMounts: %s already mounts %s" $.role .mountPath) }}
  {{- end }}
  {{- $paths = append $paths .mountPath }}
{{- end }}
{{- end }}
