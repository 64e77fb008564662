apiVersion: v2
name: steward
description: A Kubernetes control plane that gives every resource a durable Temporal workflow
type: application
# The suffix admits the versions of managed clusters, such as v1.24.17-eks-5e0fdde, which count as pre-releases.
kubeVersion: '>=1.24.0-0'
version: 0.1.0
appVersion: 0.1.0
