{{- if include "steward.servesCatalogs" . }}
{{- $component := include "steward.componentOf" (dict "root" . "role" "registry") }}
apiVersion: v1
kind: Service
metadata: {{- include "steward.metadata" (dict "root" . "component" $component "suffix" "catalogs") | nindent 2 }}
spec:
  selector: {{- include "steward.selector" (dict "root" . "component" $component) | nindent 4 }}
  ports:
    {{- if .Values.catalog.tlsSecret }}
    - { name: https, port: 443, targetPort: catalogs }
    {{- else }}
    - { name: http, port: 80, targetPort: catalogs }
    {{- end }}
{{- end }}
