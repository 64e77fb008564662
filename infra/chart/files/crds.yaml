---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: keptnworkloads.lifecycle.keptn.sh
spec:
  group: lifecycle.keptn.sh
  scope: Namespaced
  names:
    kind: KeptnWorkload
    plural: keptnworkloads
    singular: keptnworkload
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: AppName
          jsonPath: .spec.app
        - type: string
          name: Version
          jsonPath: .spec.version
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                app:
                  type: string
                  description: The Keptn app that the workload is part of.
                version:
                  type: string
                  description: The version being deployed.
                resourceReference:
                  type: object
                  properties:
                    uid:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                    - uid
                    - kind
                    - name
                  description: The ReplicaSet, StatefulSet or other object that runs the pods.
                preDeploymentTasks:
                  type: array
                  items:
                    type: string
                postDeploymentTasks:
                  type: array
                  items:
                    type: string
                preDeploymentEvaluations:
                  type: array
                  items:
                    type: string
                postDeploymentEvaluations:
                  type: array
                  items:
                    type: string
                metadata:
                  type: object
                  additionalProperties:
                    type: string
              required:
                - app
                - version
                - resourceReference
            status:
              type: object
              properties:
                currentVersion:
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: keptnworkloadversions.lifecycle.keptn.sh
spec:
  group: lifecycle.keptn.sh
  scope: Namespaced
  names:
    kind: KeptnWorkloadVersion
    plural: keptnworkloadversions
    singular: keptnworkloadversion
    shortNames:
      - kwv
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: AppName
          jsonPath: .spec.app
        - type: string
          name: WorkloadName
          jsonPath: .spec.workloadName
        - type: string
          name: WorkloadVersion
          jsonPath: .spec.version
        - type: string
          name: Phase
          jsonPath: .status.currentPhase
        - type: string
          name: PreDeploymentStatus
          jsonPath: .status.preDeploymentStatus
          priority: 1
        - type: string
          name: PreDeploymentEvaluationStatus
          jsonPath: .status.preDeploymentEvaluationStatus
          priority: 1
        - type: string
          name: DeploymentStatus
          jsonPath: .status.deploymentStatus
          priority: 1
        - type: string
          name: PostDeploymentStatus
          jsonPath: .status.postDeploymentStatus
          priority: 1
        - type: string
          name: PostDeploymentEvaluationStatus
          jsonPath: .status.postDeploymentEvaluationStatus
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                app:
                  type: string
                  description: The Keptn app that the workload is part of.
                version:
                  type: string
                  description: The version being deployed.
                resourceReference:
                  type: object
                  properties:
                    uid:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                    - uid
                    - kind
                    - name
                  description: The ReplicaSet, StatefulSet or other object that runs the pods.
                preDeploymentTasks:
                  type: array
                  items:
                    type: string
                postDeploymentTasks:
                  type: array
                  items:
                    type: string
                preDeploymentEvaluations:
                  type: array
                  items:
                    type: string
                postDeploymentEvaluations:
                  type: array
                  items:
                    type: string
                metadata:
                  type: object
                  additionalProperties:
                    type: string
                workloadName:
                  type: string
                previousVersion:
                  type: string
                traceId:
                  type: object
                  additionalProperties:
                    type: string
              required:
                - app
                - version
                - resourceReference
                - workloadName
            status:
              type: object
              properties:
                status:
                  default: Pending
                  type: string
                currentPhase:
                  type: string
                preDeploymentStatus:
                  default: Pending
                  type: string
                preDeploymentTaskStatus:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      definitionName:
                        type: string
                      status:
                        default: Pending
                        type: string
                      startTime:
                        type: string
                        format: date-time
                      endTime:
                        type: string
                        format: date-time
                preDeploymentEvaluationStatus:
                  default: Pending
                  type: string
                preDeploymentEvaluationTaskStatus:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      definitionName:
                        type: string
                      status:
                        default: Pending
                        type: string
                      startTime:
                        type: string
                        format: date-time
                      endTime:
                        type: string
                        format: date-time
                deploymentStatus:
                  default: Pending
                  type: string
                postDeploymentStatus:
                  default: Pending
                  type: string
                postDeploymentTaskStatus:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      definitionName:
                        type: string
                      status:
                        default: Pending
                        type: string
                      startTime:
                        type: string
                        format: date-time
                      endTime:
                        type: string
                        format: date-time
                postDeploymentEvaluationStatus:
                  default: Pending
                  type: string
                postDeploymentEvaluationTaskStatus:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      definitionName:
                        type: string
                      status:
                        default: Pending
                        type: string
                      startTime:
                        type: string
                        format: date-time
                      endTime:
                        type: string
                        format: date-time
                startTime:
                  type: string
                  format: date-time
                deploymentStartTime:
                  type: string
                  format: date-time
                endTime:
                  type: string
                  format: date-time
                appContextMetadata:
                  type: object
                  additionalProperties:
                    type: string
                phaseTraceIDs:
                  type: object
                  additionalProperties:
                    type: object
                    additionalProperties:
                      type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: keptnconfigs.options.keptn.sh
