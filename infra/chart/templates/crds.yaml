{{- /* The CRDs are not in crds/, because Helm installs all of that folder or none of it, and never on an upgrade. */}}
{{- $controllers := (.Files.Get "files/controllers.yaml" | fromYaml).controllers }}
{{- $wanted := list }}
{{- range .Values.crds }}
  {{- $wanted = concat $wanted (get $controllers .).crds }}
{{- end }}

{{- range regexSplit "(?m)^---$" (.Files.Get "files/crds.yaml") -1 | compact }}
{{- $crd := fromYaml . }}
{{- if has $crd.metadata.name $wanted }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- /* A tool that renders without the cluster may still tell Helm which kinds the cluster serves. */}}
{{- $served := false }}
{{- range $crd.spec.versions }}
  {{- $served = or $served ($.Capabilities.APIVersions.Has (printf "%s/%s/%s" $crd.spec.group .name $crd.spec.names.kind)) }}
{{- end }}
{{- if or (and $live (include "steward.owns" (dict "root" $ "live" $live))) (not (or $live $served)) }}
{{- $_ := set $crd.metadata "annotations" (include "steward.kept" $ | fromYaml) }}
{{- with $.Values.commonLabels }}{{ $_ := set $crd.metadata "labels" (merge ($crd.metadata.labels | default dict) .) }}{{ end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
