phase: Ready
reason: ResourcesReady
message: all resources are ready
objects:
  namespace:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: fleet-addons
  identity:
    - apiVersion: v1
      kind: ConfigMap
      metadata:
        name: cluster-identity
        namespace: fleet-addons
      data:
        name: harbor
        endpoint: harbor.example.com
conditions:
  - type: Applied
    status: "True"
    reason: ResourcesCreated
    message: all resources are applied
  - type: AddOnsReady
    status: "True"
    reason: ResourcesReady
    message: all resources are ready
  - type: Ready
    status: "True"
    reason: ResourcesReady
    message: all resources are ready