spec:
  group: options.keptn.sh
  scope: Namespaced
  names:
    kind: KeptnConfig
    plural: keptnconfigs
    singular: keptnconfig
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                cloudEventsEndpoint:
                  type: string
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: images.kpack.io
spec:
  group: kpack.io
  scope: Namespaced
  names:
    kind: Image
    plural: images
    singular: image
    shortNames:
      - cnbimage
      - cnbimages
      - img
      - imgs
    categories:
      - kpack
  versions:
    - name: v1alpha1
      served: true
      storage: false
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: LatestImage
          jsonPath: .status.latestImage
        - type: string
          name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status:
              type: object
              properties: {}
              x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-preserve-unknown-fields: true
    - name: v1alpha2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: LatestImage
          jsonPath: .status.latestImage
        - type: string
          name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status:
              type: object
              properties: {}
              x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scalinggroups.update.edgeless.systems
spec:
  group: update.edgeless.systems
  scope: Cluster
  names:
    kind: ScalingGroup
    plural: scalinggroups
    singular: scalinggroup
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: NodeVersion
          jsonPath: .spec.nodeImage
        - type: string
          name: Outdated
          jsonPath: .status.conditions[?(@.type=="Outdated")].status
        - type: string
          name: Image
          jsonPath: .status.imageReference
        - type: string
          name: Group
          jsonPath: .spec.groupId
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                nodeImage:
                  description: The name of a NodeVersion.
                  type: string
                groupId:
                  description: The cloud's ID of the group.
                  type: string
                autoscalerGroupName:
                  type: string
                nodeGroupName:
                  type: string
                autoscaling:
                  type: boolean
                min:
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
                  format: int32
                max:
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
                  format: int32
                role:
                  type: string
                  enum:
                    - Worker
                    - ControlPlane
            status:
              type: object
              properties:
                imageReference:
                  description: The image last read from the cloud.
                  type: string
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                observedGeneration:
                  type: integer
                  format: int64
                  default: -1
                  description: The generation that the last pass acted on.
              required:
                - conditions
              default:
                conditions: []
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeversions.update.edgeless.systems
spec:
  group: update.edgeless.systems
  scope: Cluster
  names:
    kind: NodeVersion
    plural: nodeversions
    singular: nodeversion
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: Image
          jsonPath: .spec.image
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                image:
                  description: The image that new machines should boot.
                  type: string
                imageVersion:
                  type: string
                kubernetesComponentsReference:
                  type: string
                kubernetesClusterVersion:
                  type: string
            status:
              type: object
              properties:
                outdated:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                upToDate:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                donors:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                heirs:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                mints:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                awaitingAnnotation:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                pending:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                obsolete:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                invalid:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                      resourceVersion:
                        type: string
                      fieldPath:
                        type: string
                budget:
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
                  format: int32
                activeclusterversionupgrade:
                  type: boolean
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
              required:
                - budget
                - activeclusterversionupgrade
                - conditions
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercatalogs.catalogd.operatorframework.io
spec:
  group: catalogd.operatorframework.io
  scope: Cluster
  names:
    kind: ClusterCatalog
    plural: clustercatalogs
    singular: clustercatalog
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: Phase
          jsonPath: .status.phase
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                source:
                  type: object
                  properties:
                    type:
                      type: string
                      enum:
                        - image
                    image:
                      type: object
                      properties:
                        ref:
                          type: string
                          description: The image that holds the catalog, by tag or by digest.
                        pollInterval:
                          description: How often to look at the tag.
                          type: string
                          format: duration
                        pullSecret:
                          description: A Secret in Steward's namespace.
                          type: string
                        insecureSkipTLSVerify:
                          description: Accept any certificate from this image's registry.
                          type: boolean
                      required:
                        - ref
                      x-kubernetes-validations:
                        - message: a digest cannot be polled
                          rule: '!has(self.pollInterval) || !self.ref.contains(''@sha256:'')'
                  required:
                    - type
                  x-kubernetes-validations:
                    - message: the source needs an image
                      rule: has(self.image)
              required:
                - source
            status:
              type: object
              properties:
                phase:
                  type: string
                contentURL:
                  type: string
                observedGeneration:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                resolvedSource:
                  type: object
                  properties:
                    type:
                      type: string
                    image:
                      type: object
                      properties:
                        ref:
                          type: string
                        resolvedRef:
                          type: string
                        lastPollAttempt:
                          type: string
                          format: date-time
                        pullSecret:
                          type: string
                      required:
                        - ref
                        - resolvedRef
                        - lastPollAttempt
                  required:
                    - type
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercatalogs.olm.operatorframework.io
spec:
  group: olm.operatorframework.io
  scope: Cluster
  names:
    kind: ClusterCatalog
    plural: clustercatalogs
    singular: clustercatalog
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: date
          name: LastUnpacked
          jsonPath: .status.lastUnpacked
        - type: string
          name: Serving
          jsonPath: .status.conditions[?(@.type=="Serving")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                source:
                  type: object
                  properties:
                    type:
                      type: string
                      enum:
                        - Image
                    image:
                      type: object
                      properties:
                        ref:
                          type: string
                          maxLength: 1000
                          x-kubernetes-validations:
                            - message: it must start with a registry
                              rule: self.matches(r'^[a-zA-Z0-9]+\b')
                            - message: it must have a repository in lower case after the registry
                              rule: self.matches('/[a-z0-9]')
                            - message: it must end in a digest, or in a tag of at most 127 letters, digits, "_", "." or "-"
                              rule: self.matches('@.*:') || self.matches(r':\w[\w.-]{0,126}$')
                            - message: a digest is an algorithm, ":" and at least 32 hexadecimal digits
                              rule: '!self.matches(''@.*:'') || self.matches(''(?i)@[a-z][a-z0-9]*([-_+.][a-z][a-z0-9]*)*:[0-9a-f]{32,}$'')'
                          description: The image that holds the catalog, with its registry, by tag or by digest.
                        pollIntervalMinutes:
                          description: How often to look at the tag.
                          type: integer
                          minimum: 1
                          maximum: 9007199254740991
                      required:
                        - ref
                      x-kubernetes-validations:
                        - message: a digest cannot be polled
                          rule: '!has(self.pollIntervalMinutes) || !self.ref.matches(''@.*:'')'
                  required:
                    - type
                  x-kubernetes-validations:
                    - message: the source needs an image
                      rule: has(self.image)
                availabilityMode:
                  default: Available
                  description: Whether to serve it.
                  type: string
                  enum:
                    - Unavailable
                    - Available
                priority:
                  default: 0
                  description: Consumers prefer the catalog with the higher one.
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
              required:
                - source
            status:
              type: object
              properties:
                resolvedSource:
                  type: object
                  properties:
                    type:
                      type: string
                      enum:
                        - Image
                    image:
                      type: object
                      properties:
                        ref:
                          type: string
                          maxLength: 1000
                          x-kubernetes-validations:
                            - message: it must start with a registry
                              rule: self.matches(r'^[a-zA-Z0-9]+\b')
                            - message: it must have a repository in lower case after the registry
                              rule: self.matches('/[a-z0-9]')
                            - message: it must end in a digest, or in a tag of at most 127 letters, digits, "_", "." or "-"
                              rule: self.matches('@.*:') || self.matches(r':\w[\w.-]{0,126}$')
                            - message: a digest is an algorithm, ":" and at least 32 hexadecimal digits
                              rule: '!self.matches(''@.*:'') || self.matches(''(?i)@[a-z][a-z0-9]*([-_+.][a-z][a-z0-9]*)*:[0-9a-f]{32,}$'')'
                            - message: it must end in a digest
                              rule: self.matches('@.*:')
                      required:
                        - ref
                  required:
                    - type
                    - image
                urls:
                  type: object
                  properties:
                    base:
                      type: string
                      maxLength: 525
                      x-kubernetes-validations:
                        - message: it must be an HTTP or HTTPS URL
                          rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                  required:
                    - base
                lastUnpacked:
                  type: string
                  format: date-time
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                observedGeneration:
                  type: integer
                  format: int64
                  default: -1
                  description: The generation that the last pass acted on.
              default:
                observedGeneration: -1
          required:
            - spec
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundles.olm.operatorframework.io
spec:
  group: olm.operatorframework.io
  scope: Cluster
  names:
    kind: Bundle
    plural: bundles
    singular: bundle
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: Image
          jsonPath: .spec.image
        - type: string
          name: Phase
          jsonPath: .status.phase
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                provisionerClassName:
                  type: string
                image:
                  type: string
                imagePullSecrets:
                  type: array
                  items:
                    type: object
                    properties:
                      namespace:
                        type: string
                      name:
                        type: string
                    required:
                      - namespace
                      - name
              required:
                - provisionerClassName
                - image
            status:
              type: object
              properties:
                phase:
                  type: string
                digest:
                  type: string
                info:
                  type: object
                  properties:
                    package:
                      type: string
                    name:
                      type: string
                    version:
                      type: string
                    objects:
                      type: array
                      items:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          configMapRef:
                            type: object
                            properties:
                              name:
                                type: string
                        required:
                          - apiVersion
                          - kind
                          - name
                          - namespace
                          - configMapRef
                  required:
                    - package
                    - name
                    - version
                observedGeneration:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
              default:
                observedGeneration: -1
          required:
            - spec
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundleinstances.olm.operatorframework.io
spec:
  group: olm.operatorframework.io
  scope: Cluster
  names:
    kind: BundleInstance
    plural: bundleinstances
    singular: bundleinstance
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: Desired Bundle
          jsonPath: .spec.bundleName
        - type: string
          name: Installed Bundle
          jsonPath: .status.installedBundleName
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                provisionerClassName:
                  type: string
                bundleName:
                  type: string
              required:
                - provisionerClassName
                - bundleName
            status:
              type: object
              properties:
                installedBundleName:
                  type: string
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                observedGeneration:
                  type: integer
                  format: int64
                  default: -1
                  description: The generation that the last pass acted on.
              default:
                observedGeneration: -1
          required:
            - spec
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterextensions.olm.operatorframework.io
spec:
  group: olm.operatorframework.io
  scope: Cluster
  names:
    kind: ClusterExtension
    plural: clusterextensions
    singular: clusterextension
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: Installed Bundle
          jsonPath: .status.install.bundle.name
        - type: string
          name: Version
          jsonPath: .status.install.bundle.version
        - type: string
          name: Installed
          jsonPath: .status.conditions[?(@.type=='Installed')].status
        - type: string
          name: Progressing
          jsonPath: .status.conditions[?(@.type=='Progressing')].status
        - type: string
          name: Available
          jsonPath: .status.conditions[?(@.type=='Available')].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                namespace:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - rule: oldSelf == self
                      message: it cannot change; create another extension instead
                  description: Where to install the operator. It must exist.
                source:
                  type: object
                  properties:
                    sourceType:
                      type: string
                      enum:
                        - Catalog
                    catalog:
                      type: object
                      properties:
                        packageName:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$
                          x-kubernetes-validations:
                            - rule: oldSelf == self
                              message: it cannot change; create another extension instead
                          description: The package to install.
                        version:
                          description: 'The versions to choose from. Default: all.'
                          type: string
                          maxLength: 64
                          x-kubernetes-validations:
                            - rule: self.matches(r'^\s*(!=|[<>]?=|=?[<>]|~>?|\^)?\s*v?([0xX*|]|[1-9][0-9]*)(\.([0xX]|[1-9][0-9]*))?(\.([0xX*]|[1-9][0-9]*))?(-[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*)?(\+[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*)?((\s|\s*(,|\|\|))\s*(!=|[<>]?=|=?[<>]|~>?|\^)?\s*v?([0xX]|[1-9][0-9]*)(\.([0xX*]|[1-9][0-9]*))?(\.([0xX]|[1-9][0-9]*))?(-[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*)?(\+[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*)?)*\s*$')
                              message: it must be a version or a range, such as 1.2.3, 1.2.x, ~1.2 or ">=1.2, <2 || 3.x"; write a wildcard as x
                        channels:
                          description: 'The channels to choose from. Default: all.'
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$
                        selector:
                          description: 'The labels of the ClusterCatalogs to look in. Default: all catalogs.'
                          type: object
                          properties:
                            matchLabels:
                              type: object
                              additionalProperties:
                                type: string
                            matchExpressions:
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - key
                                  - operator
                          x-kubernetes-map-type: atomic
                        upgradeConstraintPolicy:
                          default: CatalogProvided
                          description: SelfCertified allows any version, and not only the successors that the catalog names.
                          type: string
                          enum:
                            - CatalogProvided
                            - SelfCertified
                      required:
                        - packageName
                  required:
                    - sourceType
                    - catalog
                install:
                  type: object
                  properties:
                    preflight:
                      type: object
                      properties:
                        crdUpgradeSafety:
                          type: object
                          properties:
                            enforcement:
                              type: string
                              enum:
                                - None
                                - Strict
                              description: None allows CRD changes that may harm stored objects.
                          required:
                            - enforcement
                      required:
                        - crdUpgradeSafety
                  required:
                    - preflight
                serviceAccount:
                  description: 'An account in that namespace, as which to write the operator''s objects. Default: Steward''s own.'
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$
                      x-kubernetes-validations:
                        - rule: oldSelf == self
                          message: it cannot change; create another extension instead
                  minProperties: 1
                config:
                  type: object
                  properties:
                    configType:
                      type: string
                      enum:
                        - Inline
                    inline:
                      type: object
                      properties: {}
                      minProperties: 1
                      description: Its key watchNamespace limits the operator to one namespace.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                    - configType
                    - inline
              required:
                - namespace
                - source
            status:
              type: object
              properties:
                install:
                  description: The bundle that is installed.
                  type: object
                  properties:
                    bundle:
                      type: object
                      properties:
                        name:
                          type: string
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$
                        version:
                          type: string
                          pattern: ^[0-9]
                      required:
                        - name
                        - version
                  required:
                    - bundle
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                observedGeneration:
                  type: integer
                  format: int64
                  default: -1
                  description: The generation that the last pass acted on.
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: changepolicies.kube-steward.io
spec:
  group: kube-steward.io
  scope: Cluster
  names:
    kind: ChangePolicy
    plural: changepolicies
    singular: changepolicy
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: Controller
          jsonPath: .spec.controller
        - type: string
          name: Phase
          jsonPath: .status.phase
        - type: string
          name: Message
          jsonPath: .status.message
        - type: string
          name: Approval
          jsonPath: .status.pendingApproval.id
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                controller:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                  description: The controller whose changes the policy holds.
                selector:
                  description: 'Default: all of the controller''s resources.'
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            minLength: 1
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                          values:
                            type: array
                            items:
                              type: string
                        required:
                          - key
                          - operator
                    namespaces:
                      description: Selects only resources in these namespaces.
                      minItems: 1
                      type: array
                      items:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                namespaces:
                  description: Limits the policy to resources in these namespaces.
                  minItems: 1
                  type: array
                  items:
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                waves:
                  description: A resource is in the first wave that selects it, or else in a last wave named rest.
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      selector:
                        description: 'Default: all the members that no earlier wave selects.'
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                                - key
                                - operator
                          namespaces:
                            description: Selects only resources in these namespaces.
                            minItems: 1
                            type: array
                            items:
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      soak:
                        description: How long the changed members must stay converged before the next wave.
                        type: string
                        maxLength: 32
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$
                      verify:
                        description: Each query must return samples, none of them 0 or NaN.
                        maxItems: 10
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                            prometheus:
                              type: string
                              minLength: 1
                              maxLength: 4096
                              description: A PromQL query.
                          required:
                            - name
                            - prometheus
                      approval:
                        description: Whether a person must approve the changes of this wave.
                        type: boolean
                      maxConcurrent:
                        x-kubernetes-int-or-string: true
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                        maxLength: 4
                        description: 'How many changes may be under way, as a number or a percentage of the wave. Default: no limit.'
                        x-kubernetes-validations:
                          - rule: 'type(self) == int ? self >= 1 : self.matches(''^([1-9][0-9]?|100)%$'')'
                            message: must be a number of at least 1, or a percentage from 1% to 100%
                    required:
                      - name
                  x-kubernetes-validations:
                    - rule: self.all(a, self.exists_one(b, a.name == b.name))
                      message: two waves have the same name
                maxFailures:
                  description: 'With more failed changes, the policy halts. Default: 0.'
                  type: integer
                  minimum: 0
                  maximum: 9007199254740991
                timeout:
                  description: 'How long one change may take to converge. Default: 30m.'
                  type: string
                  maxLength: 32
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$
                windows:
                  description: 'When changes may start. Default: always.'
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      cron:
                        type: string
                        maxLength: 128
                        description: When the window opens, as five fields of cron.
                      duration:
                        type: string
                        maxLength: 32
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$
                      timeZone:
                        description: 'An IANA time zone. Default: UTC.'
                        type: string
                        maxLength: 64
                    required:
                      - cron
                      - duration
                paused:
                  description: While this is true, no change starts.
                  type: boolean
              required:
                - controller
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Idle
                    - Progressing
                    - Soaking
                    - AwaitingApproval
                    - AwaitingWindow
                    - Paused
                    - Halted
                message:
                  description: What the policy is doing, or waiting for.
                  type: string
                waves:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      total:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                      pending:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                      inProgress:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                      done:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                      failed:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - name
                      - total
                      - pending
                      - inProgress
                      - done
                      - failed
                pendingApproval:
                  type: object
                  properties:
                    id:
                      type: string
                      description: The value of the annotation kube-steward.io/approve that gives this approval.
                    wave:
                      type: string
                    changes:
                      type: array
                      items:
                        type: object
                        properties:
                          from:
                            type: string
                          to:
                            type: string
                        required:
                          - from
                          - to
                    omitted:
                      description: How many more changes the approval is for.
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                  required:
                    - id
                    - wave
                    - changes
                members:
                  description: The program that runs the controller, and the type of its resources.
                  type: object
                  properties:
                    program:
                      type: string
                    apiVersion:
                      type: string
                    resource:
                      type: string
                  required:
                    - program
                    - apiVersion
                    - resource
                rollout:
                  description: Steward's own record of the unfinished rollout.
                  type: object
                  properties:
                    id:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    startedAt:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    wave:
                      type: string
                    rollCall:
                      type: object
                      properties:
                        id:
                          type: integer
                          minimum: -9007199254740991
                          maximum: 9007199254740991
                        wave:
                          type: string
                      required:
                        - id
                    approval:
                      type: object
                      properties:
                        id:
                          type: string
                        wave:
                          type: string
                        salt:
                          type: integer
                          minimum: -9007199254740991
                          maximum: 9007199254740991
                      required:
                        - id
                        - wave
                        - salt
                    salt:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    verifications:
                      type: array
                      items:
                        type: object
                        properties:
                          wave:
                            type: string
                          subject:
                            type: string
                          result:
                            type: string
                            enum:
                              - Passed
                              - Failed
                              - NoAnswer
                              - Invalid
                          message:
                            type: string
                          at:
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                          failedUpTo:
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                          recoveredAt:
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                        required:
                          - wave
                          - subject
                          - result
                          - at
                    issuing:
                      type: array
                      items:
                        type: object
                        properties:
                          uid:
                            type: string
                          request:
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                          ticket:
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                          wave:
                            type: string
                          generation:
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                        required:
                          - uid
                          - request
                          - ticket
                          - wave
                          - generation
                  required:
                    - id
                    - startedAt
                    - salt
                sequence:
                  description: The last number that the policy has used to put its decisions in order.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                observedVersion:
                  description: The newest resourceVersion among the members that it has seen.
                  type: string
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                observedGeneration:
                  type: integer
                  format: int64
                  default: -1
                  description: The generation that the last pass acted on.
              default:
                observedGeneration: -1
          required:
            - spec
          x-kubernetes-validations:
            - rule: '!has(oldSelf.status) || !has(oldSelf.status.members) || self.spec.controller == oldSelf.spec.controller'
              message: spec.controller cannot change once the policy has found its controller
