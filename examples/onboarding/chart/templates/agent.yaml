apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      containers:
        - name: agent
          image: {{ quote .Values.image }}
          args: [--cluster, {{ quote .Values.cluster }}]
          envFrom:
            - secretRef: {name: {{ required "existingSecret is needed" .Values.existingSecret | quote }}}
