apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cls-controller-cluster-manager
rules:
  - {apiGroups: [operator.open-cluster-management.io], resources: [clustermanagers], verbs: [get, list, watch, patch]}
  - {apiGroups: [operator.open-cluster-management.io], resources: [clustermanagers/status], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # What it makes. In Hosted mode, what belongs on the hub goes through the hub's kubeconfig instead.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, create, patch]}
  - {apiGroups: [cert-manager.io], resources: [issuers, certificates], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [serviceaccounts, services, secrets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [get, list, watch, create, patch, delete]
  # It hands out rights that it does not hold itself. That amounts to control of the cluster.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [escalate, bind]}
  # What it looks up.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-manager-crds, cluster-profile-crd]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cls-controller-cluster-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cls-controller-cluster-manager}
subjects:
  - {kind: ServiceAccount, name: cls-controller, namespace: cls-system}
