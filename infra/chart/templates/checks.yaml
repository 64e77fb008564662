{{- /* Checks that values.schema.json cannot express, or cannot report with a clear message. */}}
{{- range .Values.crds }}
  {{- if not (has . $.Values.controllers) }}
    {{- fail (printf "crds: %s is not among the controllers" .) }}
  {{- end }}
{{- end }}

{{- if and .Values.alerts.enabled (not .Values.serviceMonitor.enabled) }}
  {{- fail "alerts.enabled needs serviceMonitor.enabled, because the alerts select by the labels that the ServiceMonitor adds" }}
{{- end }}

{{- if and ((.Values.networkPolicy).egress).enabled (not .Values.networkPolicy.enabled) }}
  {{- fail "networkPolicy.egress.enabled needs networkPolicy.enabled" }}
{{- end }}

{{- range $label := list "name" "instance" "component" "version" "managed-by" }}
  {{- if hasKey ($.Values.commonLabels | default dict) (print "app.kubernetes.io/" $label) }}
    {{- fail (printf "commonLabels: the chart sets app.kubernetes.io/%s itself" $label) }}
  {{- end }}
{{- end }}

{{- if include "steward.runsTemporal" . }}
  {{- $secure := dict "apiKeySecret" .Values.temporal.apiKeySecret }}
  {{- range $name, $value := .Values.temporal.tls }}{{ $_ := set $secure (print "tls." $name) $value }}{{ end }}
  {{- range $name, $value := $secure }}
    {{- if $value }}
      {{- fail (printf "temporal.%s: the trial Temporal has no TLS and no authentication, so remove this value or temporal.trial.enabled" $name) }}
    {{- end }}
  {{- end }}
  {{- if ne .Values.temporal.address "temporal-frontend.temporal:7233" }}
    {{- fail "temporal.address: Steward can use only one Temporal, so remove this value or temporal.trial.enabled" }}
  {{- end }}
{{- end }}

{{- if and (include "steward.installsExtensions" .) (ne (toString .Values.layout) "single") }}
  {{- $ofHelm := merge (dict) (.Values.roles.helm.env | default dict) (.Values.env | default dict) }}
  {{- range $name, $_ := .Values.roles.registry.env }}
    {{- $findsRegistries := regexMatch "^(STEWARD_REGISTRY_MIRRORS|STEWARD_INSECURE_REGISTRIES|NODE_EXTRA_CA_CERTS|(?i:HTTPS?_PROXY))$" $name }}
    {{- if and $findsRegistries (not (hasKey $ofHelm $name)) }}
      {{- fail (printf "roles.registry.env: for cluster-extension the helm role pulls images too, so also set %s in roles.helm.env, or move it to the top-level env" $name) }}
    {{- end }}
  {{- end }}
{{- end }}
