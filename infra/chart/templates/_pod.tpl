{{/* The parts of a component's pod. Each takes `root`, and the component's `roles`, `permissions` and `own` values. */}}

{{- define "steward.args" -}}
{{- $values := .root.Values -}}
- run
- --roles={{ join "," .roles }}
- --controllers={{ join "," $values.controllers }}
{{- with $values.scope.namespaces }}
- --namespaces={{ join "," . }}
{{- end }}
{{- with $values.scope.selector }}
- {{ include "steward.literal" (printf "--selector=%s" .) }}
{{- end }}
{{- if $values.observeOnly }}
- --observe-only
{{- end }}
{{- end }}

{{/* The settings that are derived from other values. */}}
{{- define "steward.settings" -}}
{{- $values := .root.Values }}
{{- $tls := $values.temporal.tls }}
TMPDIR: /tmp
STEWARD_DRAIN_TIMEOUT: {{ int $values.drainSeconds }}s
TEMPORAL_ADDRESS: {{ include "steward.temporalAddress" .root | toJson }}
TEMPORAL_NAMESPACE: {{ toJson $values.temporal.namespace }}
{{- if or $tls.enabled $tls.clientSecret $tls.caSecret $tls.serverName $values.temporal.apiKeySecret }}
TEMPORAL_TLS: 'true'
{{- end }}
{{- if $tls.clientSecret }}
TEMPORAL_TLS_CLIENT_CERT_PATH: /etc/steward/temporal-client/tls.crt
TEMPORAL_TLS_CLIENT_KEY_PATH: /etc/steward/temporal-client/tls.key
{{- end }}
{{- if $tls.caSecret }}
TEMPORAL_TLS_SERVER_CA_CERT_PATH: /etc/steward/temporal-ca/ca.crt
{{- end }}
{{- with $tls.serverName }}
TEMPORAL_TLS_SERVER_NAME: {{ toJson . }}
{{- end }}
{{- if include "steward.servesCatalogs" .root }}
{{- $scheme := ternary "http" "https" (empty $values.catalog.tlsSecret) }}
{{- $service := printf "%s://%s-catalogs.%s.svc" $scheme (include "steward.name" .root) .root.Release.Namespace }}
STEWARD_CATALOG_URL: {{ $values.catalog.url | default $service | toJson }}
{{- if and (has "registry" .roles) $values.catalog.tlsSecret }}
STEWARD_CATALOG_TLS_CERT_FILE: /etc/steward/catalog-tls/tls.crt
STEWARD_CATALOG_TLS_KEY_FILE: /etc/steward/catalog-tls/tls.key
{{- end }}
{{- end }}
{{- $extensions := include "steward.installsExtensions" .root }}
{{- if and $extensions (has "registry" .roles) $values.catalog.caSecret }}
STEWARD_CATALOG_CA_FILE: /etc/steward/catalog-ca/ca.crt
{{- end }}
{{- if or (has "registry" .roles) (and $extensions (has "helm" .roles)) }}
STEWARD_DATA_DIR: /var/lib/steward
{{- end }}
{{- end }}

