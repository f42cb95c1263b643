image: registry.example.com/agent:1.0
cluster: ""
existingSecret: ""
