apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata:
  name: cluster-api
  namespace: cls-system
spec:
  name: cluster-api
  description: Installs add-ons in each Cluster API cluster once its control plane answers.
  trigger:
    type: kubernetes
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    selector:
      matchLabels: {addons: enabled}
  preconditions:
    - {field: status.initialization.controlPlaneInitialized, operator: eq, value: true}
  target:
    # Cluster API keeps this Secret beside the Cluster, and deletes both it and the machines with the Cluster.
    secretRef:
      name: "{{ subject.metadata.name }}-kubeconfig"
      namespace: "{{ subject.metadata.namespace }}"
      key: value
    diesWithSubject: true
  resources:
    - name: namespace
      template: |
        apiVersion: v1
        kind: Namespace
        metadata:
          name: fleet-addons
    - name: identity
      dependsOn: [namespace]
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: cluster-identity
          namespace: fleet-addons
        data:
          name: {{ subject.metadata.name }}
          endpoint: {{ subject.spec.controlPlaneEndpoint.host }}
  statusConditions:
    - name: AddOnsReady
      status: "{{ outcome.phase == 'Ready' }}"
      reason: "{{ outcome.reason }}"
      message: "{{ outcome.message }}"
