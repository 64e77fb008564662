# A running Cloud Foundry app and its kpack Image.
# Steward starts a rollout when the status of the Image reports a rebase.
apiVersion: v1
kind: Namespace
metadata:
  name: cf-workloads
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: billing-web
  namespace: cf-workloads
  labels: &labels
    cloudfoundry.org/app_guid: app-1
    cloudfoundry.org/process_type: web
spec:
  serviceName: billing-web
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: opi
          image: registry.example/billing:stack-1
---
apiVersion: kpack.io/v1alpha2
kind: Image
metadata:
  name: billing
  namespace: cf-workloads
  labels:
    cloudfoundry.org/app_guid: app-1
    cloudfoundry.org/droplet_guid: droplet-1
spec:
  tag: registry.example/billing
