{{- $m := .Values.mistake }}
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: {{ ternary "wbe" "web" (eq $m "selector") }}}
  ports: [{name: https, port: 443, targetPort: {{ ternary "htpp" "http" (eq $m "target-port") }}}]
---
apiVersion: v1
kind: Service
metadata: {name: spare}
spec:
  selector: {app: spare}
  ports: [{port: 443, targetPort: sql}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  defaultBackend:
    service:
      name: {{ ternary "wbe" "web" (eq $m "ingress-service") }}
      port: {number: {{ ternary 444 443 (eq $m "ingress-port") }}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: spare}
spec:
  maxReplicas: 2
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ ternary "spar" "spare" (eq $m "autoscaler") }}}
{{- if has $m (list "" "webhook-service" "webhook-endpoint") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ .Release.Namespace }}}
webhooks:
  - name: gadgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [gadgets], operations: [CREATE]}]
    clientConfig:
      service:
        namespace: {{ .Release.Namespace }}
        name: {{ get (dict "webhook-service" "wbe" "webhook-endpoint" "spare") $m | default "web" }}
{{- end }}
{{- if has $m (list "api-service" "api-endpoint") }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.{{ .Release.Namespace }}.example.com}
spec:
  group: {{ .Release.Namespace }}.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 10
  insecureSkipTLSVerify: true
  service: {namespace: {{ .Release.Namespace }}, name: {{ ternary "wbe" "spare" (eq $m "api-service") }}}
{{- end }}
