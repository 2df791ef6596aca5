# Requests that upstream refuses with an error that prints a whole struct, for `cargo xtask layouts`.
#
#   path    the collection
#   create  an object, named `probe` by default; its refusal is read, unless there is a patch
#   patch   a merge patch of that object
#   field   the field of the error
#   shows   the struct that the error prints, or whose list it prints
#
# Leave optional fields out: the error then shows which of them are no pointers inside the server.

shared:
  - &pod {containers: [{name: main, image: web}]}
  - &selector {matchLabels: {app: web}}
  - &template {metadata: {labels: {app: web}}, spec: *pod}

probes:
  - path: /apis/apps/v1/namespaces/default/daemonsets
    create: {spec: {selector: *selector, template: *template, updateStrategy: {type: Other, rollingUpdate: {}}}}
    field: spec.updateStrategy
    shows: apps.v1.DaemonSetUpdateStrategy

  - path: /apis/apps/v1/namespaces/default/deployments
    create: {spec: {selector: *selector, template: *template, strategy: {type: Other, rollingUpdate: {}}}}
    field: spec.strategy
    shows: apps.v1.DeploymentStrategy

  - path: /apis/apps/v1/namespaces/default/statefulsets
    create: {spec: {selector: *selector, template: *template, updateStrategy: {type: Other, rollingUpdate: {}}}}
    field: spec.updateStrategy
    shows: apps.v1.StatefulSetUpdateStrategy

  - path: /apis/batch/v1/namespaces/default/jobs
    create:
      spec:
        template:
          spec: {<<: *pod, restartPolicy: Never}
    patch:
      spec:
        template:
          spec:
            volumes:
              - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
              - {name: claim, ephemeral: {volumeClaimTemplate: {spec: {}}}}
    field: spec.template
    shows: core.v1.PodTemplateSpec

  - path: /apis/storage.k8s.io/v1/volumeattachments
    create: {spec: {attacher: disk.example.com, nodeName: one, source: {persistentVolumeName: one}}}
    patch: {spec: {source: {inlineVolumeSpec: {csi: {driver: disk.example.com, volumeHandle: one}}}}}
    field: spec
    shows: storage.v1.VolumeAttachmentSpec

  - path: /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations
    create: {metadata: {name: exempt}, spec: {type: Limited, limited: {lendablePercent: 1, limitResponse: {type: Reject}}}}
    field: spec
    shows: flowcontrol.v1.PriorityLevelConfigurationSpec

  - path: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
    create:
      spec:
        group: example.com
        names: {kind: Widget, plural: widgets}
        versions:
          - {name: v1, served: true, schema: {openAPIV3Schema: {type: object}}}
          - {name: v2, served: true, schema: {openAPIV3Schema: {type: object, description: another}}}
    field: spec.versions
    shows: apiextensions.v1.CustomResourceDefinitionVersion
