{{- if .Values.alerts.enabled }}
{{- $ours := printf "job=\"%s-metrics\", namespace=%q" (include "steward.name" .) .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "steward.metadata" (dict "root" . "labels" .Values.alerts.labels) | nindent 2 }}
spec:
  groups:
    - name: steward
      rules:
        {{- range $role, $_ := omit (include "steward.roles" . | fromYaml) "dispatcher" }}
        {{- $queue := include "steward.queue" $role }}
        - alert: StewardQueueHasNoPoller
          expr: absent(temporal_num_pollers{ {{- $ours }}, task_queue="{{ $queue }}"} > 0)
          for: 5m
          labels: { severity: critical, namespace: {{ quote $.Release.Namespace }}, role: {{ $role }} }
          annotations:
            summary: No worker polls the task queue {{ $queue }}.
            description: Look at the pods of the {{ $role }} role, and run "steward doctor".
        {{- end }}
        - alert: StewardHasNoDispatcher
          expr: absent(steward_reachable{ {{- $ours }}, role="dispatcher"})
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No dispatcher is running, so changes do not start passes.
            description: Look at the pods of the dispatcher role.
        - alert: StewardWatchIsStale
          expr: time() - steward_watch_last_contact_timestamp_seconds{ {{- $ours -}} } > 180
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: {{ `{{ $labels.pod }} has had no contact with the API server on its watch of {{ $labels.kind }}.` | quote }}
            description: Look at the pod's log and its /readyz endpoint for the cause.
        - alert: StewardCannotReachTemporal
          expr: max by (namespace, role) (steward_reachable{ {{- $ours }}, server="temporal"}) == 0
          for: 2m
          labels: { severity: critical }
          annotations:
            summary: {{ `No pod of the {{ $labels.role }} role can reach Temporal.` | quote }}
            description: Look at the pods' logs for the cause. Steward catches up once Temporal is back.
        {{- range $phase := list "Blocked" "Deleting" }}
        - alert: StewardResourcesStay{{ $phase }}
          {{- /* max_over_time bridges the gap after a dispatcher restart, which would reset the alert's timer. */}}
          expr: max by (namespace, controller) (max_over_time(steward_resources{ {{- $ours }}, phase="{{ $phase }}"}[3m])) > 0
          for: {{ $.Values.alerts.stuckFor }}
          labels: { severity: warning }
          annotations:
            summary: {{ printf "{{ $labels.controller }} has had %s resources for %s." (lower $phase) $.Values.alerts.stuckFor | quote }}
            description: Run "steward get -A --phase {{ $phase }}", and then "steward describe" on one of the resources.
        {{- end }}
{{- end }}
