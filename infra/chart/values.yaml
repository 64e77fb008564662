# docs/deploy.md explains these.

# Only the roles and permissions that these need are installed. `bundle-instance` needs a role that may do anything.
controllers:
  - keptn-workload
  - kpack-image
  - scaling-group
  - cluster-catalog
  - cluster-catalog-v1
  - bundle
  - bundle-instance

# The controllers whose CRDs to install where the cluster lacks them.
crds: []

# Built from infra/Dockerfile. None is published.
image:
  repository: kube-steward
  # Or a digest. Default: the chart's appVersion.
  tag: ''
  pullSecrets: []

temporal:
  address: temporal-frontend.temporal:7233
  namespace: default
  # A Secret with the key `apiKey`.
  apiKeySecret: ''
  tls:
    # An API key, or any of the three below, turns it on too.
    enabled: false
    # A Secret with `tls.crt` and `tls.key`, for mTLS.
    clientSecret: ''
    # A Secret with `ca.crt`.
    caSecret: ''
    serverName: ''

# The flags of `steward run` with these names.
observeOnly: false
scope:
  namespaces: []
  selector: ''

# Settings for every role, such as WORKLOADS_NAMESPACE. RBAC rules follow the namespaces that they name.
env: {}

# How long a pod may take to finish its work. The grace period follows it.
drainSeconds: 20

# Each also takes env, envFrom, volumes, volumeMounts, serviceAccountAnnotations, podAnnotations and podLabels.
roles:
  dispatcher:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 320Mi }
  controller:
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 512Mi }
  registry:
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 448Mi }
  helm:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 384Mi }
  cloud:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 448Mi }
  cloud-foundry:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 256Mi }

nodeSelector: {}
tolerations: []
priorityClassName: ''

catalog:
  # What statuses tell clients. Default: the Service.
  url: ''
  # A Secret with `tls.crt` and `tls.key`, to serve HTTPS.
  tlsSecret: ''
  # Each `registry` pod's cache, which goes with the pod.
  volume:
    size: 10Gi
    # Default: the node's disk.
    storageClass: ''

# For the Prometheus Operator. The labels are those by which your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}
  # How long resources may stay blocked or deleting.
  stuckFor: 30m

# Scales each role that has a task queue, from its `replicas` up. Needs KEDA 2.17 or later.
keda:
  enabled: false
  maxReplicas: 6
  # Waiting tasks for each replica.
  targetBacklog: 50
