# The sample, with the defaults that its CRD would add.
object:
  apiVersion: operator.open-cluster-management.io/v1
  kind: ClusterManager
  metadata: {name: cluster-manager}
  spec:
    registrationImagePullSpec: quay.io/open-cluster-management/registration:v1.0.0
    workImagePullSpec: quay.io/open-cluster-management/work:v1.0.0
    placementImagePullSpec: quay.io/open-cluster-management/placement:v1.0.0
    addOnManagerImagePullSpec: quay.io/open-cluster-management/addon-manager:v1.0.0
    deployOption: {mode: Default}
    workConfiguration: {workDriver: kube}
lookups:
  masters: []
  registration-webhook-serving-cert: &certificate {data: {ca.crt: bm90LWEtcmVhbC1vbmU=}}
  work-webhook-serving-cert: *certificate
  crds:
    output: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: managedclusters.cluster.open-cluster-management.io}
resources:
  crds:
    status: {conditions: [{type: Established, status: "True"}]}
  namespace:
    status: {phase: Active}
  certificates:
    - &ready {status: {conditions: [{type: Ready, status: "True"}]}}
    - *ready
    - *ready
    - *ready
    - *ready
