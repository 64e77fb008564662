{{/* Truncated, so that it stays within 63 characters when a component's name is appended. */}}
{{- define "steward.name" -}}
{{- $name := ternary .Release.Name (printf "%s-steward" .Release.Name) (contains "steward" .Release.Name) }}
{{- $name | replace "." "-" | trunc 48 | trimSuffix "-" }}
{{- end }}

{{/*
This template and the next four take `root` and an optional `component`. Without one, they cover all of Steward's pods.
The trial Temporal also gives another `app`, so that nothing that selects Steward's pods selects it.
*/}}
{{- define "steward.selector" -}}
app.kubernetes.io/name: {{ .app | default "steward" }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .component }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/* The pods, as a peer in a NetworkPolicy. */}}
{{- define "steward.peer" -}}
{{ dict "podSelector" (dict "matchLabels" (include "steward.selector" . | fromYaml)) | toJson }}
{{- end }}

{{/* Also takes more `labels`. */}}
{{- define "steward.labels" -}}
{{- $fixed := dict "app.kubernetes.io/managed-by" .root.Release.Service }}
{{- /* On the trial Temporal, Steward's version would replace the pod, and so its database, at every upgrade. */}}
{{- if not .app }}{{ $_ := set $fixed "app.kubernetes.io/version" .root.Chart.AppVersion }}{{ end }}
{{- $selector := include "steward.selector" . | fromYaml }}
{{- mergeOverwrite (dict) (.root.Values.commonLabels | default dict) (.labels | default dict) $fixed $selector | toYaml }}
{{- end }}

{{/* Also takes a `suffix` in place of the component's name, more `labels`, and another `namespace`, or "*" for none. */}}
{{- define "steward.metadata" -}}
name: {{ list (include "steward.name" .root) (.suffix | default .component) | compact | join "-" | quote }}
{{- if ne (toString .namespace) "*" }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
{{- end }}
labels: {{- include "steward.labels" . | nindent 2 }}
{{- end }}

{{/* Also takes the pod's `own` values. */}}
{{- define "steward.podMetadata" -}}
labels: {{- include "steward.labels" (set (omit .) "labels" .own.podLabels) | nindent 2 }}
{{- with .own.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes a `repository`, and a `tag` that may be a digest. */}}
{{- define "steward.image" -}}
{{ list .repository .tag | join (ternary "@" ":" (and (contains ":" .tag) (not (contains "@" .tag)))) | toJson }}
{{- end }}

{{- define "steward.runsTemporal" -}}
{{ if (.Values.temporal.trial).enabled }}true{{ end }}
{{- end }}

{{- define "steward.temporalAddress" -}}
{{- if include "steward.runsTemporal" . }}
  {{- include "steward.name" . }}-temporal.{{ .Release.Namespace }}.svc:7233
{{- else }}
  {{- .Values.temporal.address }}
{{- end }}
{{- end }}

{{- define "steward.queue" -}}
{{ ternary "steward" (printf "steward-%s" .) (eq . "controller") }}
{{- end }}

{{/* Converts a duration such as 30m to seconds. */}}
{{- define "steward.seconds" -}}
{{ mul (regexFind "[0-9]+" . | atoi) (get (dict "s" 1 "m" 60 "h" 3600 "d" 86400) (trunc -1 .)) }}
{{- end }}

{{- define "steward.servesCatalogs" -}}
{{ if or (has "cluster-catalog" .Values.controllers) (has "cluster-catalog-v1" .Values.controllers) }}true{{ end }}
{{- end }}

{{- define "steward.installsExtensions" -}}
{{ if has "cluster-extension" .Values.controllers }}true{{ end }}
{{- end }}

{{/* Whether this release made the `live` object, and only Helm has written its spec since. */}}
{{- define "steward.owns" -}}
{{- $marks := .live.metadata.annotations | default dict }}
{{- $ours := and
  (eq (get $marks "meta.helm.sh/release-name") .root.Release.Name)
  (eq (get $marks "meta.helm.sh/release-namespace") .root.Release.Namespace) }}
{{- range .live.metadata.managedFields }}
  {{- if and (hasKey (.fieldsV1 | default dict) "f:spec") (not (contains "helm" (lower .manager))) }}
    {{- $ours = false }}
  {{- end }}
{{- end }}
{{- if $ours }}true{{ end }}
{{- end }}

{{/* Annotations that keep an object, because deleting it would also delete users' data. */}}
{{- define "steward.kept" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{/* Escapes a value for a container. Otherwise the kubelet expands `$(NAME)`, and Helm prints 1000000 as 1e+06. */}}
{{- define "steward.literal" -}}
{{ ternary . (toJson .) (kindIs "string" .) | replace "$" "$$" | toJson }}
{{- end }}
