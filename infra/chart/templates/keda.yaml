{{- if .Values.keda.enabled }}
{{- $name := include "steward.name" . }}
{{- $temporal := .Values.temporal }}
{{- $authenticates := or $temporal.apiKeySecret $temporal.tls.clientSecret }}
{{- if $authenticates }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {{- include "steward.metadata" (dict "root" .) | nindent 2 }}
spec:
  secretTargetRef:
    {{- with $temporal.apiKeySecret }}
    - { parameter: apiKey, name: {{ quote . }}, key: apiKey }
    {{- end }}
    {{- with $temporal.tls.clientSecret }}
    - { parameter: cert, name: {{ quote . }}, key: tls.crt }
    - { parameter: key, name: {{ quote . }}, key: tls.key }
    {{- end }}
    {{- with $temporal.tls.caSecret }}
    - { parameter: ca, name: {{ quote . }}, key: ca.crt }
    {{- end }}
{{- else if or $temporal.tls.enabled $temporal.tls.caSecret $temporal.tls.serverName }}
  {{- fail "keda.enabled: KEDA uses TLS only with temporal.apiKeySecret or temporal.tls.clientSecret" }}
{{- end }}

{{- range $component, $it := omit (include "steward.components" . | fromJson) "dispatcher" }}
{{- $replicas := int $it.own.replicas }}
{{- if and (has "dispatcher" $it.roles) (eq $replicas 0) }}
  {{- fail "keda.enabled: single.replicas must be at least 1, because without a dispatcher no change would wake Steward" }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "steward.metadata" (dict "root" $ "component" $component) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $name }}-{{ $component }} }
  minReplicaCount: {{ $replicas }}
  maxReplicaCount: {{ max $replicas $.Values.keda.maxReplicas }}
  triggers:
    {{- range $role := without $it.roles "dispatcher" }}
    - type: temporal
      metadata:
        endpoint: {{ include "steward.temporalAddress" $ | toJson }}
        namespace: {{ toJson $temporal.namespace }}
        taskQueue: {{ include "steward.queue" $role }}
        queueTypes: {{ ternary "workflow" "activity" (eq $role "controller") }}
        targetQueueSize: {{ int $.Values.keda.targetBacklog | quote }}
        {{- with $temporal.tls.serverName }}
        tlsServerName: {{ toJson . }}
        {{- end }}
      {{- if $authenticates }}
      authenticationRef: { name: {{ $name }} }
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
