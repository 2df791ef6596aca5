# Small valid objects of each kind, which `cargo xtask differ` changes.
#
#   seeds     sent as dry-run creates; also really created, to be the subject of dry-run updates
#   unstored  only sent as dry-run creates
#   existing  only updated: every cluster has them, and creating another would disturb it
#   awaits    a word that controllers end by writing in its status, which updates wait for
#   hide      paths that rightly differ between two clusters
#
# What is really created must be harmless on a cluster that others use, and leave controllers nothing to do.
# An object without a name gets one. `$ns` is the run's namespace, and `$group` an API group of its own.

shared:
  - &labels {app: web}
  - &selector {matchLabels: *labels}
  - &container {name: main, image: "web:1"}
  - &template
    metadata: {labels: *labels}
    spec: {containers: [*container], volumes: [{name: data}]}
  - &jobTemplate
    metadata: {labels: *labels}
    spec: {containers: [*container], volumes: [{name: data}], restartPolicy: Never}
  - &claim {accessModes: [ReadWriteOnce], storageClassName: none, resources: {requests: {storage: 1Gi}}}
  - &target {apiVersion: apps/v1, kind: Deployment, name: absent}
  - &rule {apiGroups: [$group], apiVersions: [v1], resources: [nothings], operations: [CREATE]}
  - &webhook
    name: hook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: $ns, name: absent}}
    rules: [*rule]
  - &deviceClaim {devices: {requests: [{name: main, exactly: {deviceClassName: gpu}}]}}
  - &flatDeviceClaim {devices: {requests: [{name: main, deviceClassName: gpu}]}}
  - &attributes {resourceAttributes: {verb: get, resource: pods, namespace: $ns}}
  - &subject {kind: User, name: $ns}
  - &policyRule {apiGroups: [""], resources: [pods], verbs: [get]}

v1 Binding:
  unstored: [{target: {kind: Node, name: absent}}]
v1 ConfigMap:
  seeds: [{data: {a: b}}, {data: {a: b}, binaryData: {c: ZA==}, immutable: true}]
v1 Endpoints:
  seeds: [{subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: http, port: 80}]}]}]
v1 Event:
  seeds:
    - {involvedObject: {kind: Pod, name: web, namespace: $ns}, reason: Started, type: Normal}
    - involvedObject: {kind: Pod, name: web, namespace: $ns}
      eventTime: "2024-01-02T03:04:05.000006Z"
      reason: Started
      action: Start
      reportingComponent: example.com/web
      reportingInstance: web-1
v1 LimitRange:
  seeds:
    - spec: {limits: [{type: Container, max: {cpu: "4"}}]}
    - spec: {limits: [{type: PersistentVolumeClaim, min: {storage: 1Mi}}, {type: Pod, max: {memory: 4Gi}}]}
v1 Namespace:
  seeds: [{}]
v1 Node:
  seeds:
    - spec: {unschedulable: true, taints: [{key: $group/unused, effect: NoExecute}]}
  unstored:
    - spec: {podCIDR: 10.1.0.0/24, providerID: "cloud://a"}
v1 PersistentVolume:
  awaits: Available
  seeds:
    - spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, storageClassName: $ns, hostPath: {path: /data}}
    - spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, storageClassName: $ns, csi: {driver: a.example.com, volumeHandle: a}}
v1 PersistentVolumeClaim:
  seeds: [{spec: *claim}]
