# Only what the config reads. A real Cluster also names its infrastructure and its control plane.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: harbor
  namespace: default
  labels: {addons: enabled}
spec:
  controlPlaneEndpoint: {host: harbor.example.com, port: 6443}
