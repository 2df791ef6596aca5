# Replace CABUNDLE with the base64 of a certificate for site-operator.default.svc, or of its authority.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sites
webhooks:
  - name: default.sites.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: default, name: site-operator, path: /mutate-example-com-v1-site}
      caBundle: CABUNDLE
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [sites], operations: [CREATE, UPDATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sites
webhooks:
  - name: check.sites.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: default, name: site-operator, path: /validate-example-com-v1-site}
      caBundle: CABUNDLE
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [sites], operations: [CREATE, UPDATE]}
