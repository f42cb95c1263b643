# Deploys the output of the YttSource cls-system/greeter to the clusters labelled `env: staging`.
# Sveltos needs RBAC to read `yttsources`. The tests do not run Sveltos.
apiVersion: config.projectsveltos.io/v1beta1
kind: ClusterProfile
metadata:
  name: greeter
spec:
  clusterSelector:
    matchLabels: {env: staging}
  templateResourceRefs:
    - identifier: Greeter
      resource: {apiVersion: extension.projectsveltos.io/v1beta1, kind: YttSource, namespace: cls-system, name: greeter}
  policyRefs:
    - {kind: ConfigMap, namespace: cls-system, name: greeter-output}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter-output
  namespace: cls-system
  annotations:
    projectsveltos.io/template: "true"
data:
  output.yaml: |
    {{ (getResource "Greeter").status.resources }}
