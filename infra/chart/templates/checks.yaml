{{- /* Checks that values.schema.json cannot express, or cannot report with a clear message. */}}
{{- range .Values.crds }}
  {{- if not (has . $.Values.controllers) }}
    {{- fail (printf "crds: %s is not among the controllers" .) }}
  {{- end }}
{{- end }}

{{- if and .Values.alerts.enabled (not .Values.serviceMonitor.enabled) }}
  {{- fail "alerts.enabled needs serviceMonitor.enabled, because the alerts select by the labels that the ServiceMonitor adds" }}
{{- end }}

{{- $placing := (.Files.Get "files/controllers.yaml" | fromYaml).settings }}
{{- range $role, $own := .Values.roles }}
  {{- range $name, $_ := $own.env }}
    {{- if has $name $placing }}
      {{- fail (printf "roles.%s.env: set %s in the top-level env, because RBAC rules and other roles depend on it" $role $name) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if include "steward.installsExtensions" . }}
  {{- $ofHelm := merge (dict) (.Values.roles.helm.env | default dict) (.Values.env | default dict) }}
  {{- range $name, $_ := .Values.roles.registry.env }}
    {{- $findsRegistries := regexMatch "^(STEWARD_REGISTRY_MIRRORS|STEWARD_INSECURE_REGISTRIES|NODE_EXTRA_CA_CERTS|(?i:HTTPS?_PROXY))$" $name }}
    {{- if and $findsRegistries (not (hasKey $ofHelm $name)) }}
      {{- fail (printf "roles.registry.env: for cluster-extension the helm role pulls images too, so also set %s in roles.helm.env, or move it to the top-level env" $name) }}
    {{- end }}
  {{- end }}
{{- end }}
