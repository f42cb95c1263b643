apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata:
  name: cluster-manager
  namespace: cls-system
spec:
  name: cluster-manager
  description: The controllers and webhooks of an Open Cluster Management hub.
  trigger:
    type: kubernetes
    apiVersion: operator.open-cluster-management.io/v1
    kind: ClusterManager
    writeStatus: true

  values:
    # The known feature gates, with their defaults.
    gates:
      registration:
        DefaultClusterSet: true
        ResourceCleanup: true
        ManagedClusterAutoApproval: false
        ClusterProfile: false
        ClusterImporter: false
        V1beta1CSRAPICompatibility: false
      work: {ManifestWorkReplicaSet: false, NilExecutorValidating: false, CloudEventsDrivers: false}
      addOnManager: {AddonManagement: true}
    components:
      - name: registration-controller
        image: registration
        args: [/registration, controller]
        rules:
          - apiGroups: [cluster.open-cluster-management.io, work.open-cluster-management.io,
                        addon.open-cluster-management.io, register.open-cluster-management.io, multicluster.x-k8s.io]
            resources: ["*"]
            verbs: ["*"]
          - apiGroups: ["", rbac.authorization.k8s.io]
            resources: [namespaces, serviceaccounts, roles, rolebindings, clusterroles, clusterrolebindings]
            verbs: &manage [get, list, watch, create, update, patch, delete]
          - &requests
            apiGroups: [certificates.k8s.io]
            resources: [certificatesigningrequests, certificatesigningrequests/approval, certificatesigningrequests/status]
            verbs: [get, list, watch, create, update]
          - apiGroups: [certificates.k8s.io]
            resources: [signers]
            resourceNames: [kubernetes.io/kube-apiserver-client]
            verbs: [approve]
          - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
      - name: registration-webhook
        image: registration
        args: [/registration, webhook-server, port=9443]
        webhook: true
        rules:
          - {apiGroups: [""], resources: [namespaces], verbs: [get]}
      - name: work-webhook
        image: work
        args: [/work, webhook-server, port=9443]
        webhook: true
        rules: []
      - name: placement-controller
        image: placement
        args: [/placement, controller]
        rules:
          - &clusters {apiGroups: [cluster.open-cluster-management.io], resources: ["*"], verbs: [get, list, watch]}
          - apiGroups: [cluster.open-cluster-management.io]
            resources: [placementdecisions, placementdecisions/status, placements/status, placements/finalizers]
            verbs: *manage
      - name: addon-manager-controller
        image: addOnManager
        args: [/addon, manager]
        gate: AddonManagement
        rules:
          - *clusters
          - *requests
          - {apiGroups: [certificates.k8s.io], resources: [signers], verbs: [approve, sign]}
          - {apiGroups: [addon.open-cluster-management.io, work.open-cluster-management.io], resources: ["*"], verbs: ["*"]}
          - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: *manage}
      - name: work-controller
        image: work
        args: [/work, manager]
        gate: ManifestWorkReplicaSet
        rules:
          - *clusters
          - {apiGroups: [work.open-cluster-management.io], resources: ["*"], verbs: ["*"]}
    commonRules:
      - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
    webhookRules:
      - apiGroups: ["", flowcontrol.apiserver.k8s.io]
        resources: [configmaps, flowschemas, prioritylevelconfigurations]
        verbs: [get, list, watch]
    controllerRules:
      - {apiGroups: ["", events.k8s.io, coordination.k8s.io], resources: [configmaps, events, leases], verbs: *manage}
      - {apiGroups: ["", apps], resources: [pods, replicasets], verbs: [get]}
    admission:
      - {type: Validating, server: registration, group: cluster, version: v1, kind: managedcluster}
      - {type: Mutating, server: registration, group: cluster, version: v1, kind: managedcluster}
      - {type: Validating, server: registration, group: cluster, version: v1beta2, kind: managedclustersetbinding}
      - {type: Validating, server: work, group: work, version: v1, kind: manifestwork}

  fragments:
    namespace: >-
      {{ subject.metadata.name if subject.spec.deployOption.mode == "Hosted" else "open-cluster-management-hub" }}
    hub: '{{ "hub" if subject.spec.deployOption.mode == "Hosted" else "home" }}'
    # For conditions: the Deployments that lack Pods, and those that are rolling out.
    health: |
      {% set health = namespace(found=[], short=[], rolling=[]) %}
      {% for each in objects.deployments | default([]) %}
        {% set name = [each.metadata.labels.component] %}
        {% set health.found = health.found + name %}
        {% if each.status.availableReplicas | default(0) < each.spec.replicas %}
          {% set health.short = health.short + name %}
        {% endif %}
        {% if each.status.observedGeneration | default(0) != each.metadata.generation
           or each.status.updatedReplicas | default(0) != each.spec.replicas
           or each.status.readyReplicas | default(0) != each.spec.replicas %}
          {% set health.rolling = health.rolling + name %}
        {% endif %}
      {% endfor %}
      {% set short, rolling = health.short, health.rolling %}
      {% macro state(name) %}{{ "absent" if name not in health.found else "short of Pods" if name in short else "available" }}{% endmacro %}
      {% macro reason(name, word) %}
        {% if name not in health.found %} Get{{ word }}DeploymentFailed
        {% elif name in short %} Unavailable{{ word }}Pod
        {% else %} {{ word }}Functional
        {% endif %}
      {% endmacro %}
      {% set working = health.found | reject("in", short) | list %}

  targets:
    hub:
      secretRef: {name: external-hub-kubeconfig, namespace: "{{ subject.metadata.name }}", key: kubeconfig}

  lookups:
    - name: masters
      when: [{field: spec.deployOption.mode, operator: ne, value: Hosted}]
      kubernetes: {apiVersion: v1, kind: Node, matchLabels: {node-role.kubernetes.io/master: ""}}
    # cert-manager writes these two.
    - name: registration-webhook-serving-cert
      kubernetes: &secret
        apiVersion: v1
        kind: Secret
        namespace: '{% include "namespace" %}'
        name: registration-webhook-serving-cert
    - name: work-webhook-serving-cert
      kubernetes: {<<: *secret, name: work-webhook-serving-cert}
    - name: external-hub-kubeconfig
      when: &hosted [{field: spec.deployOption.mode, operator: eq, value: Hosted}]
      kubernetes: {<<: *secret, name: external-hub-kubeconfig}
    # Only so that a broken kubeconfig gets the target's own error, before `vars` reads it.
    - name: hub-answers
      when: [{expression: 'lookups["external-hub-kubeconfig"].data.kubeconfig'}]
      kubernetes: {apiVersion: v1, kind: Namespace, name: kube-system, target: hub}

  vars: |
    {% set spec = subject.spec %}
    {% set hosted = spec.deployOption.mode == "Hosted" %}
    {% set gates = namespace(enabled=[], unknown=[]) %}
    namespace: {% include "namespace" %}
    hosted: {{ hosted }}
    replicas: {{ 3 if lookups.masters | default([]) | length > 1 else 1 }}
    gateFlags:
      {% for area, defaults in values.gates.items() %}
      {% set asked = spec[area ~ "Configuration"].featureGates | default([]) %}
      {% set gates.unknown = gates.unknown + asked | map(attribute="feature") | reject("in", defaults) | list %}
      {{ area }}: [
        {% for gate, usual in defaults | dictsort %}
          {% set modes = asked | selectattr("feature", "eq", gate) | map(attribute="mode") | list %}
          {% set on = modes[-1] == "Enable" if modes else usual %}
          {% if on %}{% set gates.enabled = gates.enabled + [gate] %}{% endif %}
          {% if on != usual %} "--feature-gates={{ gate }}={{ on }}", {% endif %}
        {% endfor %}
        ]
      {% endfor %}
    unknownGates: {{ gates.unknown | toJson }}
    workDriver: {{ spec.workConfiguration.workDriver if "CloudEventsDrivers" in gates.enabled else none }}
    {% set components = values.components | rejectattr("gate", "defined") | list
                      + values.components | selectattr("gate", "defined") | selectattr("gate", "in", gates.enabled) | list %}
    components: {{ components | toJson }}
    webhooks:
      {% for server in ["registration", "work"] %}
      {{ server }}: {{ (spec.deployOption.hosted[server ~ "WebhookConfiguration"] | default(none) if hosted else {"port": 9443}) | toJson }}
      {% endfor %}
    enabledGates: {{ gates.enabled | toJson }}
    # The CA of each webhook's certificate, or "" until that is issued.
    authorities:
      {% for server in ["registration", "work"] %}
      {{ server }}: {{ lookups[server ~ "-webhook-serving-cert"].data["ca.crt"] | default("") | public }}
      {% endfor %}
    {% set kubeconfig = lookups["external-hub-kubeconfig"].data.kubeconfig | default("") | base64decode %}
    # `raw` has it read as YAML. Without `public`, messages would lose each of its words, such as "cluster".
    # So print it nowhere but in a Secret.
    hubKubeconfig:
      {{ kubeconfig.splitlines() | reject("eq", "---") | join("\n  ") | public | raw }}
    # Each with the reason that Applied then has.
    missing:
      {% if hosted and not kubeconfig %}
      - {reason: HubResourceApplyFailed, what: Secret external-hub-kubeconfig with the key kubeconfig}
      {% endif %}
      {% for field in ["registrationWebhookConfiguration", "workWebhookConfiguration"]
         if hosted and spec.deployOption.hosted[field] is not defined %}
      - {reason: WebhookApplyFailed, what: "spec.deployOption.hosted.{{ field }}"}
      {% endfor %}

  preconditions:
    - expression: not vars.missing

  resources:
    # Upstream's own files. They are retained, since deleting a CRD deletes every object of its kind.
    - name: crds
      target: '{% include "hub" %}'
      resourceManagement: {ownership: retained}
      ytt:
        source: {kind: ConfigMap, name: cluster-manager-crds, path: manifests/cluster-manager/hub}

    # Other projects use this one too, so it is installed only on request.
    - name: cluster-profile-crd
      target: '{% include "hub" %}'
      when: [{expression: '"ClusterProfile" in vars.enabledGates'}]
      resourceManagement: {ownership: shared}
      ytt:
        source: {kind: ConfigMap, name: cluster-profile-crd, path: manifests/cluster-manager/hub}

    - name: namespace
      target: '{% include "hub" %}'
      resourceManagement: {ownership: shared}
      template: |
        apiVersion: v1
        kind: Namespace
        metadata:
          name: {{ vars.namespace }}
        {% if "ClusterProfile" in vars.enabledGates %}
        ---
        # The registration controller writes its ClusterProfiles here.
        apiVersion: v1
        kind: Namespace
        metadata:
          name: open-cluster-management
        {% endif %}

    - name: rbac
      target: '{% include "hub" %}'
      template: |
        {% for each in vars.components %}
        {% set role = "open-cluster-management:" ~ subject.metadata.name ~ "-" ~ each.name %}
        ---
        apiVersion: v1
        kind: ServiceAccount
        metadata:
          name: {{ each.name }}-sa
          namespace: {{ vars.namespace }}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata:
          name: {{ role }}
        rules: {{ (values.commonRules + (values.webhookRules if each.webhook else values.controllerRules) + each.rules) | toJson }}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata:
          name: {{ role }}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ role }}}
        subjects:
          - {kind: ServiceAccount, name: {{ each.name }}-sa, namespace: {{ vars.namespace }}}
        {% endfor %}

    - name: services
      target: '{% include "hub" %}'
      template: |
        {% for server, webhook in vars.webhooks.items() %}
        ---
        apiVersion: v1
        kind: Service
        metadata:
          name: cluster-manager-{{ server }}-webhook
          namespace: {{ vars.namespace }}
        {% if not vars.hosted %}
        spec:
          selector: {app: {{ subject.metadata.name }}-{{ server }}-webhook}
          ports: [{name: webhook, port: {{ webhook.port }}}]
        {% elif webhook.address is ipv4 %}
        spec:
          type: ClusterIP
          ports: [{name: webhook, port: {{ webhook.port }}}]
        ---
        apiVersion: v1
        kind: Endpoints
        metadata:
          name: cluster-manager-{{ server }}-webhook
          namespace: {{ vars.namespace }}
        subsets:
          - addresses: [{ip: {{ webhook.address }}}]
            ports: [{name: webhook, port: {{ webhook.port }}}]
        {% else %}
        spec:
          type: ExternalName
          externalName: {{ webhook.address }}
        {% endif %}
        {% endfor %}

    - name: certificates
      readyWhen:
        - kind: Certificate
          field: status.conditions[?(@.type=='Ready')].status
          operator: eq
          value: "True"
        - {kind: Certificate, expression: vars.authorities.registration and vars.authorities.work}
      template: |
        apiVersion: cert-manager.io/v1
        kind: Issuer
        metadata: {name: cluster-manager-self-signed, namespace: {{ vars.namespace }}}
        spec: {selfSigned: {}}
        ---
        apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: cluster-manager-ca, namespace: {{ vars.namespace }}}
        spec:
          isCA: true
          commonName: cluster-manager-ca
          secretName: cluster-manager-ca
          duration: 87600h
          # With the same key, a renewed CA still vouches for the certificates that Pods are serving.
          privateKey: {rotationPolicy: Never}
          issuerRef: {kind: Issuer, name: cluster-manager-self-signed}
        ---
        apiVersion: cert-manager.io/v1
        kind: Issuer
        metadata: {name: cluster-manager-ca, namespace: {{ vars.namespace }}}
        spec:
          ca: {secretName: cluster-manager-ca}
        {% for server in vars.webhooks %}
        ---
        apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: {{ server }}-webhook-serving-cert, namespace: {{ vars.namespace }}}
        spec:
          secretName: {{ server }}-webhook-serving-cert
          # An API server expects the Service's name, whatever address that leads to.
          dnsNames: [cluster-manager-{{ server }}-webhook.{{ vars.namespace }}.svc]
          usages: [digital signature, key encipherment, server auth]
          privateKey: {rotationPolicy: Always}
          issuerRef: {kind: Issuer, name: cluster-manager-ca}
        {% endfor %}

    # The hub fills these in.
    - name: tokens
      target: '{% include "hub" %}'
      when: *hosted
      dependsOn: [rbac]
      readyWhen: [{kind: Secret, field: data.token, operator: exists}]
      template: |
        {% for each in vars.components %}
        ---
        apiVersion: v1
        kind: Secret
        type: kubernetes.io/service-account-token
        metadata:
          name: {{ each.name }}-sa-token
          namespace: {{ vars.namespace }}
          annotations: {kubernetes.io/service-account.name: {{ each.name }}-sa}
        {% endfor %}

    # They take the hub's address and CA from the administrator's kubeconfig, and none of its credentials.
    - name: kubeconfigs
      when: *hosted
      dependsOn: [tokens]
      template: |
        {% set given = vars.hubKubeconfig %}
        {% set context = given.contexts | selectattr("name", "eq", given["current-context"]) | first %}
        {% set hub = given.clusters | selectattr("name", "eq", context.context.cluster) | first %}
        {% set kubeconfig = {
          "apiVersion": "v1",
          "kind": "Config",
          "clusters": [{"name": "hub", "cluster": hub.cluster}],
          "users": [{"name": "account", "user": {"tokenFile": "/var/run/secrets/hub/token"}}],
          "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "account"}}],
          "current-context": "hub",
        } %}
        {% for each in vars.components %}
        {% set token = objects.tokens | selectattr("metadata.name", "eq", each.name ~ "-sa-token") | first %}
        ---
        apiVersion: v1
        kind: Secret
        metadata:
          name: {{ each.name }}-sa-kubeconfig
          namespace: {{ vars.namespace }}
        data:
          kubeconfig: {{ kubeconfig | toJson | base64encode }}
          token: {{ token.data.token }}
        {% endfor %}

    - name: deployments
      dependsOn: [crds, cluster-profile-crd, certificates, kubeconfigs]
      template: |
        {% set spec = subject.spec %}
        {% set drivers = spec.registrationConfiguration.registrationDrivers | default([]) %}
        {% set csr = drivers | selectattr("authType", "eq", "csr") | first | default({}) %}
        {% set aws = drivers | selectattr("authType", "eq", "awsirsa") | first | default({}) %}
        {% set registrationFlags = {
          "cluster-auto-approval-users": spec.registrationConfiguration.autoApproveUsers | default([]) | join(","),
          "enabled-registration-drivers": drivers | join(",", "authType"),
          "auto-approved-csr-users": csr.csr.autoApprovedIdentities | default([]) | join(","),
          "auto-approved-arn-patterns": aws.awsirsa.autoApprovedIdentities | default([]) | join(","),
          "hub-cluster-arn": aws.awsirsa.hubClusterArn | default(""),
          "aws-resource-tags": aws.awsirsa.tags | default([]) | join(","),
        } %}
        {% set requirements = {
          "Default": {"requests": {"cpu": "2m", "memory": "16Mi"}},
          "BestEffort": {},
          "ResourceRequirement": spec.resourceRequirement.resourceRequirements | default({}),
        }[spec.resourceRequirement.type | default("Default")] %}

        {% for each in vars.components %}
        {% set name = subject.metadata.name ~ "-" ~ each.name %}
        {% set brokered = each.name == "work-controller" and vars.workDriver not in [none, "kube"] %}
        {% set secrets = [
          ["certificate", each.name ~ "-serving-cert", "/tmp/k8s-webhook-server/serving-certs"] if each.webhook else [],
          ["kubeconfig", each.name ~ "-sa-kubeconfig", "/var/run/secrets/hub"] if vars.hosted else [],
          ["work-driver", "work-driver-config", "/var/run/secrets/work"] if brokered else [],
        ] | select | list %}
        ---
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: {{ name }}
          namespace: {{ vars.namespace }}
          labels: {app: {{ name }}, component: {{ each.name }}}
        spec:
          replicas: {{ vars.replicas }}
          selector:
            matchLabels: {app: {{ name }}}
          template:
            metadata:
              labels: {app: {{ name }}}
            spec:
              {% if not vars.hosted %}
              serviceAccountName: {{ each.name }}-sa
              {% endif %}
              nodeSelector: {{ spec.nodePlacement.nodeSelector | default({}) | toJson }}
              tolerations: {{ spec.nodePlacement.tolerations | default([]) | toJson }}
              containers:
                - name: {{ each.name }}
                  image: {{ spec[each.image ~ "ImagePullSpec"] }}
                  args:
                    {{ each.args | toYaml }}
                    {% if each.name == "registration-controller" %}
                    {% for flag in vars.gateFlags.registration %}
                    - {{ flag }}
                    {% endfor %}
                    {% for flag, value in registrationFlags.items() if value %}
                    - --{{ flag }}={{ value }}
                    {% endfor %}
                    {% elif each.name == "registration-webhook" %}
                    {{ (vars.gateFlags.registration or ["--feature-gates=DefaultClusterSet=true"]) | toYaml }}
                    {% elif each.name == "work-webhook" and vars.gateFlags.work %}
                    {{ vars.gateFlags.work | toYaml }}
                    {% elif each.name == "work-controller" and vars.workDriver %}
                    - --work-driver={{ vars.workDriver }}
                    {% endif %}
                    {% if brokered %}
                    - --work-driver-config=/var/run/secrets/work/config.yaml
                    - --cloudevents-client-id=work-controller-$(POD_NAME)
                    {% endif %}
                    {% if vars.hosted %}
                    - --kubeconfig=/var/run/secrets/hub/kubeconfig
                    {% endif %}
                  env:
                    - name: POD_NAME
                      valueFrom:
                        fieldRef: {fieldPath: metadata.name}
                  resources: {{ requirements | toJson }}
                  readinessProbe:
                    httpGet:
                      path: /healthz
                      port: {{ 8000 if each.webhook else 8443 }}
                      scheme: {{ "HTTP" if each.webhook else "HTTPS" }}
                  securityContext:
                    runAsNonRoot: true
                    readOnlyRootFilesystem: true
                    allowPrivilegeEscalation: false
                    capabilities: {drop: [ALL]}
                  volumeMounts:
                    - {name: tmp, mountPath: /tmp}
                    {% for volume, secret, path in secrets %}
                    - {name: {{ volume }}, mountPath: {{ path }}, readOnly: true}
                    {% endfor %}
              volumes:
                - {name: tmp, emptyDir: {}}
                {% for volume, secret, path in secrets %}
                - {name: {{ volume }}, secret: {secretName: {{ secret }}}}
                {% endfor %}
        {% endfor %}

    - name: webhooks
      target: '{% include "hub" %}'
      dependsOn: [certificates, deployments]
      template: |
        {% for each in values.admission %}
        {% set verb = "validate" if each.type == "Validating" else "mutate" %}
        {% set group = each.group ~ ".open-cluster-management.io" %}
        {% set name = each.kind ~ verb[:-1] ~ "ors.admission." ~ group %}
        ---
        apiVersion: admissionregistration.k8s.io/v1
        kind: {{ each.type }}WebhookConfiguration
        metadata:
          name: {{ name }}
        webhooks:
          - name: {{ name }}
            admissionReviewVersions: [v1]
            sideEffects: None
            rules:
              - {operations: [CREATE, UPDATE], apiGroups: [{{ group }}], apiVersions: ["*"], resources: [{{ each.kind }}s]}
            clientConfig:
              caBundle: {{ vars.authorities[each.server] }}
              service:
                namespace: {{ vars.namespace }}
                name: cluster-manager-{{ each.server }}-webhook
                port: {{ vars.webhooks[each.server].port }}
                path: /{{ verb }}-{{ group | replace(".", "-") }}-{{ each.version }}-{{ each.kind }}
        {% endfor %}

  statusConditions:
    - name: Applied
      status: "{{ outcome.applied }}"
      reason: |
        {% if outcome.applied %} ClusterManagerApplied
        {% elif outcome.phase == "Gated" %} {{ vars.missing[0].reason }}
        {% elif outcome.resource in ["crds", "cluster-profile-crd"] %} CRDApplyFailed
        {% elif not outcome.error %} {{ outcome.reason }}
        {% elif outcome.resource in ["tokens", "kubeconfigs"] %} ServiceAccountSyncFailed
        {% elif outcome.resource == "deployments" %} RuntimeResourceApplyFailed
        {% elif outcome.resource in ["certificates", "webhooks"] %} WebhookApplyFailed
        {% else %} HubResourceApplyFailed
        {% endif %}
      message: |
        {% if outcome.applied %} the hub's components are applied
        {% elif outcome.phase == "Gated" %} waiting for {{ vars.missing | join(", ", "what") }}
        {% else %} {{ outcome.message }}
        {% endif %}
    - name: ValidFeatureGates
      status: "{{ not vars.unknownGates }}"
      reason: '{{ "InvalidFeatureGatesExisting" if vars.unknownGates else "FeatureGatesAllValid" }}'
      message: 'unknown gates, which are ignored: {{ vars.unknownGates | join(", ") or "none" }}'
    - name: Progressing
      status: '{% import "health" as h with context %}{{ h.rolling != [] }}'
      reason: >-
        {% import "health" as h with context %}
        {{ "ClusterManagerDeploymentRolling" if h.rolling else "ClusterManagerUpToDate" if h.working else "NothingDeployed" }}
      message: '{% import "health" as h with context %}rolling out: {{ h.rolling | join(", ") or "nothing" }}'
    - name: HubRegistrationDegraded
      status: '{% import "health" as h with context %}{{ "registration-controller" not in h.working }}'
      reason: '{% import "health" as h with context %}{{ h.reason("registration-controller", "Registration") }}'
      message: '{% import "health" as h with context %}registration-controller is {{ h.state("registration-controller") }}'
    - name: HubPlacementDegraded
      status: '{% import "health" as h with context %}{{ "placement-controller" not in h.working }}'
      reason: '{% import "health" as h with context %}{{ h.reason("placement-controller", "Placement") }}'
      message: '{% import "health" as h with context %}placement-controller is {{ h.state("placement-controller") }}'
    - name: Degraded
      status: '{% import "health" as h with context %}{{ outcome.error or h.short != [] }}'
      reason: >-
        {% import "health" as h with context %}
        {{ outcome.reason if outcome.error else "UnavailablePods" if h.short else "AsExpected" }}
      message: >-
        {% import "health" as h with context %}
        {{ outcome.message if outcome.error else "short of Pods: " ~ (h.short | join(", ") or "nothing") }}
    - name: Available
      status: '{{ outcome.phase == "Ready" }}'
      reason: "{{ outcome.reason }}"
      message: "{{ outcome.message }}"

  # A pass that did not apply everything leaves both lists as they were.
  statusFields: |
    {% if outcome.applied %}
    relatedResources:
      {% for each in inventory %}
      - group: {{ each.group }}
        version: {{ each.version }}
        resource: {{ each.plural }}
        namespace: {{ each.namespace }}
        name: {{ each.name }}
      {% endfor %}
    generations:
      {% for each in objects.deployments %}
      - group: apps
        version: v1
        resource: deployments
        namespace: {{ each.metadata.namespace }}
        name: {{ each.metadata.name }}
        lastGeneration: {{ each.metadata.generation }}
      {% endfor %}
    {% endif %}
