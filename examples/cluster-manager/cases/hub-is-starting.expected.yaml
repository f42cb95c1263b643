phase: Progressing
reason: DependencyNotReady
message: "resource webhooks: waits for the resource deployments: Deployment open-cluster-management-hub/cluster-manager-registration-controller has 0 of 1 replicas"
objects:
  crds:
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: managedclusters.cluster.open-cluster-management.io
  namespace:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: open-cluster-management-hub
  rbac:
    - apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: registration-controller-sa
        namespace: open-cluster-management-hub
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata:
        name: open-cluster-management:cluster-manager-registration-controller
      rules:
        - apiGroups:
            - authorization.k8s.io
          resources:
            - subjectaccessreviews
          verbs:
            - create
        - apiGroups:
            - ""
            - events.k8s.io
            - coordination.k8s.io
          resources:
            - configmaps
            - events
            - leases
          verbs:
            - get
            - list
            - watch
            - create
            - update
            - patch
            - delete
        - apiGroups:
            - ""
            - apps
          resources:
            - pods
            - replicasets
          verbs:
            - get
        - apiGroups:
            - cluster.open-cluster-management.io
            - work.open-cluster-management.io
            - addon.open-cluster-management.io
            - register.open-cluster-management.io
            - multicluster.x-k8s.io
          resources:
            - "*"
          verbs:
            - "*"
        - apiGroups:
            - ""
            - rbac.authorization.k8s.io
          resources:
            - namespaces
            - serviceaccounts
            - roles
            - rolebindings
            - clusterroles
            - clusterrolebindings
          verbs:
            - get
            - list
            - watch
            - create
            - update
            - patch
            - delete
        - apiGroups:
            - certificates.k8s.io
          resources:
            - certificatesigningrequests
            - certificatesigningrequests/approval
            - certificatesigningrequests/status
          verbs:
            - get
            - list
            - watch
            - create
            - update
        - apiGroups:
            - certificates.k8s.io
          resources:
            - signers
          resourceNames:
            - kubernetes.io/kube-apiserver-client
          verbs:
            - approve
        - apiGroups:
            - authentication.k8s.io
          resources:
            - tokenreviews
          verbs:
            - create
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: open-cluster-management:cluster-manager-registration-controller
      roleRef:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: open-cluster-management:cluster-manager-registration-controller
      subjects:
        - kind: ServiceAccount
          name: registration-controller-sa
          namespace: open-cluster-management-hub
    - apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: registration-webhook-sa
        namespace: open-cluster-management-hub
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata:
        name: open-cluster-management:cluster-manager-registration-webhook
      rules:
        - apiGroups:
            - authorization.k8s.io
          resources:
            - subjectaccessreviews
          verbs:
            - create
        - apiGroups:
            - ""
            - flowcontrol.apiserver.k8s.io
          resources:
            - configmaps
            - flowschemas
            - prioritylevelconfigurations
          verbs:
            - get
            - list
            - watch
        - apiGroups:
            - ""
          resources:
            - namespaces
          verbs:
            - get
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: open-cluster-management:cluster-manager-registration-webhook
      roleRef:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: open-cluster-management:cluster-manager-registration-webhook
      subjects:
        - kind: ServiceAccount
          name: registration-webhook-sa
          namespace: open-cluster-management-hub
    - apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: work-webhook-sa
        namespace: open-cluster-management-hub
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata:
        name: open-cluster-management:cluster-manager-work-webhook
      rules:
        - apiGroups:
            - authorization.k8s.io
          resources:
            - subjectaccessreviews
          verbs:
            - create
        - apiGroups:
            - ""
            - flowcontrol.apiserver.k8s.io
          resources:
            - configmaps
            - flowschemas
            - prioritylevelconfigurations
          verbs:
            - get
            - list
            - watch
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: open-cluster-management:cluster-manager-work-webhook
      roleRef:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: open-cluster-management:cluster-manager-work-webhook
      subjects:
        - kind: ServiceAccount
          name: work-webhook-sa
          namespace: open-cluster-management-hub
    - apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: placement-controller-sa
        namespace: open-cluster-management-hub
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata:
        name: open-cluster-management:cluster-manager-placement-controller
      rules:
        - apiGroups:
            - authorization.k8s.io
          resources:
            - subjectaccessreviews
          verbs:
            - create
        - apiGroups:
            - ""
            - events.k8s.io
            - coordination.k8s.io
          resources:
            - configmaps
            - events
            - leases
          verbs:
            - get
            - list
            - watch
            - create
            - update
            - patch
            - delete
        - apiGroups:
            - ""
            - apps
          resources:
            - pods
            - replicasets
          verbs:
            - get
        - apiGroups:
            - cluster.open-cluster-management.io
          resources:
            - "*"
          verbs:
            - get
            - list
            - watch
        - apiGroups:
            - cluster.open-cluster-management.io
          resources:
            - placementdecisions
            - placementdecisions/status
            - placements/status
            - placements/finalizers
          verbs:
            - get
            - list
            - watch
            - create
            - update
            - patch
            - delete
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: open-cluster-management:cluster-manager-placement-controller
      roleRef:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: open-cluster-management:cluster-manager-placement-controller
      subjects:
        - kind: ServiceAccount
          name: placement-controller-sa
          namespace: open-cluster-management-hub
    - apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: addon-manager-controller-sa
        namespace: open-cluster-management-hub
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata:
        name: open-cluster-management:cluster-manager-addon-manager-controller
      rules:
        - apiGroups:
            - authorization.k8s.io
          resources:
            - subjectaccessreviews
          verbs:
            - create
        - apiGroups:
            - ""
            - events.k8s.io
            - coordination.k8s.io
          resources:
            - configmaps
            - events
            - leases
          verbs:
            - get
            - list
            - watch
            - create
            - update
            - patch
            - delete
        - apiGroups:
            - ""
            - apps
          resources:
            - pods
            - replicasets
          verbs:
            - get
        - apiGroups:
            - cluster.open-cluster-management.io
          resources:
            - "*"
          verbs:
            - get
            - list
            - watch
        - apiGroups:
            - certificates.k8s.io
          resources:
            - certificatesigningrequests
            - certificatesigningrequests/approval
            - certificatesigningrequests/status
          verbs:
            - get
            - list
            - watch
            - create
            - update
        - apiGroups:
            - certificates.k8s.io
          resources:
            - signers
          verbs:
            - approve
            - sign
        - apiGroups:
            - addon.open-cluster-management.io
            - work.open-cluster-management.io
          resources:
            - "*"
          verbs:
            - "*"
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - rolebindings
          verbs:
            - get
            - list
            - watch
            - create
            - update
            - patch
            - delete
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: open-cluster-management:cluster-manager-addon-manager-controller
      roleRef:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: open-cluster-management:cluster-manager-addon-manager-controller
      subjects:
        - kind: ServiceAccount
          name: addon-manager-controller-sa
          namespace: open-cluster-management-hub
  services:
    - apiVersion: v1
      kind: Service
      metadata:
        name: cluster-manager-registration-webhook
        namespace: open-cluster-management-hub
      spec:
        selector:
          app: cluster-manager-registration-webhook
        ports:
          - name: webhook
            port: 9443
    - apiVersion: v1
      kind: Service
      metadata:
        name: cluster-manager-work-webhook
        namespace: open-cluster-management-hub
      spec:
        selector:
          app: cluster-manager-work-webhook
        ports:
          - name: webhook
            port: 9443
  certificates:
    - apiVersion: cert-manager.io/v1
      kind: Issuer
      metadata:
        name: cluster-manager-self-signed
        namespace: open-cluster-management-hub
      spec:
        selfSigned: {}
    - apiVersion: cert-manager.io/v1
      kind: Certificate
      metadata:
        name: cluster-manager-ca
        namespace: open-cluster-management-hub
      spec:
        isCA: true
        commonName: cluster-manager-ca
        secretName: cluster-manager-ca
        duration: 87600h
        privateKey:
          rotationPolicy: Never
        issuerRef:
          kind: Issuer
          name: cluster-manager-self-signed
    - apiVersion: cert-manager.io/v1
      kind: Issuer
      metadata:
        name: cluster-manager-ca
        namespace: open-cluster-management-hub
      spec:
        ca:
          secretName: cluster-manager-ca
    - apiVersion: cert-manager.io/v1
      kind: Certificate
      metadata:
        name: registration-webhook-serving-cert
        namespace: open-cluster-management-hub
      spec:
        secretName: registration-webhook-serving-cert
        dnsNames:
          - cluster-manager-registration-webhook.open-cluster-management-hub.svc
        usages:
          - digital signature
          - key encipherment
          - server auth
        privateKey:
          rotationPolicy: Always
        issuerRef:
          kind: Issuer
          name: cluster-manager-ca
    - apiVersion: cert-manager.io/v1
      kind: Certificate
      metadata:
        name: work-webhook-serving-cert
        namespace: open-cluster-management-hub
      spec:
        secretName: work-webhook-serving-cert
        dnsNames:
          - cluster-manager-work-webhook.open-cluster-management-hub.svc
        usages:
          - digital signature
          - key encipherment
          - server auth
        privateKey:
          rotationPolicy: Always
        issuerRef:
          kind: Issuer
          name: cluster-manager-ca
  deployments:
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: cluster-manager-registration-controller
        namespace: open-cluster-management-hub
        labels:
          app: cluster-manager-registration-controller
          component: registration-controller
      spec:
        replicas: 1
        selector:
          matchLabels:
            app: cluster-manager-registration-controller
        template:
          metadata:
            labels:
              app: cluster-manager-registration-controller
          spec:
            serviceAccountName: registration-controller-sa
            nodeSelector: {}
            tolerations: []
            containers:
              - name: registration-controller
                image: quay.io/open-cluster-management/registration:v1.0.0
                args:
                  - /registration
                  - controller
                env:
                  - name: POD_NAME
                    valueFrom:
                      fieldRef:
                        fieldPath: metadata.name
                resources:
                  requests:
                    cpu: 2m
                    memory: 16Mi
                readinessProbe:
                  httpGet:
                    path: /healthz
                    port: 8443
                    scheme: HTTPS
                securityContext:
                  runAsNonRoot: true
                  readOnlyRootFilesystem: true
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                      - ALL
                volumeMounts:
                  - name: tmp
                    mountPath: /tmp
            volumes:
              - name: tmp
                emptyDir: {}
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: cluster-manager-registration-webhook
        namespace: open-cluster-management-hub
        labels:
          app: cluster-manager-registration-webhook
          component: registration-webhook
      spec:
        replicas: 1
        selector:
          matchLabels:
            app: cluster-manager-registration-webhook
        template:
          metadata:
            labels:
              app: cluster-manager-registration-webhook
          spec:
            serviceAccountName: registration-webhook-sa
            nodeSelector: {}
            tolerations: []
            containers:
              - name: registration-webhook
                image: quay.io/open-cluster-management/registration:v1.0.0
                args:
                  - /registration
                  - webhook-server
                  - port=9443
                  - --feature-gates=DefaultClusterSet=true
                env:
                  - name: POD_NAME
                    valueFrom:
                      fieldRef:
                        fieldPath: metadata.name
                resources:
                  requests:
                    cpu: 2m
                    memory: 16Mi
                readinessProbe:
                  httpGet:
                    path: /healthz
                    port: 8000
                    scheme: HTTP
                securityContext:
                  runAsNonRoot: true
                  readOnlyRootFilesystem: true
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                      - ALL
                volumeMounts:
                  - name: tmp
                    mountPath: /tmp
                  - name: certificate
                    mountPath: /tmp/k8s-webhook-server/serving-certs
                    readOnly: true
            volumes:
              - name: tmp
                emptyDir: {}
              - name: certificate
                secret:
                  secretName: registration-webhook-serving-cert
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: cluster-manager-work-webhook
        namespace: open-cluster-management-hub
        labels:
          app: cluster-manager-work-webhook
          component: work-webhook
      spec:
        replicas: 1
        selector:
          matchLabels:
            app: cluster-manager-work-webhook
        template:
          metadata:
            labels:
              app: cluster-manager-work-webhook
          spec:
            serviceAccountName: work-webhook-sa
            nodeSelector: {}
            tolerations: []
            containers:
              - name: work-webhook
                image: quay.io/open-cluster-management/work:v1.0.0
                args:
                  - /work
                  - webhook-server
                  - port=9443
                env:
                  - name: POD_NAME
                    valueFrom:
                      fieldRef:
                        fieldPath: metadata.name
                resources:
                  requests:
                    cpu: 2m
                    memory: 16Mi
                readinessProbe:
                  httpGet:
                    path: /healthz
                    port: 8000
                    scheme: HTTP
                securityContext:
                  runAsNonRoot: true
                  readOnlyRootFilesystem: true
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                      - ALL
                volumeMounts:
                  - name: tmp
                    mountPath: /tmp
                  - name: certificate
                    mountPath: /tmp/k8s-webhook-server/serving-certs
                    readOnly: true
            volumes:
              - name: tmp
                emptyDir: {}
              - name: certificate
                secret:
                  secretName: work-webhook-serving-cert
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: cluster-manager-placement-controller
        namespace: open-cluster-management-hub
        labels:
          app: cluster-manager-placement-controller
          component: placement-controller
      spec:
        replicas: 1
        selector:
          matchLabels:
            app: cluster-manager-placement-controller
        template:
          metadata:
            labels:
              app: cluster-manager-placement-controller
          spec:
            serviceAccountName: placement-controller-sa
            nodeSelector: {}
            tolerations: []
            containers:
              - name: placement-controller
                image: quay.io/open-cluster-management/placement:v1.0.0
                args:
                  - /placement
                  - controller
                env:
                  - name: POD_NAME
                    valueFrom:
                      fieldRef:
                        fieldPath: metadata.name
                resources:
                  requests:
                    cpu: 2m
                    memory: 16Mi
                readinessProbe:
                  httpGet:
                    path: /healthz
                    port: 8443
                    scheme: HTTPS
                securityContext:
                  runAsNonRoot: true
                  readOnlyRootFilesystem: true
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                      - ALL
                volumeMounts:
                  - name: tmp
                    mountPath: /tmp
            volumes:
              - name: tmp
                emptyDir: {}
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: cluster-manager-addon-manager-controller
        namespace: open-cluster-management-hub
        labels:
          app: cluster-manager-addon-manager-controller
          component: addon-manager-controller
      spec:
        replicas: 1
        selector:
          matchLabels:
            app: cluster-manager-addon-manager-controller
        template:
          metadata:
            labels:
              app: cluster-manager-addon-manager-controller
          spec:
            serviceAccountName: addon-manager-controller-sa
            nodeSelector: {}
            tolerations: []
            containers:
              - name: addon-manager-controller
                image: quay.io/open-cluster-management/addon-manager:v1.0.0
                args:
                  - /addon
                  - manager
                env:
                  - name: POD_NAME
                    valueFrom:
                      fieldRef:
                        fieldPath: metadata.name
                resources:
                  requests:
                    cpu: 2m
                    memory: 16Mi
                readinessProbe:
                  httpGet:
                    path: /healthz
                    port: 8443
                    scheme: HTTPS
                securityContext:
                  runAsNonRoot: true
                  readOnlyRootFilesystem: true
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                      - ALL
                volumeMounts:
                  - name: tmp
                    mountPath: /tmp
            volumes:
              - name: tmp
                emptyDir: {}
