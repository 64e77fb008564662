# One scaling group in each cloud. An image works in only one cloud, so each group has its own NodeVersion.
apiVersion: update.edgeless.systems/v1alpha1
kind: NodeVersion
metadata:
  name: aws
spec:
  image: ami-00000002
---
apiVersion: update.edgeless.systems/v1alpha1
kind: ScalingGroup
metadata:
  name: aws-workers
spec:
  nodeImage: aws
  groupId: workers
---
apiVersion: update.edgeless.systems/v1alpha1
kind: NodeVersion
metadata:
  name: gcp
spec:
  image: projects/sandbox/global/images/node-2
---
apiVersion: update.edgeless.systems/v1alpha1
kind: ScalingGroup
metadata:
  name: gcp-workers
spec:
  nodeImage: gcp
  groupId: projects/sandbox/zones/europe-west3-b/instanceGroupManagers/workers
---
apiVersion: update.edgeless.systems/v1alpha1
kind: NodeVersion
metadata:
  name: azure
spec:
  image: /communityGalleries/sandbox/images/node/versions/2.0.0
---
apiVersion: update.edgeless.systems/v1alpha1
kind: ScalingGroup
metadata:
  name: azure-workers
spec:
  nodeImage: azure
  groupId: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/workers
