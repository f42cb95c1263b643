apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata:
  name: onboarding
  namespace: cls-system
spec:
  name: onboarding
  description: Gives each cluster an agent, and an entry in an inventory service for as long as it lives
  values:
    client: registry.example.com/inventory-client:1.0
  vars: |
    namespace: cluster-{{ cluster.id }}
  fragments:
    inventory-job: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: {{ verb }}
        namespace: {{ vars.namespace }}
      spec:
        backoffLimit: 2
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: client
                image: {{ values.client }}
                args: ["{{ verb }}", "{{ cluster.id }}"]
                envFrom: [{secretRef: {name: login}}]
  resources:
    - name: namespace
      template: |
        apiVersion: v1
        kind: Namespace
        metadata:
          name: {{ vars.namespace }}
    - name: password
      template: |
        apiVersion: v1
        kind: Secret
        metadata:
          name: login
          namespace: {{ vars.namespace }}
        stringData:
          PASSWORD: {{ randomString(32, name="password") }}
    - name: agent
      helm:
        source: {kind: ConfigMap, name: agent-chart, path: agent}
        namespace: "{{ vars.namespace }}"
        values: |
          cluster: {{ cluster.name }}
          existingSecret: login
    - name: register
      dependsOn: [agent]
      resourceManagement: {runOnce: true}
      template: |
        {% set verb = "register" %}
        {% include "inventory-job" %}
    - name: deregister
      runAt: deletion
      template: |
        {% set verb = "deregister" %}
        {% include "inventory-job" %}
