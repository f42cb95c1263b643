apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cls-controller-guestbook
rules:
  - {apiGroups: [webapp.my.domain], resources: [guestbooks], verbs: [get, list, watch, patch]}
  - {apiGroups: [webapp.my.domain], resources: [guestbooks/status], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, create, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cls-controller-guestbook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cls-controller-guestbook}
subjects:
  - {kind: ServiceAccount, name: cls-controller, namespace: cls-system}
