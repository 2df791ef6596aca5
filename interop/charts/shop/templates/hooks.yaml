apiVersion: v1
kind: ConfigMap
metadata:
  name: setup
  annotations: {helm.sh/hook: pre-install}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: farewell
  annotations: {helm.sh/hook: post-delete}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidy
  annotations:
    helm.sh/hook: pre-install,pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
