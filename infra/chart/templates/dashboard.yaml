{{- if (.Values.dashboard).enabled }}
{{- $own := .Values.dashboard }}
{{- $labels := merge (dict) ($own.labels | default dict) (dict "grafana_dashboard" "1") }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "steward.metadata" (dict "root" . "suffix" "dashboard" "labels" $labels "namespace" $own.namespace) | nindent 2 }}
  {{- with $own.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  steward.json: {{ include "steward.dashboard" . | quote }}
{{- end }}
