# Hosted mode, with neither the hub's kubeconfig nor the webhooks' addresses.
object:
  apiVersion: operator.open-cluster-management.io/v1
  kind: ClusterManager
  metadata: {name: cluster-manager}
  spec:
    deployOption: {mode: Hosted}
lookups:
  registration-webhook-serving-cert: null
  work-webhook-serving-cert: null
  external-hub-kubeconfig: null
