{{- /* Creates the namespaces that Roles need. Skipped if Helm cannot see the cluster, as others may own them. */}}
{{- if lookup "v1" "Namespace" "" "default" }}
{{- $namespaces := list }}
{{- range include "steward.components" . | fromJson }}
  {{- $namespaces = concat $namespaces (keys .permissions) }}
{{- end }}
{{- range without $namespaces "*" .Release.Namespace | uniq | sortAlpha }}
{{- $live := lookup "v1" "Namespace" "" . }}
{{- if or (not $live) (include "steward.owns" (dict "root" $ "live" $live)) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  {{- with $.Values.commonLabels }}
  labels: {{- toYaml . | nindent 4 }}
  {{- end }}
  annotations: {{- include "steward.kept" $ | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
