{{- define "cls.ownRules" -}}
- {apiGroups: [cls.redhat.com], resources: [controllerconfigs], verbs: [get, list, watch, patch]}
- {apiGroups: [cls.redhat.com], resources: [controllerconfigs/status, controllerconfigs/finalizers], verbs: [update]}
{{- /* The built-in config, which is also removed when it is switched off. */}}
- {apiGroups: [cls.redhat.com], resources: [controllerconfigs], resourceNames: [ytt-sources], verbs: [create, delete]}
- {apiGroups: [cls.redhat.com], resources: [controllerinstances], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, create, patch, delete]}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
{{- /* Targets' credentials, the installation key, teardowns and charts' draws. `create` cannot be limited to a name. */}}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
{{- end }}

{{- define "cls.clusterRules" -}}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}
{{- $subjects := .Values.rbac.subjectKinds }}
{{- if include "cls.on" .Values.enableYttSources }}
{{- $subjects = append $subjects (dict "apiGroups" (list "extension.projectsveltos.io") "resources" (list "yttsources")) }}
- {apiGroups: [source.toolkit.fluxcd.io], resources: [gitrepositories, ocirepositories, buckets], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps{{ if include "cls.on" .Values.yttSourceSecrets }}, secrets{{ end }}], verbs: [get, list, watch]}
{{- end }}
{{- range $subjects }}
- {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [get, list, watch, patch]}
- {apiGroups: {{ toJson .apiGroups }}, resources: [{{ range .resources }}"{{ . }}/status", {{ end }}], verbs: [update]}
{{- end }}
{{- if $subjects }}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, create, delete]}
{{- end }}
{{- range .Values.rbac.managedKinds }}
- {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [list, watch{{ if not .namespaces }}, get, create, patch, delete{{ end }}]}
{{- end }}
{{- range .Values.rbac.extraRules }}
- {{ toJson . }}
{{- end }}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata: {{- include "cls.metadata" (list $ "") | nindent 2 }}
  {{- with .Values.googleServiceAccount }}
  annotations:
    iam.gke.io/gcp-service-account: {{ quote . }}
  {{- end }}
{{- $qualified := print .Release.Namespace ":" .Release.Name }}
{{- include "cls.grant" (list $ .Release.Name .Release.Namespace (include "cls.ownRules" . | fromYamlArray)) }}
{{- include "cls.grant" (list $ $qualified "" (include "cls.clusterRules" . | fromYamlArray)) }}

{{- $writable := dict }}
{{- range $kind := .Values.rbac.managedKinds }}
{{- $rule := set (omit $kind "namespaces") "verbs" (list "get" "create" "patch" "delete") }}
{{- range $kind.namespaces }}{{ $_ := set $writable . (append (get $writable . | default list) $rule) }}{{ end }}
{{- end }}
{{- range $namespace, $rules := $writable }}
{{- include "cls.grant" (list $ $qualified $namespace $rules) }}
{{- end }}
