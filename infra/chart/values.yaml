# docs/chart.md explains these values.

# The controllers to run. Only the roles and permissions that they need are installed.
# `bundle-instance` needs a role with full access to the cluster. So does `cluster-extension`, which you can add to
# replace OLM's operator-controller.
controllers:
  - keptn-workload
  - kpack-image
  - scaling-group
  - cluster-catalog
  - cluster-catalog-v1
  - bundle
  - bundle-instance
  - change-policy

# The controllers whose CRDs the chart installs, if the cluster does not have them yet.
crds: []

# No image is published. Build one from infra/Dockerfile.
image:
  repository: kube-steward
  # A tag or a digest. Default: the chart's appVersion.
  tag: ''
  pullSecrets: []

temporal:
  address: temporal-frontend.temporal:7233
  namespace: default
  # A Secret with the key `apiKey`.
  apiKeySecret: ''
  tls:
    # Setting an API key, or any of the three values below, also turns TLS on.
    enabled: false
    # A Secret with `tls.crt` and `tls.key`, for mTLS.
    clientSecret: ''
    # A Secret with `ca.crt`.
    caSecret: ''
    serverName: ''
  # Runs Temporal's development server beside Steward, in place of `address`. It is not for production: it has no
  # authentication, and it loses its data with its pod.
  # It also takes podAnnotations, podLabels, and a role's values for scheduling and security contexts.
  trial:
    enabled: false
    # The Temporal CLI. This version contains server 1.31.0.
    image:
      repository: temporalio/temporal
      tag: 1.7.0
    resources:
      requests: { cpu: 100m, memory: 256Mi }

# These set the `steward run` flags --observe-only, --namespaces and --selector.
# With `observeOnly`, the chart grants read permissions only.
observeOnly: false
scope:
  namespaces: []
  selector: ''

# Environment variables for every role, such as WORKLOADS_NAMESPACE. RBAC rules use the namespaces set here.
# A value is either text or `{ valueFrom: ... }`.
env: {}

# How long a stopping pod may take to finish its work. The termination grace period is derived from this.
drainSeconds: 20

# `split` runs each role as a Deployment with its own permissions. `single` runs all roles in one Deployment.
layout: split

# Each role also takes env, envFrom, volumes, volumeMounts, serviceAccountAnnotations, podAnnotations, podLabels and
# extraEgress, and its own version of each value below from nodeSelector to securityContext.
roles:
  dispatcher:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 256Mi }
  controller:
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 320Mi }
  cloud-foundry:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 256Mi }
  cloud:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 320Mi }
  registry:
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 320Mi }
  helm:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 384Mi }

# The Deployment of `layout: single`. It takes the same values as a role. Its size and scheduling come from here alone,
# and the roles' other values, such as their credentials, are merged into it.
single:
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 512Mi }

# These apply to every pod, unless its role has its own.
nodeSelector: {}
tolerations: []
affinity: {}
# A constraint without a labelSelector selects the pods of its own Deployment.
topologySpreadConstraints:
  - { topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway }
priorityClassName: ''

# These are merged into contexts that meet the `restricted` Pod Security level, with 1000 as user, group and fsGroup.
podSecurityContext: {}
securityContext: {}
# Leaves the user, the group and the fsGroup unset, so that OpenShift can choose them.
platformAssignsUser: false

# Labels for every object and pod. They are never part of a selector.
commonLabels: {}

catalog:
  # The base URL that a catalog's status gives to clients. Default: the Service's URL.
  url: ''
  # A Secret with `tls.crt` and `tls.key`, to serve HTTPS.
  tlsSecret: ''
  # A Secret with `ca.crt`, which `cluster-extension` trusts when it reads catalogs over HTTPS from another server.
  caSecret: ''
  # The cache of each `registry` pod. It is deleted with the pod. Unpacking an image can briefly take twice
  # STEWARD_IMAGE_MAX_BYTES, which is 8 GiB by default.
  volume:
    size: 20Gi
    # Default: the node's disk.
    storageClass: ''

# One NetworkPolicy for each Deployment. Each list whose name ends in `From` holds peers, and an empty one admits nobody.
networkPolicy:
  enabled: false
  # Who may read metrics and health. Default: any pod in the cluster.
  metricsFrom:
    - namespaceSelector: {}
  # Who may read catalogs, besides Steward. Default: any pod in the cluster.
  catalogsFrom:
    - namespaceSelector: {}
  # Who may use the trial Temporal, besides Steward. That has its NetworkPolicy even if `enabled` is false.
  temporalFrom: []
  # Denies all egress but DNS, Steward's own servers, these lists of egress rules, and each role's `extraEgress`.
  egress:
    enabled: false
    # Required. Only roles that have permissions in the cluster get these rules.
    apiServer: []
    # Required, except with the trial Temporal.
    temporal: []
    # For every role, such as a proxy or a collector of traces.
    extra: []

# These need the Prometheus Operator. Set the labels that your Prometheus selects ServiceMonitors and rules by.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}
  # How long resources may go without converging before an alert fires.
  stuckFor: 30m
  # How long a workflow may owe a pass before an alert fires. Keep it above your longest pass.
  behindFor: 15m
  # Where your team can read docs/runbooks.md, such as in your copy of the repository. Each alert links to its section.
  # Default: that path, which a browser cannot open.
  runbookUrl: ''

# A Grafana dashboard, in a ConfigMap for Grafana's sidecar. It has the label `grafana_dashboard: "1"`, and these.
dashboard:
  enabled: false
  labels: {}
  annotations: {}
  # A namespace that the sidecar searches. Default: the release's.
  namespace: ''

# Scales each Deployment that has a task queue, with its `replicas` as the minimum. Needs KEDA 2.18 or later.
keda:
  enabled: false
  maxReplicas: 6
  # The target number of waiting tasks per replica.
  targetBacklog: 50
