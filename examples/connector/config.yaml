apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata:
  name: connector
  namespace: cls-system
spec:
  name: connector
  description: A Tailscale subnet router, exit node or both for each Connector.
  trigger: {type: kubernetes, apiVersion: tailscale.com/v1alpha1, kind: Connector, writeStatus: true}
  values:
    namespace: tailscale
    authSecret: tailscale-auth
    image: tailscale/tailscale:v1.80.3
  fragments:
    # A Connector's name can be longer than a StatefulSet's, and can hold dots.
    name: ts-{{ subject.metadata.name | replace(".", "-") | substr(0, 30) }}-{{ subject.metadata.uid | substr(0, 8) }}
  lookups:
    - name: auth
      kubernetes: {apiVersion: v1, kind: Secret, namespace: "{{ values.namespace }}", name: "{{ values.authSecret }}"}
    - name: node
      kubernetes:
        apiVersion: apps/v1
        kind: StatefulSet
        namespace: "{{ values.namespace }}"
        name: '{% include "name" %}'
  vars: |
    {% set hostname = subject.spec.hostname | default(subject.metadata.name ~ "-connector") %}
    {% set routes = subject.spec.subnetRouter.advertiseRoutes | default([]) %}
    {% set tags = subject.spec.tags | default(["tag:k8s"], true) | unique(true) | sort(case_sensitive=true) %}
    {% set joined = tags | join(",") %}
    {% set first = lookups.node.spec.volumeClaimTemplates[0].metadata.annotations.tags | default(joined) %}
    hostname: {{ hostname }}
    routes: "{{ routes | join(",") }}"
    tags: "{{ joined }}"
    exitNode: {{ subject.spec.exitNode | default(false) }}
    problems:
      {% for route in routes | reject("cidr") %}
      - "the route {{ route }} is not a network in CIDR notation"
      {% endfor %}
      {% for tag in tags | reject("matching", "tag:[a-zA-Z][a-zA-Z0-9-]*") %}
      - "{{ tag }} is not a tag"
      {% endfor %}
      {% if hostname is not matching("[a-z0-9][a-z0-9-]{0,61}[a-z0-9]") %}
      - "{{ hostname }} is not a hostname; set spec.hostname"
      {% endif %}
      {% if joined != first %}
      - "tags cannot change once the node exists; set them back to {{ first }}"
      {% endif %}
  preconditions:
    - expression: not vars.problems
    - expression: lookups.auth.data.authkey is defined
  resources:
    - name: node
      template: |
        apiVersion: apps/v1
        kind: StatefulSet
        metadata:
          name: {% include "name" %}
          namespace: {{ values.namespace }}
        spec:
          replicas: 1
          # Otherwise a Pod that never gets ready would block the change that mends it.
          podManagementPolicy: Parallel
          selector:
            matchLabels: {connector: {{ subject.metadata.uid }}}
          template:
            metadata:
              labels: {connector: {{ subject.metadata.uid }}}
            spec:
              automountServiceAccountToken: false
              containers:
                - name: tailscale
                  image: {{ values.image }}
                  env:
                    - name: TS_AUTHKEY
                      valueFrom:
                        secretKeyRef: {name: {{ values.authSecret }}, key: authkey}
                    - {name: TS_HOSTNAME, value: {{ vars.hostname }}}
                    - {name: TS_ROUTES, value: {{ vars.routes }}}
                    - name: TS_EXTRA_ARGS
                      value: --advertise-tags={{ vars.tags }} --advertise-exit-node={{ vars.exitNode }}
                    - {name: TS_USERSPACE, value: "true"}
                    - {name: TS_KUBE_SECRET, value: ""}
                    - {name: TS_STATE_DIR, value: /state}
                    - {name: TS_ENABLE_HEALTH_CHECK, value: "true"}
                  readinessProbe:
                    httpGet: {path: /healthz, port: 9002}
                  volumeMounts:
                    - {name: state, mountPath: /state}
          persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
          volumeClaimTemplates:
            - metadata:
                name: state
                # Nobody can edit this part of a StatefulSet, so it remembers the first tags.
                annotations: {tags: {{ vars.tags }}}
              spec:
                accessModes: [ReadWriteOnce]
                resources:
                  requests: {storage: 64Mi}
  statusConditions:
    - name: ConnectorReady
      status: '{{ outcome.phase == "Ready" }}'
      reason: |
        {% if outcome.phase == "Ready" %} ConnectorCreated
        {% elif outcome.phase == "Gated" %} {{ "ConnectorInvalid" if vars.problems else "AuthKeyMissing" }}
        {% elif outcome.error %} ConnectorCreationFailed
        {% else %} {{ outcome.reason }}
        {% endif %}
      message: |
        {% if outcome.phase != "Gated" %} {{ outcome.message }}
        {% elif vars.problems %} {{ vars.problems | join("; ") }}
        {% else %} create the Secret {{ values.namespace }}/{{ values.authSecret }} with the key authkey
        {% endif %}
  # A spec that was not applied leaves these as they were.
  statusFields: |
    {% if outcome.applied %}
    subnetRoutes: {{ vars.routes or none }}
    isExitNode: {{ vars.exitNode }}
    {% endif %}
