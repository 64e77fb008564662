{{- range $name, $component := include "steward.components" . | fromJson }}
{{- $it := set (set $component "root" $) "component" $name }}
{{- $own := $component.own }}
{{- $selector := include "steward.selector" $it }}
{{- $volumes := include "steward.volumes" $it | fromYamlArray }}
{{- $serves := and (has "registry" $component.roles) (include "steward.servesCatalogs" $) }}
{{- include "steward.checkVolumes" (dict "component" $name "own" $own "volumes" $volumes) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "steward.metadata" $it | nindent 2 }}
spec:
  {{- if or (not $.Values.keda.enabled) (eq $name "dispatcher") }}
  replicas: {{ int $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata: {{- include "steward.podMetadata" $it | nindent 6 }}
    spec:
      serviceAccountName: {{ include "steward.name" $ }}-{{ $name }}
      automountServiceAccountToken: {{ not (empty $component.permissions) }}
      {{- /* Service links would add variables that start with STEWARD_ or TEMPORAL_. */}}
      enableServiceLinks: false
      {{- /* After the drain, the catalog server gives its clients another quarter of the drain time. */}}
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds (div $.Values.drainSeconds 4) 15 }}
      securityContext: {{- include "steward.podSecurityContext" $it | nindent 8 }}
      containers:
        - name: steward
          image: {{ include "steward.image" (merge (dict) $.Values.image (dict "tag" $.Chart.AppVersion)) }}
          args: {{- include "steward.args" $it | nindent 12 }}
          env: {{- include "steward.env" $it | trim | nindent 12 }}
          {{- with $own.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - { name: http, containerPort: 8081 }
            {{- if $serves }}
            - { name: catalogs, containerPort: 8083 }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if $serves }}
          {{- /* Requests still arrive until every node knows that the pod has left the Service. */}}
          lifecycle:
            preStop:
              exec: { command: [sleep, '5'] }
          {{- end }}
          {{- with $own.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext: {{- include "steward.securityContext" $it | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            {{- range $volumes }}
            - { name: {{ .name }}, mountPath: {{ .path }} }
            {{- end }}
            {{- range $own.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- range $volumes }}
        - {{ omit . "path" | toYaml | indent 10 | trim }}
        {{- end }}
        {{- range $own.volumes }}
        - {{ toJson . }}
        {{- end }}
      {{- include "steward.placement" (dict "root" $ "own" $own "selector" $selector) | nindent 6 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "steward.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27.0-0" $.Capabilities.KubeVersion.Version }}
  {{- /* While Temporal is down no pod is ready, and that must not block a node drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
