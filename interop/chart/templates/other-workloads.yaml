{{- $m := .Values.mistake }}
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "0 0 29 2 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: "backup:1", envFrom: [{secretRef: {name: {{ ternary "logn" "login" (eq $m "cron-secret") }}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: spare}
spec:
  replicas: {{ ternary 2 0 (eq $m "template-class") }}
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: spare}}
  template:
    metadata: {labels: {app: spare}}
    spec:
      containers: [{name: main, image: "db:1", ports: [{name: sql, containerPort: 5432}]}]
  volumeClaimTemplates:
    - metadata: {name: disk}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
        {{- if eq $m "template-class" }}
        storageClassName: standrd
        {{- end }}
{{- if has $m (list "node-full" "node-mismatch") }}
---
apiVersion: v1
kind: Pod
metadata: {name: pinned}
spec:
  nodeName: coracle-1
  {{- if eq $m "node-mismatch" }}
  nodeSelector: {disk: tape}
  {{- end }}
  containers: [{name: main, image: "web:1", resources: {requests: {cpu: {{ ternary "10000" "1m" (eq $m "node-full") | quote }}}}}]
{{- end }}
