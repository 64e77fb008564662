{{- if .Values.alerts.enabled }}
{{- $ours := printf "job=\"%s-metrics\", namespace=%q" (include "steward.name" .) .Release.Namespace }}
{{- /* These have defaults here too, because `helm upgrade --reuse-values` leaves out values that are new. */}}
{{- $behindFor := .Values.alerts.behindFor | default "15m" }}
{{- $runbooks := .Values.alerts.runbookUrl | default "docs/runbooks.md" }}
{{- /* The label `role` holds the pod's component, which is `all` in the single layout. */}}
{{- $dispatcher := include "steward.componentOf" (dict "root" . "role" "dispatcher") }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "steward.metadata" (dict "root" . "labels" .Values.alerts.labels) | nindent 2 }}
spec:
  groups:
    - name: steward
      rules:
        {{- range $component, $it := include "steward.components" . | fromJson }}
        {{- range $role := without $it.roles "dispatcher" }}
        {{- $queue := include "steward.queue" $role }}
        - alert: StewardQueueHasNoPoller
          expr: absent(temporal_num_pollers{ {{- $ours }}, task_queue="{{ $queue }}"} > 0)
          for: 5m
          labels: { severity: critical, namespace: {{ quote $.Release.Namespace }}, role: {{ $component }} }
          annotations:
            summary: No worker polls the task queue {{ $queue }}.
            description: Look at the pods of the {{ $role }} role, and run "steward doctor".
            runbook_url: {{ print $runbooks "#stewardqueuehasnopoller" | quote }}
        {{- end }}
        {{- end }}
        - alert: StewardHasNoDispatcher
          expr: absent(steward_reachable{ {{- $ours }}, role="{{ $dispatcher }}"})
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No dispatcher is running, so changes do not start passes.
            description: Look at the pods of the dispatcher role.
            runbook_url: {{ print $runbooks "#stewardhasnodispatcher" | quote }}
        - alert: StewardWatchIsStale
          expr: time() - steward_watch_last_contact_timestamp_seconds{ {{- $ours -}} } > 180
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: {{ `{{ $labels.pod }} has had no contact with the API server on its watch of {{ $labels.kind }}.` | quote }}
            description: Look at the pod's log and its /readyz endpoint for the cause.
            runbook_url: {{ print $runbooks "#stewardwatchisstale" | quote }}
        - alert: StewardCannotReachTemporal
          expr: max by (namespace, role) (steward_reachable{ {{- $ours }}, server="temporal"}) == 0
          for: 2m
          labels: { severity: critical }
          annotations:
            summary: {{ printf "No pod of %s can reach Temporal." (ternary "Steward" "the {{ $labels.role }} role" (eq $dispatcher "all")) | quote }}
            description: Look at the pods' logs for the cause. Steward catches up once Temporal is back.
            runbook_url: {{ print $runbooks "#stewardcannotreachtemporal" | quote }}
        - alert: StewardCannotCountResources
          {{- /* It is quiet only while there are counts, and each counted controller's lag is measured too. */}}
          expr: >-
            max by (namespace) (steward_reachable{ {{- $ours }}, role="{{ $dispatcher }}", server="temporal"}) == 1
            unless on (namespace) (
              steward_resources{ {{- $ours -}} } unless on (namespace) (
                steward_resources{ {{- $ours -}} }
                unless on (namespace, controller) steward_workflow_lag_seconds{ {{- $ours -}} }
              )
            )
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: No dispatcher can count resources or measure their lag, so alerts about resources cannot fire.
            description: Look at the dispatcher's log for the cause, and run "steward doctor".
            runbook_url: {{ print $runbooks "#stewardcannotcountresources" | quote }}
        - alert: StewardWorkflowsAreBehind
          expr: max by (namespace, controller) (steward_workflow_lag_seconds{ {{- $ours -}} }) > {{ include "steward.seconds" $behindFor }}
          labels: { severity: warning }
          annotations:
            summary: {{ printf "A workflow of {{ $labels.controller }} has owed a pass for more than %s." $behindFor | quote }}
            description: Its phase may be out of date. The dispatcher's log names it, with "the workflow is behind".
            runbook_url: {{ print $runbooks "#stewardworkflowsarebehind" | quote }}
        {{- range $phase := list "Blocked" "Retrying" "Deleting" }}
        - alert: StewardResourcesStay{{ $phase }}
          {{- /* max_over_time bridges the gap after a dispatcher restart, which would reset the alert's timer. */}}
          expr: max by (namespace, controller, phase) (max_over_time(steward_resources{ {{- $ours }}, phase="{{ $phase }}"}[3m])) > 0
          for: {{ $.Values.alerts.stuckFor }}
          labels: { severity: warning }
          annotations:
            summary: {{ printf "{{ $labels.controller }} has had %s resources for %s." (lower $phase) $.Values.alerts.stuckFor | quote }}
            description: Run "steward get -A --phase {{ $phase }}", and then "steward describe" on one of the resources.
            runbook_url: {{ printf "%s#stewardresourcesstay%s" $runbooks (lower $phase) | quote }}
        {{- end }}
        - alert: StewardResourcesDoNotConverge
          {{- /* `for` keeps it quiet while a resource that was just repaired passes through another phase. */}}
          expr: >-
            max by (namespace, controller) (
              steward_unconverged_seconds{ {{- $ours -}} } > {{ include "steward.seconds" .Values.alerts.stuckFor }}
              unless on (namespace, controller, phase) ALERTS{alertname=~"StewardResourcesStay.+", alertstate="firing"}
            )
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: {{ printf "A resource of {{ $labels.controller }} has not converged for more than %s." .Values.alerts.stuckFor | quote }}
            description: It keeps waiting, or moves between phases. Run "steward get -A", and then "steward describe" on it.
            runbook_url: {{ print $runbooks "#stewardresourcesdonotconverge" | quote }}
        - alert: StewardRolloutIsHalted
          {{- /* max_over_time bridges a restart of the controller role, and `for` outlasts its range. */}}
          expr: max by (namespace, policy) (max_over_time(steward_rollout_phase{ {{- $ours }}, phase="Halted"}[3m])) == 1
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: {{ `The change policy {{ $labels.policy }} has halted, and starts no change.` | quote }}
            description: {{ `Run "steward rollout status {{ $labels.policy }}" for the cause.` | quote }}
            runbook_url: {{ print $runbooks "#stewardrolloutishalted" | quote }}
        - alert: StewardRolloutCannotVerify
          expr: max by (namespace, policy) (max_over_time(steward_rollout_unverifiable{ {{- $ours -}} }[3m])) == 1
          for: {{ .Values.alerts.stuckFor }}
          labels: { severity: warning }
          annotations:
            summary: {{ printf "The queries of the change policy {{ $labels.policy }} have had no answer for %s." .Values.alerts.stuckFor | quote }}
            description: The wave waits until they pass. "kubectl get changepolicies" shows the cause.
            runbook_url: {{ print $runbooks "#stewardrolloutcannotverify" | quote }}
        - alert: StewardPoliciesCannotDecide
          expr: sum by (namespace, controller) (increase(steward_rollout_undecided_total{ {{- $ours -}} }[3m])) > 0
          for: {{ .Values.alerts.stuckFor }}
          labels: { severity: warning }
          annotations:
            summary: {{ printf "Changes of {{ $labels.controller }} have waited for %s, because a change policy cannot decide." .Values.alerts.stuckFor | quote }}
            description: Run "steward get -A --phase Waiting". The message of each held resource names the cause.
            runbook_url: {{ print $runbooks "#stewardpoliciescannotdecide" | quote }}
{{- end }}