v1 Pod:
  seeds:
    - spec: {containers: [*container], volumes: [{name: data}], automountServiceAccountToken: false, schedulerName: none}
    - spec:
        automountServiceAccountToken: false
        schedulingGates: [{name: example.com/wait}]
        initContainers: [{name: sidecar, image: "web:1", restartPolicy: Always}]
        containers: [{name: main, image: "web:1", resources: {requests: {cpu: 100m}, limits: {cpu: "2", memory: 2Gi}}}]
        volumes: [{name: data}]
  unstored:
    - spec: {containers: [*container], volumes: [{name: data}]}
    - spec: {containers: [*container], volumes: [{name: data}], os: {name: windows}}
    - spec: {containers: [*container], volumes: [{name: data}], os: {name: linux}, hostUsers: false}
    - spec: {containers: [*container], volumes: [{name: data}], hostNetwork: true}
    - spec:
        containers:
          - {name: main, image: "web:1", volumeDevices: [{name: block, devicePath: /dev/a}], resources: {claims: [{name: gpu}]}}
        volumes: [{name: data}, {name: block, persistentVolumeClaim: {claimName: block}}]
        resourceClaims: [{name: gpu, resourceClaimName: gpu}]
v1 PodTemplate:
  seeds: [{template: *template}]
v1 ReplicationController:
  awaits: observedGeneration
  seeds: [{spec: {replicas: 0, selector: *labels, template: *template}}]
  unstored: [{spec: {template: *template}}]
v1 ResourceQuota:
  seeds: [{spec: {hard: {pods: "100"}}}]
v1 Secret:
  seeds:
    - {data: {a: Yg==}}
    - {data: {a: Yg==}, immutable: true}
    - {type: kubernetes.io/tls, data: {tls.crt: "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSFVNSUdIQWhSZS9NNXJFUzhBQ2ZQNEFRZUNUSFpSZkYzZFRUQUZCZ01yWlhBd0RERUtNQWdHQTFVRUF3d0IKWVRBZ0Z3MHlOakV5TWpVeE1UVXdNamRhR0E4eU1USTJNVEl3TVRFeE5UQXlOMW93RERFS01BZ0dBMVVFQXd3QgpZVEFxTUFVR0F5dGxjQU1oQUxidWlxSFBESHFuQXlEWllrYWFERXcycWZ4R2pJTlRtam5aVThtOUZIZWVNQVVHCkF5dGxjQU5CQUxvaG04Mmg0TjI3RXdmT0szbTlyRlVaRS9ENDhvOEorRU52MnJoWWFTRVh6aWloNjdGSkxKdzgKN3h1ZzhsdE9qdnp4bExlVXBLUEVwNFBqQ2JRczdRUT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=", tls.key: Yg==}}
    - {type: kubernetes.io/basic-auth, data: {username: Yg==}}
    - {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30=}}
v1 Service:
  seeds:
    - spec: {selector: *labels, ports: [{name: http, port: 80}]}
    - spec: {clusterIP: None, ports: [{name: http, port: 80}]}
    - spec: {type: NodePort, ports: [{name: http, port: 80}]}
    - spec: {type: LoadBalancer, ports: [{name: http, port: 80}]}
    - spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{name: http, port: 80}]}
    - spec: {type: ExternalName, externalName: a.example.com}
v1 ServiceAccount:
  seeds: [{}]

admissionregistration.k8s.io/v1 MutatingAdmissionPolicy:
  seeds:
    - spec:
        matchConstraints: {resourceRules: [*rule]}
        reinvocationPolicy: Never
        mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{}"}}]
    - spec:
        matchConstraints: {resourceRules: [*rule]}
        reinvocationPolicy: IfNeeded
        mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/a'}]"}}]
admissionregistration.k8s.io/v1 MutatingAdmissionPolicyBinding:
  seeds: [{spec: {policyName: $ns-absent}}]
admissionregistration.k8s.io/v1 MutatingWebhookConfiguration:
  seeds: [{webhooks: [*webhook]}]
admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration:
  seeds: [{webhooks: [*webhook]}]
admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy:
  awaits: observedGeneration
  seeds: [{spec: {matchConstraints: {resourceRules: [*rule]}, validations: [{expression: "true"}]}}]
admissionregistration.k8s.io/v1 ValidatingAdmissionPolicyBinding:
  seeds: [{spec: {policyName: $ns-absent, validationActions: [Deny]}}]
