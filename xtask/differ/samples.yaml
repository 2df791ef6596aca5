# Valid values of struct types, for those that their required fields alone do not make valid.
#
# A type's samples are alternatives: to set a field that one of them has, the generator takes that sample, and removes
# the keys of the others. A null stands for a plausible value, and a bare name for a sample with only that field.
# A type is named as `Probe`, or as `rbac.Subject` where two groups share the name.

AppArmorProfile: &profile [{type: RuntimeDefault}, {type: Localhost, localhostProfile: web}]
SeccompProfile: *profile
ClusterTrustBundleProjection: [name, signerName]
ConfigMapEnvSource: [name]
ConfigMapKeySelector: [name]
ConfigMapProjection: [name]
ConfigMapVolumeSource: [name]
SecretEnvSource: [name]
SecretKeySelector: [name]
SecretProjection: [name]
SecretVolumeSource: [secretName]
LocalObjectReference: [name]
SecretReference: [{name: null, namespace: null}]
Container: [image]
EphemeralContainer: [image]
ContainerRestartRule: [exitCodes]
DownwardAPIVolumeFile: [fieldRef, {resourceFieldRef: {containerName: main, resource: limits.cpu}}]
EnvFromSource: [configMapRef, secretRef]
EnvVar: [value, valueFrom]
EnvVarSource: [fieldRef, resourceFieldRef, configMapKeyRef, secretKeyRef, fileKeyRef]
EphemeralVolumeSource: [volumeClaimTemplate]
FCVolumeSource: [{targetWWNs: null, lun: 1}, wwids]
FlockerVolumeSource: [datasetName, datasetUUID]
ImageVolumeSource: [reference]
LifecycleHandler: [exec, httpGet, tcpSocket, sleep]
Probe: [exec, httpGet, tcpSocket, grpc]
ExecAction: [command]
NodeSelectorRequirement: &requirement [{operator: In, values: [a]}, {operator: Exists}]
LabelSelectorRequirement: *requirement
FieldSelectorRequirement: *requirement
NodeSelectorTerm: [matchExpressions, {matchFields: [{key: metadata.name, operator: In, values: [a]}]}]
PodAffinityTerm: [labelSelector]
PodCertificateProjection: [credentialBundlePath, {keyPath: key.pem, certificateChainPath: chain.pem}]
PodDNSConfigOption: [name]
PodResourceClaim: [resourceClaimName, resourceClaimTemplateName]
ScaleIOVolumeSource: [volumeName]
ScaleIOPersistentVolumeSource: [volumeName]
StorageOSVolumeSource: [volumeName]
StorageOSPersistentVolumeSource: [volumeName]
Toleration: &toleration
  - {key: null, operator: Exists}
  - {key: null, operator: Equal, value: a}
  - {key: null, effect: NoExecute, tolerationSeconds: 60}
