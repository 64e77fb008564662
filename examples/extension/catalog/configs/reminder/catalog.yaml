schema: olm.package
name: reminder
defaultChannel: stable
---
schema: olm.channel
package: reminder
name: stable
entries:
  - name: reminder.v1.0.0
  - name: reminder.v2.0.0
    replaces: reminder.v1.0.0
---
schema: olm.bundle
package: reminder
name: reminder.v1.0.0
image: registry.example/reminder-bundle:1.0.0
properties:
  - type: olm.package
    value: { packageName: reminder, version: 1.0.0 }
  - type: olm.csv.metadata
    value:
      displayName: Reminder
      annotations: { description: An example of an operator }
      installModes:
        - { type: AllNamespaces, supported: true }
---
schema: olm.bundle
package: reminder
name: reminder.v2.0.0
image: registry.example/reminder-bundle:2.0.0
properties:
  - type: olm.package
    value: { packageName: reminder, version: 2.0.0 }
  - type: olm.csv.metadata
    value:
      displayName: Reminder
      annotations: { description: An example of an operator }
      installModes:
        - { type: AllNamespaces, supported: true }
