# Steward keeps one KeptnWorkloadVersion for each version of this workload. The first one is named web-1.0.0.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: lifecycle.keptn.sh/v1
kind: KeptnWorkload
metadata:
  name: web
  namespace: shop
spec:
  app: shop
  version: 1.0.0
  preDeploymentTasks:
    - check-database
  resourceReference:
    kind: ReplicaSet
    name: web-6d4cf56db6
    uid: 0b9c1d0e-52a7-4f0b-9a63-3f1f6c7e8d21
