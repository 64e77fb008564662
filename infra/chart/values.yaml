# docs/deploy.md explains these values.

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

# These set the `steward run` flags --observe-only, --namespaces and --selector.
observeOnly: false
scope:
  namespaces: []
  selector: ''

# Environment variables for every role, such as WORKLOADS_NAMESPACE. RBAC rules use the namespaces set here.
env: {}

# How long a stopping pod may take to finish its work. The termination grace period is derived from this.
drainSeconds: 20

# Each role also takes env, envFrom, volumes, volumeMounts, serviceAccountAnnotations, podAnnotations and podLabels.
roles:
  dispatcher:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 320Mi }
  controller:
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 512Mi }
  cloud-foundry:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 256Mi }
  cloud:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 448Mi }
  registry:
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 448Mi }
  helm:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 384Mi }

nodeSelector: {}
tolerations: []
priorityClassName: ''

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

# Scales each role that has a task queue, with its `replicas` as the minimum. Needs KEDA 2.17 or later.
keda:
  enabled: false
  maxReplicas: 6
  # The target number of waiting tasks per replica.
  targetBacklog: 50