apiextensions.k8s.io/v1 CustomResourceDefinition:
  awaits: InitialNamesAccepted
  seeds:
    - metadata: {name: widgets.$group}
      spec:
        group: $group
        scope: Namespaced
        names: {kind: Widget, plural: widgets}
        versions:
          - name: v1
            served: true
            storage: true
            schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
      status: {acceptedNames: {kind: Widget, plural: widgets}, storedVersions: [v1]}
apiregistration.k8s.io/v1 APIService:
  unstored:
    - metadata: {name: v1.$group}
      spec: {group: $group, version: v1, groupPriorityMinimum: 100, versionPriority: 10}
    - metadata: {name: v1.$group}
      spec: {group: $group, version: v1, groupPriorityMinimum: 100, versionPriority: 10, service: {namespace: $ns, name: absent}}
  existing:
    - metadata: {name: v1.apps}
      spec: {group: apps, version: v1, groupPriorityMinimum: 17800, versionPriority: 15}

apps/v1 ControllerRevision:
  seeds: [{revision: 1, data: {a: 1}}]
apps/v1 DaemonSet:
  awaits: observedGeneration
  seeds:
    - spec:
        selector: *selector
        template: {metadata: {labels: *labels}, spec: {containers: [*container], volumes: [{name: data}], nodeSelector: {unused: $ns}}}
apps/v1 Deployment:
  awaits: observedGeneration
  seeds: [{spec: {replicas: 0, paused: true, selector: *selector, template: *template}}]
  unstored: [{spec: {selector: *selector, template: *template}}]
apps/v1 ReplicaSet:
  awaits: observedGeneration
  seeds: [{spec: {replicas: 0, selector: *selector, template: *template}}]
  unstored: [{spec: {selector: *selector, template: *template}}]
apps/v1 StatefulSet:
  awaits: observedGeneration
  seeds: [{spec: {replicas: 0, selector: *selector, template: *template}}]
  unstored: [{spec: {selector: *selector, template: *template, volumeClaimTemplates: [{metadata: {name: disk}, spec: *claim}]}}]

authentication.k8s.io/v1 SelfSubjectReview:
  unstored: [{}]
  hide: [status.userInfo]
authentication.k8s.io/v1 TokenReview:
  unstored: [{spec: {token: unknown}}]
authorization.k8s.io/v1 LocalSubjectAccessReview:
  unstored: [{metadata: {name: ""}, spec: {user: $ns, resourceAttributes: {verb: get, resource: pods, namespace: $ns}}}]
authorization.k8s.io/v1 SelfSubjectAccessReview:
  unstored: [{metadata: {name: ""}, spec: *attributes}]
authorization.k8s.io/v1 SelfSubjectRulesReview:
  unstored: [{metadata: {name: ""}, spec: {namespace: $ns}}]
  hide: [status.resourceRules, status.nonResourceRules]
authorization.k8s.io/v1 SubjectAccessReview:
  unstored:
    - {metadata: {name: ""}, spec: {user: $ns, resourceAttributes: {verb: get, resource: pods}}}
    - {metadata: {name: ""}, spec: {user: $ns, nonResourceAttributes: {verb: get, path: /healthz}}}

autoscaling/v1 HorizontalPodAutoscaler:
  seeds: [{spec: {scaleTargetRef: *target, maxReplicas: 10}}]
autoscaling/v2 HorizontalPodAutoscaler:
  seeds: [{spec: {scaleTargetRef: *target, maxReplicas: 10}}]
batch/v1 CronJob:
  seeds: [{spec: {schedule: "0 0 1 1 *", suspend: true, jobTemplate: {spec: {template: *jobTemplate}}}}]
batch/v1 Job:
  seeds:
    - spec: {managedBy: example.com/nobody, template: *jobTemplate}
    - spec: {managedBy: example.com/nobody, suspend: true, completionMode: Indexed, completions: 4, backoffLimitPerIndex: 1, template: *jobTemplate}
  unstored:
    - spec: {template: *jobTemplate}
    - spec: {manualSelector: true, selector: *selector, template: *jobTemplate}
