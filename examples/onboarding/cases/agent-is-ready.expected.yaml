phase: Progressing
reason: ResourceNotReady
message: "resource register: Job cluster-0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60/register has not completed"
objects:
  namespace:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: cluster-0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60
  password:
    - apiVersion: v1
      kind: Secret
      metadata:
        name: login
        namespace: cluster-0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60
      stringData:
        PASSWORD: un3nd6uuwgjn172jixyqoikyik19ijcz
  agent:
    - apiVersion: v1
      kind: ConfigMap
      metadata:
        name: stand-in
        namespace: cluster-0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60
  register:
    - apiVersion: batch/v1
      kind: Job
      metadata:
        name: register
        namespace: cluster-0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60
      spec:
        backoffLimit: 2
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: client
                image: registry.example.com/inventory-client:1.0
                args:
                  - register
                  - 0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60
                envFrom:
                  - secretRef:
                      name: login
teardown:
  deregister:
    - apiVersion: batch/v1
      kind: Job
      metadata:
        name: deregister
        namespace: cluster-0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60
      spec:
        backoffLimit: 2
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: client
                image: registry.example.com/inventory-client:1.0
                args:
                  - deregister
                  - 0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60
                envFrom:
                  - secretRef:
                      name: login
conditions:
  - type: Applied
    status: "True"
    reason: ResourcesCreated
    message: all resources are applied
  - type: Available
    status: "False"
    reason: ResourceNotReady
    message: "resource register: Job cluster-0b6f3c1e-52a4-4d7b-9c38-7e1d2a4f5b60/register has not completed"
