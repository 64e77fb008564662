{{/* Where a pod runs, and with which privileges. The top-level values apply to every pod, and its `own` values go first. */}}

{{/* Takes `root`, `own`, and the pod's `selector`. Returns fields of a pod's spec. */}}
{{- define "steward.placement" -}}
{{- $spread := dict "topologyKey" "kubernetes.io/hostname" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
{{- $spec := dict "topologySpreadConstraints" (list $spread) }}
{{- range $values := list .root.Values .own }}
  {{- range $field, $value := pick $values "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
    {{- $_ := set $spec $field (deepCopy $value) }}
  {{- end }}
{{- end }}
{{- /* Without a selector, a constraint counts no pods and has no effect. */}}
{{- range $spec.topologySpreadConstraints }}
  {{- if not (hasKey . "labelSelector") }}{{ $_ := set . "labelSelector" (dict "matchLabels" (fromYaml $.selector)) }}{{ end }}
{{- end }}
{{- $secrets := list }}
{{- range .root.Values.image.pullSecrets }}{{ $secrets = append $secrets (dict "name" .) }}{{ end }}
{{- range $field, $value := set $spec "imagePullSecrets" $secrets }}
  {{- if not $value }}{{ $_ := unset $spec $field }}{{ end }}
{{- end }}
{{- if $spec }}{{ toYaml $spec }}{{ end }}
{{- end }}

{{/* This template and the next take `root` and `own`. Their defaults meet the `restricted` Pod Security level. */}}
{{- define "steward.podSecurityContext" -}}
{{- $context := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- if not .root.Values.platformAssignsUser }}
  {{- $context = merge $context (dict "runAsUser" 1000 "runAsGroup" 1000 "fsGroup" 1000) }}
{{- end }}
{{- range list .root.Values .own }}{{ include "steward.patch" (dict "target" $context "patch" .podSecurityContext) }}{{ end }}
{{- toYaml $context }}
{{- end }}

{{- define "steward.securityContext" -}}
{{- $context := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- range list .root.Values .own }}{{ include "steward.patch" (dict "target" $context "patch" .securityContext) }}{{ end }}
{{- toYaml $context }}
{{- end }}

{{/* Applies `patch` to `target` in place, as a JSON merge patch. Unlike with `merge`, null removes a field. */}}
{{- define "steward.patch" -}}
{{- range $field, $value := .patch }}
  {{- if kindIs "invalid" $value }}
    {{- $_ := unset $.target $field }}
  {{- else if kindIs "map" $value }}
    {{- $_ := set $.target $field (get $.target $field | default dict) }}
    {{- include "steward.patch" (dict "target" (get $.target $field) "patch" $value) }}
  {{- else }}
    {{- $_ := set $.target $field $value }}
  {{- end }}
{{- end }}
{{- end }}
