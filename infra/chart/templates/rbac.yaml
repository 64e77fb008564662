{{- range $component, $it := include "steward.components" . | fromJson }}
{{- $name := printf "%s-%s" (include "steward.name" $) $component }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "steward.metadata" (dict "root" $ "component" $component) | nindent 2 }}
  {{- with $it.own.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- range $namespace, $rules := $it.permissions }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "*") }}
{{- $metadata := include "steward.metadata" (dict "root" $ "component" $component "namespace" $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }} }
{{- end }}
{{- end }}
