apiVersion: v1
kind: Secret
metadata: {name: page}
stringData: {index.html: "hello from a Secret\n"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: main
          image: localhost/busybox:1
          command: [sh, -c, "echo listening on 8080; exec httpd -f -v -p 8080 -h /www"]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 10}
          volumeMounts: [{name: page, mountPath: /www}]
      volumes: [{name: page, secret: {secretName: page}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: client}
---
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  serviceAccountName: client
  terminationGracePeriodSeconds: 2
  containers:
    - name: main
      image: localhost/busybox:1
      command: [sh, -c, "while read line; do echo heard $line; done"]
      stdin: true
