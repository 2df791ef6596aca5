apiVersion: apps/v1
kind: Deployment
metadata:
  name: site-operator
  labels: {app: site-operator}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: site-operator}
  template:
    metadata:
      labels: {app: site-operator}
    spec:
      serviceAccountName: site-operator
      containers:
        - name: operator
          image: {{ .Values.image }}
          {{- if not .Values.webhooks }}
          args: {{ toJson .Values.args }}
          {{- else }}
          args:
            - -cert-dir=/etc/certs
            - -webhook-host=$(POD_IP)
            - -webhook-port={{ .Values.webhookPort }}
            - -health-address=$(POD_IP):{{ .Values.healthPort }}
            - -leader-elect={{ gt (int .Values.replicas) 1 }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          readinessProbe:
            httpGet:
              path: /readyz
              port: {{ .Values.healthPort }}
          volumeMounts:
            - {name: certs, mountPath: /etc/certs}
      volumes:
        - name: certs
          secret: {secretName: site-operator}
          {{- end }}
