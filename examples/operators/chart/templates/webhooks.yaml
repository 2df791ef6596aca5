{{- if .Values.webhooks }}
{{- $host := printf "site-operator.%s.svc" .Release.Namespace }}
{{- $own := genSelfSignedCert $host nil (list $host) 365 }}
apiVersion: v1
kind: Secret
metadata:
  name: site-operator
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $own.Cert }}
  tls.key: {{ b64enc $own.Key }}
---
apiVersion: v1
kind: Service
metadata:
  name: site-operator
spec:
  selector: {app: site-operator}
  ports:
    - port: 443
      targetPort: {{ .Values.webhookPort }}
{{- range $kind, $verb := dict "Mutating" "mutate" "Validating" "validate" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: sites
webhooks:
  - name: {{ $verb }}.sites.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: {{ $.Release.Namespace }}
        name: site-operator
        path: /{{ $verb }}-example-com-v1-site
      caBundle: {{ b64enc $own.Cert }}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [sites], operations: [CREATE, UPDATE]}
{{- end }}
{{- end }}
