# Serves one catalog image through both ClusterCatalog APIs.
# In the sandbox, images under registry.example are pulled from its local registry.
apiVersion: olm.operatorframework.io/v1
kind: ClusterCatalog
metadata:
  name: demo
spec:
  source:
    type: Image
    image:
      ref: registry.example/catalog:latest
      pollIntervalMinutes: 1
---
apiVersion: catalogd.operatorframework.io/v1alpha1
kind: ClusterCatalog
metadata:
  name: demo
spec:
  source:
    type: image
    image:
      ref: registry.example/catalog:latest
      pollInterval: 5s