conditions:
  - type: Applied
    status: "False"
    reason: DependencyNotReady
    message: "resource webhooks: waits for the resource deployments: Deployment open-cluster-management-hub/cluster-manager-registration-controller has 0 of 1 replicas"
  - type: ValidFeatureGates
    status: "True"
    reason: FeatureGatesAllValid
    message: "unknown gates, which are ignored: none"
  - type: Progressing
    status: "True"
    reason: ClusterManagerDeploymentRolling
    message: "rolling out: registration-controller, registration-webhook, work-webhook, placement-controller, addon-manager-controller"
  - type: HubRegistrationDegraded
    status: "True"
    reason: UnavailableRegistrationPod
    message: registration-controller is short of Pods
  - type: HubPlacementDegraded
    status: "True"
    reason: UnavailablePlacementPod
    message: placement-controller is short of Pods
  - type: Degraded
    status: "True"
    reason: UnavailablePods
    message: "short of Pods: registration-controller, registration-webhook, work-webhook, placement-controller, addon-manager-controller"
  - type: Available
    status: "False"
    reason: DependencyNotReady
    message: "resource webhooks: waits for the resource deployments: Deployment open-cluster-management-hub/cluster-manager-registration-controller has 0 of 1 replicas"
  - type: Ready
    status: "False"
    reason: DependencyNotReady
    message: "resource webhooks: waits for the resource deployments: Deployment open-cluster-management-hub/cluster-manager-registration-controller has 0 of 1 replicas"
