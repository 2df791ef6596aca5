# ../crd.yaml with an older version too, which this operator converts. Replace CABUNDLE as in webhooks.yaml.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {namespace: default, name: site-operator, path: /convert}
        caBundle: CABUNDLE
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string}
                replicas: &replicas
                  type: integer
                  format: int32
                  minimum: 0
                  x-kubernetes-validations:
                    - {rule: self <= oldSelf + 5, message: may grow by at most 5 at a time}
            status: &status
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                readyReplicas: {type: integer, format: int32}
    - name: v1alpha1
      served: true
      storage: false
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [repository, tag]
              properties:
                repository: {type: string}
                tag: {type: string}
                replicas: *replicas
            status: *status
