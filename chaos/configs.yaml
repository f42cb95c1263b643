# checker/expected.py says the same in plain code. `editions`, which is no field of a config, names the editions
# that have a resource; a cluster's `infraID` is its role in the plan.
apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata: {name: fleet, namespace: cls-system}
spec:
  name: fleet
  preconditions:
    - {field: spec.release.version, operator: ne, value: ""}
  statusFields: |
    summary: "{{ values.edition }}/{{ cluster.generation }}"
  resources:
    - name: settings
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "settings-{{ cluster.name }}", namespace: tenants}
        data:
          version: "{{ cluster.spec.release.version }}"
          generation: "{{ cluster.generation }}"
          edition: "{{ values.edition }}"
    - name: keys
      template: |
        apiVersion: v1
        kind: Secret
        metadata: {name: "keys-{{ cluster.name }}", namespace: tenants}
        stringData:
          signingKey: {{ cluster.spec.serviceAccountSigningKey }}
          password: {{ randomString(32, name="password") }}
    - name: legacy
      editions: [0]
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "legacy-{{ cluster.name }}", namespace: tenants}
        data: {version: "{{ cluster.spec.release.version }}"}
    - name: zone
      when: [{field: spec.dns.publicZone, operator: exists}]
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "zone-{{ cluster.name }}", namespace: tenants}
        data: {zone: "{{ cluster.spec.dns.publicZone }}"}
    - name: mirror
      editions: [2]
      when: [{field: spec.dns.publicZone, operator: exists}]
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "mirror-{{ cluster.name }}", namespace: tenants}
        data: {zone: "{{ resources.zone.data.zone }}"}
    - name: found
      when: [{field: spec.infraID, operator: eq, value: found}]
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "found-{{ cluster.name }}", namespace: tenants}
        data: {version: "{{ cluster.spec.release.version }}"}
    - name: kept
      when: [{field: spec.infraID, operator: eq, value: kept}]
      resourceManagement: {ownership: retained}
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "kept-{{ cluster.name }}", namespace: tenants}
        data: {version: "{{ cluster.spec.release.version }}"}
    - name: house
      when: [{field: spec.infraID, operator: eq, value: housed}]
      template: |
        apiVersion: v1
        kind: Namespace
        metadata: {name: "house-{{ cluster.name }}"}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: inner, namespace: "house-{{ cluster.name }}"}
        data: {version: "{{ cluster.spec.release.version }}"}
    # Every Job may finish and does succeed, so a second one for a generation is a rerun, even after an edit.
    - name: check
      when: [{field: spec.infraID, operator: eq, value: job}]
      dependsOn: [settings]
      resourceManagement: {newGenerationOnly: true, waitForCompletion: true}
      template: |
        apiVersion: batch/v1
        kind: Job
        metadata: {name: "check-{{ cluster.name }}-{{ cluster.generation }}", namespace: tenants}
        spec:
          ttlSecondsAfterFinished: 0
          template:
            spec:
              restartPolicy: Never
              containers: [{name: check, image: "example.com/check:{{ values.edition }}"}]
    # The API server refuses this, and quotes the key in its answer.
    - name: mistake
      when: [{field: spec.issuerURL, operator: exists}]
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: mistake-{{ cluster.name }}
          namespace: tenants
          labels:
            key: {{ cluster.spec.serviceAccountSigningKey }}
---
apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata: {name: pools, namespace: cls-system}
spec:
  name: pools
  statusFields: |
    summary: "{{ values.edition }}/{{ nodepool.generation }}"
  resources:
    - name: pool
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "pool-{{ nodepool.name }}", namespace: tenants}
        data: {replicas: "{{ nodepool.spec.replicas }}", edition: "{{ values.edition }}"}
