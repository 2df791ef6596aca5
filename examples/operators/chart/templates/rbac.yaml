apiVersion: v1
kind: ServiceAccount
metadata:
  name: site-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: site-operator
rules:
  - {apiGroups: [example.com], resources: [sites], verbs: [list, watch, update, patch]}
  - {apiGroups: [example.com], resources: [sites/status], verbs: [update, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, update, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  # kopf follows these.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: site-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator}
subjects:
  - kind: ServiceAccount
    name: site-operator
    namespace: {{ .Release.Namespace }}
