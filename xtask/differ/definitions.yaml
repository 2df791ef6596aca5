# The custom resources of `cargo xtask differ --sequences`, all in the group example.com.
#
#   versions    the CRD's spec.versions; the first must always be served
#   later       what some sequences change them to half way; it keeps every version that is ever the storage version
#   conversion  with the strategy Webhook, spec.size of v1 is spec.length in the other versions

shared:
  - &text {type: string}
  - &number {type: integer}
  - &labels {type: object, additionalProperties: *text}
  - &port
    type: object
    required: [name]
    properties: {name: *text, port: *number, protocol: {type: string, default: TCP}}
  - &ports {type: array, items: *port, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
  - &tags {type: array, items: *text, x-kubernetes-list-type: set}
  - &status {type: object, properties: {replicas: *number, phase: *text, ports: *ports}}
  - &subresources {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.replicas}}
  - &plain
    openAPIV3Schema:
      type: object
      required: [spec]
      properties:
        spec: {type: object, properties: {size: *number, colour: *text, ports: *ports, tags: *tags, selector: *labels}}
        status: *status
  - &richer
    openAPIV3Schema:
      type: object
      required: [spec]
      properties:
        spec:
          type: object
          properties: {size: *number, colour: *text, ports: *ports, selector: *labels, mode: {type: string, default: one}}
        status: *status
  - &older
    openAPIV3Schema:
      type: object
      properties:
        spec: {type: object, properties: {size: *number, colour: {type: string, default: three}, tags: *tags}}
        status: *status
  - &renamed
    openAPIV3Schema:
      type: object
      required: [spec]
      properties:
        spec: {type: object, properties: {length: *number, colour: *text, ports: *ports, tags: *tags, selector: *labels}}
        status: *status
  - &renamedAndSmaller
    openAPIV3Schema:
      type: object
      properties:
        spec: {type: object, properties: {length: *number, colour: *text, ports: *ports, selector: *labels}}
  - &open {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}

definitions:
  # Every kind of field, and a schema that changes under its objects.
  - kind: Single
    versions:
      - name: v1
        served: true
        storage: true
        subresources: *subresources
        schema:
          openAPIV3Schema:
            type: object
            required: [spec]
            properties:
              spec:
                type: object
                properties:
                  size: *number
                  colour: {type: string, default: one}
                  note: {type: string, nullable: true}
                  ports: *ports
                  tags: *tags
                  args: {type: array, items: *text}
                  selector: *labels
                  whole: {type: object, additionalProperties: *text, x-kubernetes-map-type: atomic}
                  limits: {type: object, default: {}, properties: {low: {type: integer, default: 1}, high: *number}}
                  extra: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {inner: *port}}
                  template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                  share: {x-kubernetes-int-or-string: true}
              status: {type: object, default: {phase: one}, properties: {replicas: *number, phase: *text, ports: *ports}}
    later:
      - name: v1
        served: true
        storage: true
        subresources: *subresources
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties:
                  size: {type: integer, maximum: 2}
                  colour: {type: string, default: two}
                  note: *number
                  ports: {type: array, items: *port}
                  args: *tags
                  selector: {type: object, additionalProperties: *text, x-kubernetes-map-type: atomic}
                  whole: *labels
                  limits: {type: object, properties: {low: *number, high: {type: integer, default: 9}}}
                  extra: {type: object, properties: {inner: *port}}
                  template: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  share: {x-kubernetes-int-or-string: true}
              status: *status

  # One version, with nothing that a read adds.
  - kind: Simple
    versions: [{name: v1, served: true, storage: true, subresources: *subresources, schema: *richer}]

  # One version is removed, and another is no longer served.
  - kind: Twin
    versions:
      - {name: v1, served: true, storage: true, subresources: *subresources, schema: *plain}
      - {name: v1beta1, served: true, storage: false, subresources: *subresources, schema: *plain}
      - {name: v1alpha1, served: true, storage: false, schema: *plain}
    later:
      - {name: v1, served: true, storage: true, subresources: *subresources, schema: *plain}
      - {name: v1alpha1, served: false, storage: false, schema: *plain}

  # Each version has fields and defaults that the other lacks, and the storage version changes.
  - kind: Uneven
    versions:
      - {name: v1, served: true, storage: true, subresources: *subresources, schema: *richer}
      - {name: v1beta1, served: true, storage: false, subresources: {status: {}}, schema: *older}
    later:
      - {name: v1, served: true, storage: false, subresources: *subresources, schema: *richer}
      - {name: v1beta1, served: true, storage: true, subresources: {status: {}}, schema: *older}

  - kind: Renamed
    conversion: {strategy: Webhook}
    versions:
      - {name: v1, served: true, storage: true, subresources: *subresources, schema: *plain}
      - name: v2
        served: true
        storage: false
        subresources: {status: {}, scale: {specReplicasPath: .spec.length, statusReplicasPath: .status.replicas}}
        schema: *renamed
      - {name: v3, served: true, storage: false, schema: *renamedAndSmaller}

  - kind: Open
    scope: Cluster
    versions:
      - {name: v1, served: true, storage: true, schema: *open}
      - {name: v2, served: true, storage: false, schema: *open}
