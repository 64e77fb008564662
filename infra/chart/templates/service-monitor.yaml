{{- if .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata: {{- include "steward.metadata" (dict "root" . "component" "metrics") | nindent 2 }}
spec:
  clusterIP: None
  {{- /* Also scrape pods that are not ready, because their metrics show why. */}}
  publishNotReadyAddresses: true
  selector: {{- include "steward.selector" (dict "root" .) | nindent 4 }}
  ports:
    - { name: metrics, port: 8081, targetPort: http }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "steward.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "steward.selector" (dict "root" . "component" "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      relabelings:
        - { action: replace, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: role }
{{- end }}
