# The Grafana dashboard. templates/_dashboard.tpl turns `rows` into its panels.
dashboard:
  uid: kube-steward
  title: Steward
  tags: [steward]
  schemaVersion: 39
  refresh: 1m
  time: { from: now-3h, to: now }
  graphTooltip: 1
  templating:
    list:
      - { name: datasource, label: Data source, type: datasource, query: prometheus }
      - name: namespace
        label: Namespace
        query: label_values(steward_reachable, namespace)
        <<: &fromLabel
          type: query
          datasource: { type: prometheus, uid: '${datasource}' }
          refresh: 2
          sort: 1
      - name: job
        label: Job
        query: label_values(steward_reachable{namespace="$namespace"}, job)
        <<: *fromLabel
      - name: controller
        label: Controller
        query: label_values(steward_resources{namespace="$namespace", job="$job"}, controller)
        multi: true
        includeAll: true
        allValue: .+
        current: { text: All, value: $__all }
        <<: *fromLabel

# Every dispatcher replica reports all resources and queues, so their gauges take the `max` over replicas.
rows:
  - title: Phases
    graphs:
      - title: Resources by phase
        description: How many resources are in each phase.
        unit: short
        legend: '{{phase}}'
        query: sum by (phase) (max by (controller, phase) (steward_resources{namespace="$namespace", job="$job", controller=~"$controller"}))
      - title: Resources that have not converged
        description: How many resources of each controller are waiting, blocked, retrying or being deleted.
        unit: short
        legend: '{{controller}}'
        query: sum by (controller) (max by (controller, phase) (steward_resources{namespace="$namespace", job="$job", controller=~"$controller", phase=~"Waiting|Blocked|Retrying|Deleting"}))
      - title: Longest time without converging
        description: The resource of each controller that has gone longest without converging. Suspended resources and expected waits are left out.
        unit: s
        legend: '{{controller}}'
        query: max by (controller) (steward_unconverged_seconds{namespace="$namespace", job="$job", controller=~"$controller"})
  - title: Passes
    graphs:
      - title: Pass rate
        description: Passes that ended, by outcome.
        unit: ops
        legend: '{{outcome}}'
        query: sum by (outcome) (rate(steward_passes_total{namespace="$namespace", job="$job", controller=~"$controller"}[$__rate_interval]))
      - title: Pass duration, 95th percentile
        description: This includes sleeps and waits for a worker.
        unit: s
        legend: '{{controller}}'
        query: histogram_quantile(0.95, sum by (controller, le) (rate(steward_pass_duration_seconds_bucket{namespace="$namespace", job="$job", controller=~"$controller"}[$__rate_interval])))
      - title: From a change to converged, 95th percentile
        description: This includes all retries and waits.
        unit: s
        legend: '{{controller}}'
        query: histogram_quantile(0.95, sum by (controller, le) (rate(steward_convergence_seconds_bucket{namespace="$namespace", job="$job", controller=~"$controller"}[$__rate_interval])))
  - title: Backlog
    graphs:
      - title: Tasks that wait for a worker
        description: Temporal's estimate for each task queue, over all controllers.
        unit: short
        legend: '{{task_queue}}'
        query: max by (task_queue) (steward_queue_backlog_tasks{namespace="$namespace", job="$job"})
      - title: Workflows that are behind
        description: Workflows that owed a pass at the last resync. A few are normal on a busy cluster.
        unit: short
        legend: '{{controller}}'
        query: max by (controller) (steward_workflows_behind{namespace="$namespace", job="$job", controller=~"$controller"})
      - title: Longest lag
        description: How long the workflow that is furthest behind has owed a pass.
        unit: s
        legend: '{{controller}}'
        query: max by (controller) (steward_workflow_lag_seconds{namespace="$namespace", job="$job", controller=~"$controller"})
      - title: Postponed retries and polls
        description: Passes that STEWARD_BACKGROUND_RATE delayed.
        unit: ops
        legend: '{{controller}}'
        query: sum by (controller) (rate(steward_deferral_seconds_count{namespace="$namespace", job="$job", controller=~"$controller"}[$__rate_interval]))
  - title: Outside calls
    graphs:
      - title: Call rate
        description: Attempts at steps, over all controllers. The system "cluster" is the API server.
        unit: ops
        legend: '{{system}}'
        query: sum by (system) (rate(steward_calls_total{namespace="$namespace", job="$job"}[$__rate_interval]))
      - title: Calls that failed or were blocked
        description: Attempts that got an error, or found a problem that a person must fix.
        unit: ops
        legend: '{{system}} {{result}}'
        query: sum by (system, result) (rate(steward_calls_total{namespace="$namespace", job="$job", result=~"failed|blocked"}[$__rate_interval]))
      - title: Call duration, 95th percentile
        description: This leaves out the wait for a worker.
        unit: s
        legend: '{{system}}'
        query: histogram_quantile(0.95, sum by (system, le) (rate(steward_call_duration_seconds_bucket{namespace="$namespace", job="$job"}[$__rate_interval])))
  - title: Change policies
    graphs:
      - title: Phase of each policy
        description: A line is at 1 while the policy is in that phase.
        unit: short
        legend: '{{policy}} {{phase}}'
        query: max by (policy, phase) (steward_rollout_phase{namespace="$namespace", job="$job"}) == 1
      - title: Members of each policy
        description: How many members are pending, in progress, done or failed, over all the waves.
        unit: short
        legend: '{{policy}} {{state}}'
        query: sum by (policy, state) (max by (policy, wave, state) (steward_rollout_members{namespace="$namespace", job="$job"}))
