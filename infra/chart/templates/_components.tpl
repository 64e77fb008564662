{{/*
A component is one of Steward's Deployments, with its ServiceAccount: a role in the split layout, and `all` in the single
layout. This maps each component's name to the `roles` that it runs, its `permissions` by namespace, and its `own` values.
*/}}
{{- define "steward.components" -}}
{{- include "steward.checkPlacingSettings" . }}
{{- $roles := include "steward.roles" . | fromYaml }}
{{- $components := dict }}
{{- if eq (toString .Values.layout) "single" }}
  {{- $names := keys $roles | sortAlpha }}
  {{- $permissions := dict }}
  {{- range $places := $roles }}
    {{- range $place, $rules := $places }}
      {{- $_ := set $permissions $place (concat (get $permissions $place | default list) $rules | uniq) }}
    {{- end }}
  {{- end }}
  {{- $own := include "steward.singleValues" (dict "root" . "roles" $names) | fromJson }}
  {{- $_ := set $components "all" (dict "roles" $names "permissions" $permissions "own" $own) }}
{{- else }}
  {{- range $role, $permissions := $roles }}
    {{- $_ := set $components $role (dict "roles" (list $role) "permissions" $permissions "own" (get $.Values.roles $role)) }}
  {{- end }}
{{- end }}
{{- toJson $components }}
{{- end }}

{{/* Takes `root` and `role`. Returns the name of the component that runs the role. */}}
{{- define "steward.componentOf" -}}
{{ ternary "all" .role (eq (toString .root.Values.layout) "single") }}
{{- end }}

{{/* RBAC rules are derived from some settings, so the chart must see one value of each. */}}
{{- define "steward.checkPlacingSettings" -}}
{{- $blocks := dict "single" (.Values.single | default dict) }}
{{- range $role, $own := .Values.roles }}{{ $_ := set $blocks (print "roles." $role) $own }}{{ end }}
{{- range $name := (.Files.Get "files/controllers.yaml" | fromYaml).settings }}
  {{- if kindIs "map" (get ($.Values.env | default dict) $name) }}
    {{- fail (printf "env.%s must be plain text and cannot use valueFrom, because the chart derives RBAC rules from it" $name) }}
  {{- end }}
  {{- range $path, $own := $blocks }}
    {{- if hasKey ($own.env | default dict) $name }}
      {{- fail (printf "%s.env: set %s in the top-level env, because RBAC rules and other roles depend on it" $path $name) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes `root` and `roles`. Returns the `single` values, with what those roles' values add to a pod. */}}
{{- define "steward.singleValues" -}}
{{- $single := .root.Values.single | default dict }}
{{- $own := deepCopy $single }}
{{- /* `helm upgrade --reuse-values` leaves out the defaults of values that are new. */}}
{{- if not (hasKey $own "replicas") }}{{ $_ := set $own "replicas" 1 }}{{ end }}
{{- if not (hasKey $own "resources") }}
  {{- $_ := set $own "resources" (dict "requests" (dict "cpu" "100m" "memory" "512Mi")) }}
{{- end }}

{{- /* The pod cannot honour these for one role, and to drop them would go unnoticed. */}}
{{- range $role := .roles }}
  {{- $ofRole := get $.root.Values.roles $role }}
  {{- if eq (int $ofRole.replicas) 0 }}
    {{- fail (printf "layout: single runs every role, but roles.%s.replicas is 0; remove that, or the controllers that need the role" $role) }}
  {{- end }}
  {{- range $field := list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
    {{- if and (get $ofRole $field) (not (hasKey $single $field)) }}
      {{- fail (printf "layout: single runs one pod, so roles.%s.%s has no effect; remove it, or choose in single.%s" $role $field $field) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range $field := list "env" "serviceAccountAnnotations" "podAnnotations" "podLabels" "podSecurityContext" "securityContext" }}
  {{- $_ := set $own $field (include "steward.mergeRoles" (dict "root" $.root "roles" $.roles "field" $field) | fromJson) }}
{{- end }}
{{- range $field, $key := dict "volumes" "name" "volumeMounts" "mountPath" }}
  {{- $merged := include "steward.mergeRoles" (dict "root" $.root "roles" $.roles "field" $field "key" $key) | fromJson }}
  {{- $items := list }}
  {{- range $merged }}{{ $items = append $items . }}{{ end }}
  {{- $_ := set $own $field $items }}
{{- end }}
{{- range $field := list "envFrom" "extraEgress" }}
  {{- $items := list }}
  {{- range $.roles }}{{ $items = concat $items (get (get $.root.Values.roles .) $field | default list) }}{{ end }}
  {{- $last := get $single $field | default list }}
  {{- range $last }}{{ $items = without $items . }}{{ end }}
  {{- $_ := set $own $field (concat $items $last | uniq) }}
{{- end }}
{{- toJson $own }}
{{- end }}

{{/*
Takes `root`, `roles` and a `field`, which is a map, or a list whose items are told apart by `key`. Returns the entries of
all those roles and of `single`, as a map. Roles must agree on an entry, unless `single` has it too.
*/}}
{{- define "steward.mergeRoles" -}}
{{- $chosen := include "steward.entries" (dict "value" (get (.root.Values.single | default dict) .field) "key" .key) | fromJson }}
{{- $merged := deepCopy $chosen }}
{{- $origins := dict }}
{{- range $role := .roles }}
  {{- $entries := include "steward.entries" (dict "value" (get (get $.root.Values.roles $role) $.field) "key" $.key) | fromJson }}
  {{- range $name, $value := $entries }}
    {{- if not (hasKey $merged $name) }}
      {{- $_ := set $merged $name $value }}
      {{- $_ := set $origins $name $role }}
    {{- else if and (not (hasKey $chosen $name)) (ne (include "steward.literal" $value) (include "steward.literal" (get $merged $name))) }}
      {{- fail (printf "layout: single runs one pod, but roles.%s.%s and roles.%s.%s disagree on %s; make them agree, or choose in single.%s" (get $origins $name) $.field $role $.field $name $.field) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $merged }}
{{- end }}

{{/* Takes a `value` that is a map, or a list and the `key` that names its items. Returns a map. */}}
{{- define "steward.entries" -}}
{{- $entries := dict }}
{{- range $name, $item := .value | default dict }}
  {{- if $.key }}{{ $name = get $item $.key }}{{ end }}
  {{- $_ := set $entries (toString $name) $item }}
{{- end }}
{{- toJson $entries }}
{{- end }}
