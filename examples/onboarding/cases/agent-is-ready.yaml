# The Job starts once the chart's objects are ready. A ConfigMap stands in for them.
cluster: ../cluster.json
lookups:
  agent:
    output: "{apiVersion: v1, kind: ConfigMap, metadata: {name: stand-in}}"
