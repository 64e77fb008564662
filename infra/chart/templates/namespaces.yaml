{{- /* Creates the namespaces that Roles need. Skipped if Helm cannot see the cluster, as others may own them. */}}
{{- if lookup "v1" "Namespace" "" "default" }}
{{- $namespaces := list }}
{{- range include "steward.roles" . | fromYaml }}
  {{- $namespaces = concat $namespaces (keys .) }}
{{- end }}
{{- range without $namespaces "*" .Release.Namespace | uniq | sortAlpha }}
{{- $live := lookup "v1" "Namespace" "" . }}
{{- if or (not $live) (include "steward.owns" (dict "root" $ "live" $live)) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  annotations: {{- include "steward.kept" $ | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
