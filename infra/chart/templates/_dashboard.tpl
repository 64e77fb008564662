{{/* Grafana's JSON for files/dashboard.yaml. Each row of that file becomes a heading and one line of graphs. */}}
{{- define "steward.dashboard" -}}
{{- $source := .Files.Get "files/dashboard.yaml" | fromYaml }}
{{- $datasource := dict "type" "prometheus" "uid" "${datasource}" }}
{{- $panels := list }}
{{- range $index, $row := $source.rows }}
  {{- $top := mul $index 9 }}
  {{- $width := div 24 (len $row.graphs) }}
  {{- $panels = append $panels (dict
    "id" (add1 (len $panels)) "type" "row" "title" $row.title "gridPos" (dict "x" 0 "y" $top "w" 24 "h" 1)) }}
  {{- range $column, $graph := $row.graphs }}
    {{- $panels = append $panels (dict
      "id" (add1 (len $panels)) "type" "timeseries" "title" $graph.title "description" $graph.description
      "gridPos" (dict "x" (mul $column $width) "y" (add1 $top) "w" $width "h" 8)
      "datasource" $datasource
      "fieldConfig" (dict "defaults" (dict "unit" $graph.unit "min" 0) "overrides" (list))
      "targets" (list (dict "refId" "A" "datasource" $datasource "expr" $graph.query "legendFormat" $graph.legend))) }}
  {{- end }}
{{- end }}
{{- set $source.dashboard "panels" $panels | toJson }}
{{- end }}
