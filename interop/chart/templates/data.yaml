{{- $m := .Values.mistake }}
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: hunter2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: fast}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  {{- if eq $m "storage-class" }}
  storageClassName: standrd
  {{- end }}
---
{{- if .Values.certificate }}
apiVersion: certs.example.com/v1
kind: Certificate
metadata: {name: web}
spec: {secretName: web-tls}
{{- else }}
apiVersion: v1
kind: Secret
metadata: {name: web-tls}
stringData: {tls.crt: none}
{{- end }}
