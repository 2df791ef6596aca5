apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  annotations: {helm.sh/resource-policy: keep}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: other-policy
  annotations: {helm.sh/resource-policy: delete}
---
# The test gives this one to another release, and annotates the next one to be kept.
apiVersion: v1
kind: ConfigMap
metadata: {name: given-away}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: annotated-later}