certificates.k8s.io/v1 CertificateSigningRequest:
  seeds: [{spec: {signerName: example.com/nobody, usages: [client auth], request: "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBTGJ1aXFIUERIcW5BeURaWWthYQpERXcycWZ4R2pJTlRtam5aVThtOUZIZWVvQUF3QlFZREsyVndBMEVBZEV5dnBqVmJBUzB0LzJ2ajFianh0UWRNCjdKNytid0xZd0d1WHhMYzBzbzhab2d3Q2IrTmZBbkU5K2JCTnMwbG5PN2JDQzNFUi9rL3FLbWgrUHk0ZUFBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg=="}}]
  hide: [spec.username, spec.uid, spec.groups, spec.extra]
certificates.k8s.io/v1 ClusterTrustBundle:
  seeds: [{spec: {trustBundle: &authority "-----BEGIN CERTIFICATE-----\nMIIBLjCB4aADAgECAhRPR5OkhvxOFbTegUu+lPpHITSubDAFBgMrZXAwDDEKMAgG\nA1UEAwwBYTAgFw0yNjEyMzExMDIwNDRaGA8yMTI2MTIwNzEwMjA0NFowDDEKMAgG\nA1UEAwwBYTAqMAUGAytlcAMhAICX7pMPthP7WQX/LURznbyL+IEUewtoEBex2cRy\nnf12o1MwUTAdBgNVHQ4EFgQUHSWKFxiRKhiwnRJGROkQVB5QvswwHwYDVR0jBBgw\nFoAUHSWKFxiRKhiwnRJGROkQVB5QvswwDwYDVR0TAQH/BAUwAwEB/zAFBgMrZXAD\nQQBZwoprCYGx5OLu6Mw7pP/lYA/JrPkIAjLQAKbWStattQ7GtfPAIgR2yMLHJA+d\nCde2jXYEH4TpV30jj5C1yQkI\n-----END CERTIFICATE-----\n"}}]
  unstored: [{metadata: {name: "example.com:nobody:a"}, spec: {signerName: example.com/nobody, trustBundle: *authority}}]
certificates.k8s.io/v1 PodCertificateRequest:
  seeds:
    - spec:
        signerName: example.com/nobody
        podName: web
        podUID: uid
        serviceAccountName: default
        serviceAccountUID: uid
        nodeName: $ns
        nodeUID: uid
        pkixPublicKey: MCowBQYDK2VwAyEAgJfukw+2E/tZBf8tRHOdvIv4gRR7C2gQF7HZxHKd/XY=
        proofOfPossession: zMKfh87VglOJ8OO9h8IBw3R5OFUm2trbKZQ30t/9u6GIraXCUq9VqLSDZghXD8S9UIt5aRlqbwUtO0zmhZpxDg==
coordination.k8s.io/v1 Lease:
  seeds: [{spec: {holderIdentity: a}}]
discovery.k8s.io/v1 EndpointSlice:
  seeds: [{addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{name: http, port: 80}]}]
  unstored:
    - {addressType: IPv6, endpoints: [{addresses: ["2001:db8::1"]}]}
    - {addressType: FQDN, endpoints: [{addresses: [a.example.com]}]}
events.k8s.io/v1 Event:
  seeds:
    - regarding: {kind: Pod, name: web, namespace: $ns}
      eventTime: "2024-01-02T03:04:05.000006Z"
      type: Normal
      reason: Started
      action: Start
      reportingController: example.com/web
      reportingInstance: web-1
flowcontrol.apiserver.k8s.io/v1 FlowSchema:
  seeds:
    - spec:
        priorityLevelConfiguration: {name: global-default}
        rules: [{subjects: [{kind: User, user: {name: $ns}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/nothing]}]}]