DeviceToleration: *toleration
TopologySpreadConstraint: [{whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]
VolumeMount: [{name: data}, subPath, subPathExpr, {readOnly: true, recursiveReadOnly: null}]
VolumeProjection: [secret, downwardAPI, configMap, serviceAccountToken, clusterTrustBundle, podCertificate]
ContainerState: [waiting, running, terminated]

PersistentVolumeClaim: [{metadata: {name: disk}, spec: null}]
PersistentVolumeClaimSpec: [{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}]
PersistentVolumeSpec:
  - awsElasticBlockStore
  - azureDisk
  - azureFile
  - cephfs
  - cinder
  - csi
  - fc
  - flexVolume
  - flocker
  - gcePersistentDisk
  - glusterfs
  - hostPath
  - iscsi
  - {local: null, nodeAffinity: null}
  - nfs
  - photonPersistentDisk
  - portworxVolume
  - quobyte
  - rbd
  - scaleIO
  - storageos
  - vsphereVolume
TypedLocalObjectReference: &reference [{kind: PersistentVolumeClaim}, {apiGroup: example.com, kind: Snapshot}]
TypedObjectReference: *reference
TopologySelectorTerm: [matchLabelExpressions]

EndpointSubset: [{addresses: null, ports: null}]
core.EndpointPort: [name]
ServicePort: [name]
LoadBalancerIngress: [{ip: null, ipMode: null}, hostname]
NodeConfigSource: [configMap]
ScopedResourceSelectorRequirement: [{scopeName: PriorityClass, operator: In, values: [a]}, {scopeName: Terminating, operator: Exists}]
core.EventSeries: [{count: 2, lastObservedTime: null}]
meta.Condition: [lastTransitionTime]
ManagedFieldsEntry: [{manager: a, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: null}]

DaemonSetUpdateStrategy: [{type: RollingUpdate, rollingUpdate: null}, {type: OnDelete}]
DeploymentStrategy: [{type: RollingUpdate, rollingUpdate: null}, {type: Recreate}]
StatefulSetUpdateStrategy: [{type: RollingUpdate, rollingUpdate: null}, {type: OnDelete}]
RollingUpdateDaemonSet: [maxUnavailable, {maxUnavailable: 0, maxSurge: 1}]
PodFailurePolicyRule: [onExitCodes, onPodConditions]
SuccessPolicyRule: [succeededIndexes, succeededCount]
PodDisruptionBudgetSpec: [minAvailable, maxUnavailable]

MetricSpec: &metric
  - {type: Resource, resource: null}
  - {type: ContainerResource, containerResource: null}
  - {type: Pods, pods: null}
  - {type: Object, object: null}
  - {type: External, external: null}
MetricStatus: *metric
MetricTarget:
  - {type: AverageValue, averageValue: "1"}
  - {type: AverageValue, averageValue: "2"}
  - {type: Value, value: "1"}
  - {type: Utilization, averageUtilization: 50}

WebhookClientConfig: [url, service]
MatchResources: [resourceRules]
NamedRuleWithOperations: &rule [{apiGroups: null, apiVersions: null, resources: null, operations: null}]
RuleWithOperations: *rule
ParamKind: [{apiVersion: v1, kind: ConfigMap}]
ParamRef: [{name: a, parameterNotFoundAction: Deny}, {selector: null, parameterNotFoundAction: Allow}]
CustomResourceConversion: [{strategy: None}, {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://a.example.com"}}}]
CustomResourceDefinitionVersion: [{schema: {openAPIV3Schema: {type: object}}}]
JSONSchemaProps:
  - {type: string}
  - {type: string, format: null, pattern: null, minLength: 1, maxLength: 10}
  - {type: integer, minimum: 1, maximum: 10}
  - {type: array, items: {type: string}, maxItems: 10, x-kubernetes-list-type: set}
  - {type: object, additionalProperties: {type: string}, maxProperties: 10}
  - {type: object, properties: {size: {type: integer}}}
  - {x-kubernetes-int-or-string: true}
apiregistration.ServiceReference: [{namespace: null, name: null}]

SubjectAccessReviewSpec: &review [resourceAttributes, nonResourceAttributes]
SelfSubjectAccessReviewSpec: *review
FieldSelectorAttributes: [rawSelector, requirements]
LabelSelectorAttributes: [rawSelector, requirements]
AggregationRule: [clusterRoleSelectors]
PolicyRule: [{apiGroups: null, resources: null}, nonResourceURLs]
rbac.Subject: [{kind: User}, {kind: Group, apiGroup: rbac.authorization.k8s.io}, {kind: ServiceAccount, namespace: $ns}]

flowcontrol.Subject: [{kind: User, user: null}, {kind: Group, group: null}, {kind: ServiceAccount, serviceAccount: null}]
FlowSchemaCondition: [{type: null, status: null}]
PriorityLevelConfigurationCondition: [{type: null, status: null}]
LimitResponse: [{type: Reject}, {type: Queue, queuing: null}]
LimitedPriorityLevelConfiguration: [limitResponse]
PolicyRulesWithSubjects: [resourceRules, nonResourceRules]
ResourcePolicyRule: [namespaces, {clusterScope: true}]

IngressBackend: [service, resource]
IngressServiceBackend: [port]
ServiceBackendPort: [name, number]
HTTPIngressPath: [path]
IngressClassParametersReference: [{scope: Cluster}, {scope: Namespace, namespace: $ns}]
NetworkPolicyPeer: [podSelector, namespaceSelector, ipBlock]
NetworkPolicyPort: [port, {port: 80, endPort: 90}]

DeviceAllocationConfiguration: [opaque]
DeviceClaimConfiguration: [opaque]
DeviceClassConfiguration: [opaque]
DeviceAttribute: [int, bool, string, version]
DeviceConstraint: [matchAttribute, distinctAttribute]
DeviceRequest: [exactly, firstAvailable]
DeviceSelector: [cel]
ResourceSliceSpec: [nodeName, nodeSelector, {allNodes: true}, {perDeviceNodeSelection: true}]
VolumeAttachmentSource:
  - persistentVolumeName
  - inlineVolumeSpec: {accessModes: [ReadWriteOnce], csi: {driver: a.example.com, volumeHandle: a}}
