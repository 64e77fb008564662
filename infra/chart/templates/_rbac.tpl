{{/* Takes `env` and a rule's `value`, which is a name or a `setting` with a `default`. Returns the name, if any. */}}
{{- define "steward.resolve" -}}
{{- if kindIs "map" .value }}{{ get .env .value.setting | default .value.default | default "" }}{{ else }}{{ .value | default "" }}{{ end }}
{{- end }}

{{/*
The roles of the chosen controllers. Each maps a namespace, or "*" for all, to its RBAC rules there.
With `observeOnly`, the rules keep only the verbs that read. `get` on everything does more: it includes `pods/exec`.
*/}}
{{- define "steward.roles" -}}
{{- $controllers := (.Files.Get "files/controllers.yaml" | fromYaml).controllers }}
{{- $env := merge (dict) (.Values.env | default dict) (dict "STEWARD_NAMESPACE" .Release.Namespace) }}
{{- $roles := dict }}
{{- range $controller := sortAlpha .Values.controllers }}
  {{- range $role, $rules := (get $controllers $controller).roles }}
    {{- $places := get $roles $role | default dict }}
    {{- range $rules }}
      {{- $namespace := include "steward.resolve" (dict "env" $env "value" .namespace) }}
      {{- $name := include "steward.resolve" (dict "env" $env "value" .name) }}
      {{- with and .objectSetting (get $env .objectSetting) }}
        {{- $namespace = dir . }}
        {{- $name = base . }}
      {{- end }}
      {{- $verbs := .verbs }}
      {{- if $.Values.observeOnly }}
        {{- $needed := .verbs }}
        {{- $verbs = list }}
        {{- range list "get" "list" "watch" }}
          {{- if or (has . $needed) (has "*" $needed) }}{{ $verbs = append $verbs . }}{{ end }}
        {{- end }}
        {{- if and (has "*" $needed) (eq .group "*") (eq .resource "*") }}{{ $verbs = without $verbs "get" }}{{ end }}
      {{- end }}
      {{- if and $verbs (or $name (not .objectSetting)) (has (.onlyWith | default $controller) $.Values.controllers) }}
        {{- $resource := list .resource .subresource | compact | join "/" }}
        {{- $rule := dict "apiGroups" (list .group) "resources" (list $resource) "verbs" $verbs }}
        {{- with $name }}{{ $_ := set $rule "resourceNames" (list .) }}{{ end }}
        {{- $place := $namespace | default "*" }}
        {{- $_ := set $places $place (append (get $places $place | default list) $rule | uniq) }}
      {{- end }}
    {{- end }}
    {{- $_ := set $roles $role $places }}
  {{- end }}
{{- end }}
{{- toYaml $roles }}
{{- end }}