flowcontrol.apiserver.k8s.io/v1 PriorityLevelConfiguration:
  seeds: [{spec: {type: Limited, limited: {nominalConcurrencyShares: 1, limitResponse: {type: Reject}}}}]
  existing: [{metadata: {name: exempt}, spec: {type: Exempt}}]

networking.k8s.io/v1 IPAddress:
  seeds: [{metadata: {name: 192.0.2.77}, spec: {parentRef: {resource: gateways, name: absent}}}]
networking.k8s.io/v1 Ingress:
  seeds: [{spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}]
networking.k8s.io/v1 IngressClass:
  seeds: [{spec: {controller: example.com/nobody}}]
networking.k8s.io/v1 NetworkPolicy:
  seeds: [{spec: {podSelector: *selector}}]
networking.k8s.io/v1 ServiceCIDR:
  unstored: [{spec: {cidrs: [192.0.2.0/24]}}]
  existing: [{metadata: {name: kubernetes}, spec: {cidrs: [10.96.0.0/12]}}]
node.k8s.io/v1 RuntimeClass:
  seeds: [{handler: runc}]
policy/v1 PodDisruptionBudget:
  awaits: observedGeneration
  seeds: [{spec: {selector: *selector}}]

rbac.authorization.k8s.io/v1 ClusterRole:
  seeds: [{rules: [*policyRule]}]
rbac.authorization.k8s.io/v1 ClusterRoleBinding:
  seeds: [{roleRef: {kind: ClusterRole, name: $ns-absent}, subjects: [*subject]}]
rbac.authorization.k8s.io/v1 Role:
  seeds: [{rules: [*policyRule]}]
rbac.authorization.k8s.io/v1 RoleBinding:
  seeds: [{roleRef: {kind: Role, name: absent}, subjects: [*subject]}]

resource.k8s.io/v1 DeviceClass:
  seeds: [{spec: {selectors: [{cel: {expression: "true"}}]}}]
resource.k8s.io/v1 DeviceTaintRule:
  seeds: [{spec: {deviceSelector: {driver: $group}, taint: {key: broken, effect: NoSchedule}}}]
resource.k8s.io/v1 ResourceClaim:
  seeds: [{spec: *deviceClaim}]
resource.k8s.io/v1 ResourceClaimTemplate:
  seeds: [{spec: {spec: *deviceClaim}}]
resource.k8s.io/v1 ResourceSlice:
  seeds: [{spec: {driver: $group, nodeName: $ns, pool: {name: main, generation: 1, resourceSliceCount: 1}}}]
resource.k8s.io/v1beta1 ResourceClaim:
  seeds: [{spec: *flatDeviceClaim}]
resource.k8s.io/v1beta1 ResourceClaimTemplate:
  seeds: [{spec: {spec: *flatDeviceClaim}}]
scheduling.k8s.io/v1 PriorityClass:
  seeds: [{value: 10}]

storage.k8s.io/v1 CSIDriver:
  seeds: [{spec: {attachRequired: true}}]
storage.k8s.io/v1 CSINode:
  seeds: [{spec: {drivers: [{name: a.example.com, nodeID: a}]}}]
storage.k8s.io/v1 CSIStorageCapacity:
  seeds: [{storageClassName: none}]
storage.k8s.io/v1 StorageClass:
  seeds: [{provisioner: example.com/nobody}]
storage.k8s.io/v1 VolumeAttachment:
  seeds: [{spec: {attacher: $group, nodeName: $ns, source: {persistentVolumeName: $ns-absent}}}]
storage.k8s.io/v1 VolumeAttributesClass:
  seeds: [{driverName: $group, parameters: {a: b}}]
storagemigration.k8s.io/v1 StorageVersionMigration:
  unstored: [{spec: {resource: {group: $group, resource: nothings}}}]
storagemigration.k8s.io/v1alpha1 StorageVersionMigration:
  unstored: [{spec: {resource: {group: $group, version: v1, resource: nothings}}}]
