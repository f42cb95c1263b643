apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata:
  name: greeter
  namespace: cls-system
spec:
  name: greeter
  description: Greets each cluster once.
  resources:
    - name: settings
      resourceManagement: {updateStrategy: in_place}
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: {{ .cluster.name }}-greeting
          namespace: cls-system
        data:
          text: Hello, {{ .cluster.name }}
    - name: greet
      resourceManagement: {updateStrategy: versioned, newGenerationOnly: true}
      template: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: greet-gen-{{ .cluster.generation }}-{{ .timestamp }}
          namespace: cls-system
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: greet, image: "example.test/greet:1"}
  statusConditions:
    - name: Available
      status: '{{ if .resources.greet.status.succeeded }}True{{ else }}False{{ end }}'
      reason: Greeting
      message: Greeting {{ .cluster.name }}
