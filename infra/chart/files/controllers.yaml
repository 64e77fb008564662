# Written by "npm run generate" from the controllers' modules.
settings:
  - STEWARD_NAMESPACE
  - KEPTN_NAMESPACE
  - CF_IMAGES_NAMESPACE
  - WORKLOADS_NAMESPACE
  - STEWARD_GLOBAL_PULL_SECRET
  - KUBERPAK_NAMESPACE
controllers:
  keptn-workload:
    crds:
      - keptnworkloads.lifecycle.keptn.sh
      - keptnworkloadversions.lifecycle.keptn.sh
      - keptnconfigs.options.keptn.sh
    roles:
      dispatcher:
        - {verbs: [list, watch], group: lifecycle.keptn.sh, resource: keptnworkloads}
        - {verbs: [list, watch], group: lifecycle.keptn.sh, resource: keptnworkloadversions}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: lifecycle.keptn.sh, resource: keptnworkloads}
        - {verbs: [get], group: lifecycle.keptn.sh, resource: keptnworkloadversions}
        - {verbs: [patch], group: lifecycle.keptn.sh, resource: keptnworkloads}
        - {verbs: [get, create, patch], group: '', resource: events}
        - {verbs: [patch], group: lifecycle.keptn.sh, resource: keptnworkloads, subresource: status}
        - {verbs: [create, patch], group: lifecycle.keptn.sh, resource: keptnworkloadversions}
        - {verbs: [list], group: options.keptn.sh, resource: keptnconfigs, namespace: {setting: KEPTN_NAMESPACE, default: keptn-system}}
        - {verbs: [update], group: lifecycle.keptn.sh, resource: keptnworkloads, subresource: finalizers}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
  kpack-image:
    crds:
      - images.kpack.io
    roles:
      dispatcher:
        - {verbs: [list, watch], group: kpack.io, resource: images, namespace: {setting: CF_IMAGES_NAMESPACE}}
        - {verbs: [list, watch], group: apps, resource: statefulsets, namespace: {setting: WORKLOADS_NAMESPACE, default: cf-workloads}}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: kpack.io, resource: images, namespace: {setting: CF_IMAGES_NAMESPACE}}
        - {verbs: [list], group: apps, resource: statefulsets, namespace: {setting: WORKLOADS_NAMESPACE, default: cf-workloads}}
        - {verbs: [patch], group: kpack.io, resource: images, namespace: {setting: CF_IMAGES_NAMESPACE}}
        - {verbs: [get, create, patch], group: '', resource: events, namespace: {setting: CF_IMAGES_NAMESPACE}}
        - {verbs: [list, watch], group: kube-steward.io, resource: changepolicies}
        - {verbs: [list, watch, patch], group: kpack.io, resource: images, namespace: {setting: CF_IMAGES_NAMESPACE}, onlyWith: change-policy}
        - {verbs: [patch], group: apps, resource: statefulsets, namespace: {setting: WORKLOADS_NAMESPACE, default: cf-workloads}}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      cloud-foundry: []
  scaling-group:
    crds:
      - scalinggroups.update.edgeless.systems
      - nodeversions.update.edgeless.systems
    roles:
      dispatcher:
        - {verbs: [list, watch], group: update.edgeless.systems, resource: scalinggroups}
        - {verbs: [list, watch], group: update.edgeless.systems, resource: nodeversions}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: update.edgeless.systems, resource: scalinggroups}
        - {verbs: [get], group: update.edgeless.systems, resource: nodeversions}
        - {verbs: [patch], group: update.edgeless.systems, resource: scalinggroups, subresource: status}
        - {verbs: [get, create, patch], group: '', resource: events, namespace: default}
        - {verbs: [list, watch], group: kube-steward.io, resource: changepolicies}
        - {verbs: [list, watch, patch], group: update.edgeless.systems, resource: scalinggroups, onlyWith: change-policy}
        - {verbs: [list], group: update.edgeless.systems, resource: scalinggroups}
        - {verbs: [list], group: update.edgeless.systems, resource: nodeversions}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      cloud: []
  cluster-catalog:
    crds:
      - clustercatalogs.catalogd.operatorframework.io
    roles:
      dispatcher:
        - {verbs: [list, watch], group: catalogd.operatorframework.io, resource: clustercatalogs}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: catalogd.operatorframework.io, resource: clustercatalogs}
        - {verbs: [patch], group: catalogd.operatorframework.io, resource: clustercatalogs}
        - {verbs: [patch], group: catalogd.operatorframework.io, resource: clustercatalogs, subresource: status}
        - {verbs: [get, create, patch], group: '', resource: events, namespace: default}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      registry:
        - {verbs: [get, list, watch], group: catalogd.operatorframework.io, resource: clustercatalogs}
        - {verbs: [get], group: '', resource: secrets, namespace: {setting: STEWARD_NAMESPACE}}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
  cluster-catalog-v1:
    crds:
      - clustercatalogs.olm.operatorframework.io
    roles:
      dispatcher:
        - {verbs: [list, watch], group: olm.operatorframework.io, resource: clustercatalogs}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: olm.operatorframework.io, resource: clustercatalogs}
        - {verbs: [patch], group: olm.operatorframework.io, resource: clustercatalogs}
        - {verbs: [patch], group: olm.operatorframework.io, resource: clustercatalogs, subresource: status}
        - {verbs: [get, create, patch], group: '', resource: events, namespace: default}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      registry:
        - {verbs: [get, list, watch], group: olm.operatorframework.io, resource: clustercatalogs}
        - {verbs: [get], group: '', resource: secrets, objectSetting: STEWARD_GLOBAL_PULL_SECRET}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
  bundle:
    crds:
      - bundles.olm.operatorframework.io
    roles:
      dispatcher:
        - {verbs: [list, watch], group: olm.operatorframework.io, resource: bundles}
        - {verbs: [list, watch], group: '', resource: configmaps, namespace: {setting: KUBERPAK_NAMESPACE, default: kuberpak-system}}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: olm.operatorframework.io, resource: bundles}
        - {verbs: [list], group: '', resource: configmaps, namespace: {setting: KUBERPAK_NAMESPACE, default: kuberpak-system}}
        - {verbs: [patch], group: olm.operatorframework.io, resource: bundles, subresource: status}
        - {verbs: [get, create, patch], group: '', resource: events, namespace: default}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      registry:
        - {verbs: [list, create, delete], group: '', resource: configmaps, namespace: {setting: KUBERPAK_NAMESPACE, default: kuberpak-system}}
        - {verbs: [get], group: '', resource: namespaces, name: {setting: KUBERPAK_NAMESPACE, default: kuberpak-system}}
        - {verbs: [get], group: '', resource: secrets}
        - {verbs: [update], group: olm.operatorframework.io, resource: bundles, subresource: finalizers}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
  bundle-instance:
    crds:
      - bundleinstances.olm.operatorframework.io
      - bundles.olm.operatorframework.io
    roles:
      dispatcher:
        - {verbs: [list, watch], group: olm.operatorframework.io, resource: bundleinstances}
        - {verbs: [list, watch], group: olm.operatorframework.io, resource: bundles}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: olm.operatorframework.io, resource: bundleinstances}
        - {verbs: [get], group: olm.operatorframework.io, resource: bundles}
        - {verbs: [patch], group: olm.operatorframework.io, resource: bundleinstances, subresource: status}
        - {verbs: [get, create, patch], group: '', resource: events, namespace: default}
        - {verbs: [list, watch], group: kube-steward.io, resource: changepolicies}
        - {verbs: [list, watch, patch], group: olm.operatorframework.io, resource: bundleinstances, onlyWith: change-policy}
        - {verbs: [patch], group: olm.operatorframework.io, resource: bundleinstances}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      helm:
        - {verbs: ['*'], group: '*', resource: '*'}
  cluster-extension:
    crds:
      - clusterextensions.olm.operatorframework.io
      - clustercatalogs.olm.operatorframework.io
    roles:
      dispatcher:
        - {verbs: [list, watch], group: olm.operatorframework.io, resource: clusterextensions}
        - {verbs: [list, watch], group: olm.operatorframework.io, resource: clustercatalogs}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: olm.operatorframework.io, resource: clusterextensions}
        - {verbs: [get], group: olm.operatorframework.io, resource: clustercatalogs}
        - {verbs: [patch], group: olm.operatorframework.io, resource: clusterextensions}
        - {verbs: [patch], group: olm.operatorframework.io, resource: clusterextensions, subresource: status}
        - {verbs: [get, create, patch], group: '', resource: events, namespace: default}
        - {verbs: [list, watch], group: kube-steward.io, resource: changepolicies}
        - {verbs: [list, watch, patch], group: olm.operatorframework.io, resource: clusterextensions, onlyWith: change-policy}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      registry:
        - {verbs: [list], group: olm.operatorframework.io, resource: clustercatalogs}
        - {verbs: [get], group: '', resource: secrets, objectSetting: STEWARD_GLOBAL_PULL_SECRET}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      helm:
        - {verbs: ['*'], group: '*', resource: '*'}
  change-policy:
    crds:
      - changepolicies.kube-steward.io
    roles:
      dispatcher:
        - {verbs: [list, watch], group: kube-steward.io, resource: changepolicies}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
      controller:
        - {verbs: [get], group: kube-steward.io, resource: changepolicies}
        - {verbs: [patch], group: kube-steward.io, resource: changepolicies, subresource: status}
        - {verbs: [get, create, patch], group: '', resource: events, namespace: default}
        - {verbs: [list, watch], group: kube-steward.io, resource: changepolicies}
        - {verbs: [get], group: '', resource: namespaces, name: kube-system}