{{- define "steward.env" -}}
{{- $values := .root.Values }}
{{- $env := dict "STEWARD_NAMESPACE" .root.Release.Namespace "STEWARD_HTTP_ADDRESS" ":8081" }}
{{- if has "registry" .roles }}{{ $_ := set $env "STEWARD_CATALOG_ADDRESS" ":8083" }}{{ end }}
{{- /* A role without RBAC rules cannot ask the cluster for its ID. */}}
{{- if empty .permissions }}
  {{- with lookup "v1" "Namespace" "" "kube-system" }}{{ $_ := set $env "STEWARD_CLUSTER_ID" .metadata.uid }}{{ end }}
{{- end }}
{{- $derived := include "steward.settings" . | fromYaml }}
{{- range $given := list $values.env .own.env }}
  {{- range $name, $value := $given }}
    {{- if hasKey $derived $name }}
      {{- fail (printf "env: the chart sets %s itself; use the values temporal, catalog or drainSeconds instead" $name) }}
    {{- end }}
    {{- if and (include "steward.runsTemporal" $.root) (regexMatch "^TEMPORAL_(API_KEY$|TLS)" $name) }}
      {{- fail (printf "env: the trial Temporal has no TLS and no authentication, so remove %s or temporal.trial.enabled" $name) }}
    {{- end }}
    {{- $_ := set $env $name $value }}
  {{- end }}
{{- end }}
{{- range $name, $value := merge $derived $env }}
- name: {{ quote $name }}
  {{- if kindIs "map" $value }}
  valueFrom: {{ toJson $value.valueFrom }}
  {{- else }}
  value: {{ include "steward.literal" $value }}
  {{- end }}
{{- end }}
{{- with $values.temporal.apiKeySecret }}
- name: TEMPORAL_API_KEY
  valueFrom:
    secretKeyRef: { name: {{ quote . }}, key: apiKey }
{{- end }}
{{- end }}

{{/* Each volume's source, with its `name` and the `path` to mount it at. */}}
{{- define "steward.volumes" -}}
{{- $values := .root.Values }}
# Node's compile cache, and Helm's temporary files.
- { name: tmp, path: /tmp, emptyDir: { sizeLimit: 1Gi } }
{{- with $values.temporal.tls.clientSecret }}
- { name: temporal-client, path: /etc/steward/temporal-client, secret: { secretName: {{ quote . }} } }
{{- end }}
{{- with $values.temporal.tls.caSecret }}
- name: temporal-ca
  path: /etc/steward/temporal-ca
  # The Secret may also hold the CA's key.
  secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] }
{{- end }}
{{- if include "steward.installsExtensions" .root }}
{{- if and (has "helm" .roles) (not (has "registry" .roles)) }}
# A bundle's layers, while they are read.
- { name: data, path: /var/lib/steward, emptyDir: { sizeLimit: {{ $values.catalog.volume.size }} } }
{{- else if and (has "registry" .roles) $values.catalog.caSecret }}
- name: catalog-ca
  path: /etc/steward/catalog-ca
  secret: { secretName: {{ quote $values.catalog.caSecret }}, items: [{ key: ca.crt, path: ca.crt }] }
{{- end }}
{{- end }}
{{- if has "registry" .roles }}
{{- if and $values.catalog.tlsSecret (include "steward.servesCatalogs" .root) }}
- { name: catalog-tls, path: /etc/steward/catalog-tls, secret: { secretName: {{ quote $values.catalog.tlsSecret }} } }
{{- end }}
{{- with $values.catalog.volume }}
- name: data
  path: /var/lib/steward
  {{- if .storageClass }}
  ephemeral:
    volumeClaimTemplate:
      {{- with $values.commonLabels }}
      metadata: { labels: {{ toJson . }} }
      {{- end }}
      spec:
        accessModes: [ReadWriteOnce]
        storageClassName: {{ toJson .storageClass }}
        resources: { requests: { storage: {{ .size }} } }
  {{- else }}
  emptyDir: { sizeLimit: {{ .size }} }
  {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the `component`, its `own` values and the chart's `volumes`. In one pod, a role meets the other roles' volumes. */}}
{{- define "steward.checkVolumes" -}}
{{- $path := ternary "layout: single merges the volumes of single and of all roles" (print "roles." .component) (eq .component "all") }}
{{- range $volume := .volumes }}
  {{- range $.own.volumes }}
    {{- if eq (toString .name) $volume.name }}
      {{- fail (printf "%s: the chart has its own volume named %s, so give yours another name" $path .name) }}
    {{- end }}
  {{- end }}
  {{- range $.own.volumeMounts }}
    {{- if eq (toString .mountPath) $volume.path }}
      {{- fail (printf "%s: the chart mounts its own volume at %s, so give yours another mountPath" $path .mountPath) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
