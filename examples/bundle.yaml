# This CRD stands in for the one that OLM installs. Without OLM, nothing acts on a ClusterServiceVersion, so no
# operator pod starts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterserviceversions.operators.coreos.com
spec:
  group: operators.coreos.com
  scope: Namespaced
  names: { kind: ClusterServiceVersion, plural: clusterserviceversions, shortNames: [csv] }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
# The sandbox builds these two images from the folders bundle/v1 and bundle/v2.
apiVersion: olm.operatorframework.io/v1alpha1
kind: Bundle
metadata:
  name: greeter-v1
spec:
  provisionerClassName: kuberpak.io/registry+v1
  image: registry.example/greeter:v1
---
apiVersion: olm.operatorframework.io/v1alpha1
kind: Bundle
metadata:
  name: greeter-v2
spec:
  provisionerClassName: kuberpak.io/registry+v1
  image: registry.example/greeter:v2
---
apiVersion: olm.operatorframework.io/v1alpha1
kind: BundleInstance
metadata:
  name: greeter
spec:
  provisionerClassName: kuberpak.io/registry+v1
  bundleName: greeter-v1
