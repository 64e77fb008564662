apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: reminder.v2.0.0
spec:
  displayName: Reminder
  version: 2.0.0
  installModes:
    - { type: AllNamespaces, supported: true }
  customresourcedefinitions:
    owned:
      - { name: reminders.reminder.example, kind: Reminder, version: v1 }
  install:
    strategy: deployment
    spec:
      clusterPermissions:
        - serviceAccountName: reminder
          rules:
            - { apiGroups: [reminder.example], resources: [reminders], verbs: [get, list, watch] }
      deployments:
        - name: reminder
          spec:
            selector:
              matchLabels: { app: reminder }
            template:
              metadata:
                labels: { app: reminder }
              spec:
                serviceAccountName: reminder
                containers:
                  - { name: manager, image: 'registry.example/reminder:2.0.0' }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reminders.reminder.example
spec:
  group: reminder.example
  scope: Namespaced
  names: { kind: Reminder, plural: reminders }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                text: { type: string }
                repeat: { type: boolean }
