{{- /* A rule without peers admits everyone, so no rule here is written with an empty list of them. */}}
{{- if (.Values.networkPolicy).enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $egress := $policy.egress | default dict }}
{{- $trial := include "steward.runsTemporal" . }}
{{- $temporal := dict "root" . "app" "steward-temporal" "component" "temporal" }}
{{- /* These have defaults here too, because `helm upgrade --reuse-values` leaves out values that are new. */}}
{{- $anyPod := list (dict "namespaceSelector" (dict)) }}
{{- $metricsFrom := dig "metricsFrom" $anyPod $policy }}
{{- $catalogsFrom := dig "catalogsFrom" $anyPod $policy }}

{{- if and .Values.serviceMonitor.enabled (not $metricsFrom) }}
  {{- fail "serviceMonitor.enabled needs networkPolicy.metricsFrom to admit Prometheus" }}
{{- end }}
{{- if and $egress.enabled (not $egress.apiServer) }}
  {{- fail "networkPolicy.egress.apiServer needs a rule, because the chart cannot know the API server's addresses" }}
{{- end }}
{{- if and $egress.enabled (not $trial) (not $egress.temporal) }}
  {{- fail "networkPolicy.egress.temporal needs a rule, because the chart cannot know Temporal's addresses" }}
{{- end }}

{{- range $name, $component := include "steward.components" . | fromJson }}
{{- $it := dict "root" $ "component" $name }}
{{- $serves := and (has "registry" $component.roles) (include "steward.servesCatalogs" $) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "steward.metadata" $it | nindent 2 }}
spec:
  podSelector: { matchLabels: {{ include "steward.selector" $it | fromYaml | toJson }} }
  policyTypes: [Ingress {{- if $egress.enabled }}, Egress{{ end }}]
  {{- if or $metricsFrom $serves }}
  ingress:
    {{- with $metricsFrom }}
    - ports: [{ protocol: TCP, port: 8081 }]
      from: {{ toJson . }}
    {{- end }}
    {{- if $serves }}
    {{- /* For `cluster-extension`, the registry role reads catalogs through their Service. */}}
    - ports: [{ protocol: TCP, port: 8083 }]
      from: {{ prepend $catalogsFrom (include "steward.peer" $it | fromJson) | toJson }}
    {{- end }}
  {{- end }}
  {{- if $egress.enabled }}
  egress:
    {{- /* A cluster's DNS may be a pod or a cache on the node. OpenShift's listens on 5353. */}}
    - ports: [{ protocol: UDP, port: 53 }, { protocol: TCP, port: 53 }]
    - ports: [{ protocol: UDP, port: 5353 }, { protocol: TCP, port: 5353 }]
      to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: openshift-dns } } }]
    {{- if $trial }}
    - ports: [{ protocol: TCP, port: 7233 }]
      to: [{{ include "steward.peer" $temporal }}]
    {{- end }}
    {{- if $serves }}
    - ports: [{ protocol: TCP, port: 8083 }]
      to: [{{ include "steward.peer" $it }}]
    {{- end }}
    {{- range list (and $component.permissions $egress.apiServer) $egress.temporal $egress.extra $component.own.extraEgress }}
    {{- range . }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
