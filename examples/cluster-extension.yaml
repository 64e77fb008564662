# Installs an operator by the name of its package. The sandbox builds the catalog and its two bundles from the folders
# in extension/.
apiVersion: olm.operatorframework.io/v1
kind: ClusterCatalog
metadata:
  name: operators
spec:
  source:
    type: Image
    image:
      ref: registry.example/operators:latest
---
# An extension never creates its namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: reminder-system
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata:
  name: reminder
spec:
  namespace: reminder-system
  source:
    sourceType: Catalog
    catalog:
      packageName: reminder
      # Without a version, the extension takes the newest one, and follows the catalog's upgrades.
      version: 1.x
