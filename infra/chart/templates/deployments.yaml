{{- range $role, $permissions := include "steward.roles" . | fromYaml }}
{{- $it := dict "root" $ "role" $role }}
{{- $own := get $.Values.roles $role }}
{{- $volumes := include "steward.volumes" $it | fromYamlArray }}
{{- $serves := and (eq $role "registry") (include "steward.servesCatalogs" $) }}
{{- $tag := $.Values.image.tag | default $.Chart.AppVersion }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "steward.metadata" $it | nindent 2 }}
spec:
  {{- if or (not $.Values.keda.enabled) (eq $role "dispatcher") }}
  replicas: {{ int $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "steward.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "steward.labels" $it | fromYaml) ($own.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $own.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "steward.name" $ }}-{{ $role }}
      automountServiceAccountToken: {{ not (empty $permissions) }}
      {{- /* Service links would add variables that start with STEWARD_ or TEMPORAL_. */}}
      enableServiceLinks: false
      {{- /* After the drain, the catalog server gives its clients another quarter of the drain time. */}}
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds (div $.Values.drainSeconds 4) 15 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: steward
          image: {{ list $.Values.image.repository $tag | join (ternary "@" ":" (contains ":" $tag)) | toJson }}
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
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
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
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "steward.selector" $it | nindent 14 }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ toJson . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick $.Values "nodeSelector" "tolerations" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "steward.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* While Temporal is down no pod is ready, and that must not block a node drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "steward.selector" $it | nindent 6 }}
{{- end }}
