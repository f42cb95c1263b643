object:
  apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata: {name: harbor, namespace: default, labels: {addons: enabled}}
  spec:
    controlPlaneEndpoint: {host: harbor.example.com, port: 6443}
  status:
    initialization: {controlPlaneInitialized: true}
resources:
  namespace:
    status: {phase: Active}
