# Three scaling groups share one NodeVersion. The policy lets a new image reach the canary first, and the other two one
# at a time, after a soak and an approval.
apiVersion: update.edgeless.systems/v1alpha1
kind: NodeVersion
metadata:
  name: fleet
spec:
  image: ami-00000002
---
apiVersion: update.edgeless.systems/v1alpha1
kind: ScalingGroup
metadata:
  name: fleet-canary
  labels: { fleet: demo, track: canary }
spec:
  nodeImage: fleet
  groupId: fleet-canary
---
apiVersion: update.edgeless.systems/v1alpha1
kind: ScalingGroup
metadata:
  name: fleet-a
  labels: { fleet: demo }
spec:
  nodeImage: fleet
  groupId: fleet-a
---
apiVersion: update.edgeless.systems/v1alpha1
kind: ScalingGroup
metadata:
  name: fleet-b
  labels: { fleet: demo }
spec:
  nodeImage: fleet
  groupId: fleet-b
---
apiVersion: kube-steward.io/v1alpha1
kind: ChangePolicy
metadata:
  name: fleet
spec:
  controller: scaling-group
  selector: { matchLabels: { fleet: demo } }
  waves:
    - name: canary
      selector: { matchLabels: { track: canary } }
      soak: 5s
    - name: main
      approval: true
      maxConcurrent: 1
