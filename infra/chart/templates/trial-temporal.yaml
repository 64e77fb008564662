{{- if include "steward.runsTemporal" . }}
{{- $own := .Values.temporal.trial }}
{{- $it := dict "root" . "app" "steward-temporal" "component" "temporal" "own" $own }}
{{- $selector := include "steward.selector" $it }}
{{- /* These have defaults here too, because `helm upgrade --reuse-values` leaves out values that are new. */}}
{{- $image := merge (dict) ($own.image | default dict) (dict "repository" "temporalio/temporal" "tag" "1.7.0") }}
{{- $resources := dig "resources" (dict "requests" (dict "cpu" "100m" "memory" "256Mi")) $own }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "steward.metadata" $it | nindent 2 }}
spec:
  replicas: 1
  {{- /* Each pod has its own database, so two must never serve at once. */}}
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata: {{- include "steward.podMetadata" $it | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      {{- /* Service links could add variables that start with TEMPORAL_. */}}
      enableServiceLinks: false
      securityContext: {{- include "steward.podSecurityContext" $it | nindent 8 }}
      containers:
        - name: temporal
          image: {{ include "steward.image" $image }}
          args:
            - server
            - start-dev
            - --ip=0.0.0.0
            - --port=7233
            - --ui-port=8233
            - {{ include "steward.literal" (print "--namespace=" .Values.temporal.namespace) }}
            {{- /* In a file, histories do not fill the memory, and they outlast a restart of the container. */}}
            - --db-filename=/tmp/temporal.db
            - --sqlite-pragma=journal_mode=WAL
            - --sqlite-pragma=synchronous=NORMAL
          env:
            - { name: HOME, value: /tmp }
            - { name: TEMPORAL_VERSION_CHECK_DISABLED, value: '1' }
          ports:
            - { name: grpc, containerPort: 7233 }
            - { name: ui, containerPort: 8233 }
          startupProbe:
            tcpSocket: { port: grpc }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            tcpSocket: { port: grpc }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            grpc: { port: 7233, service: temporal.api.workflowservice.v1.WorkflowService }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with $resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext: {{- include "steward.securityContext" $it | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: { sizeLimit: 4Gi } }
      {{- include "steward.placement" (dict "root" . "own" $own "selector" $selector) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "steward.metadata" $it | nindent 2 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    - { name: grpc, port: 7233, targetPort: grpc }
    - { name: http-ui, port: 8233, targetPort: ui }
{{- /* This policy is not optional: whoever reaches this server can act with Steward's permissions. */}}
{{- $policy := .Values.networkPolicy | default dict }}
{{- if and .Values.keda.enabled (not $policy.temporalFrom) }}
  {{- fail "keda.enabled needs networkPolicy.temporalFrom to admit KEDA's operator to the trial Temporal" }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "steward.metadata" $it | nindent 2 }}
spec:
  podSelector: { matchLabels: {{ $selector | fromYaml | toJson }} }
  policyTypes: [Ingress {{- if and $policy.enabled ($policy.egress).enabled }}, Egress{{ end }}]
  ingress:
    - ports: [{ protocol: TCP, port: 7233 }]
      from: {{ prepend ($policy.temporalFrom | default list) (include "steward.peer" (dict "root" .) | fromJson) | toJson }}
{{- end }}
