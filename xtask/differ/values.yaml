# Plausible values of fields. The first of these keys that matches is used: `Type.field`, the type table's enum,
# `field`, and `*End`, for any field whose name ends so. A list field takes one value as its item.
# Fields with no entry get a value that suits their shape.

"*CIDR": &cidrs [10.1.0.0/24, 192.0.2.0/24, "2001:db8::/64"]
"*IP": &ips [192.0.2.1, 192.0.2.2, "2001:db8::1"]
"*IPs": *ips
"*Path": [/data, /var/log]
"*Port": &ports [80, 443, 8080]
"*Percent": [0, 50]
"*Seconds": [1, 30, 600]
"*Indexes": ["0", "1-2", "0,2-3"]

action: [Restart]
address: *ips
addresses: [192.0.2.1, 192.0.2.2]
admissionReviewVersions: [v1, v1beta1]
allocationMode: [ExactCount, All]
annotations:
  - {example.com/note: any text}
  - {a: b}
  - {a: ""}
  - {container.apparmor.security.beta.kubernetes.io/main: runtime/default}
  - {controller.kubernetes.io/pod-deletion-cost: "5"}
  - {kubernetes.io/ingress.class: a}
  - {kubernetes.io/enforce-mountable-secrets: "true"}
  - {scheduler.alpha.kubernetes.io/critical-pod: ""}
  - {seccomp.security.alpha.kubernetes.io/pod: runtime/default}
  - {service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.0/24}
  - {service.kubernetes.io/topology-aware-hints: auto}
  - {volume.beta.kubernetes.io/storage-class: a}
apiGroup: [example.com]
apiGroups: ["", apps, "*"]
apiVersion: [v1, apps/v1]
apiVersions: [v1, "*"]
appProtocol: [http, kubernetes.io/h2c]
add: &capabilities [NET_ADMIN, CAP_SYS_ADMIN, ALL]
drop: *capabilities
caBundle: &certificate ["LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSFVNSUdIQWhSZS9NNXJFUzhBQ2ZQNEFRZUNUSFpSZkYzZFRUQUZCZ01yWlhBd0RERUtNQWdHQTFVRUF3d0IKWVRBZ0Z3MHlOakV5TWpVeE1UVXdNamRhR0E4eU1USTJNVEl3TVRFeE5UQXlOMW93RERFS01BZ0dBMVVFQXd3QgpZVEFxTUFVR0F5dGxjQU1oQUxidWlxSFBESHFuQXlEWllrYWFERXcycWZ4R2pJTlRtam5aVThtOUZIZWVNQVVHCkF5dGxjQU5CQUxvaG04Mmg0TjI3RXdmT0szbTlyRlVaRS9ENDhvOEorRU52MnJoWWFTRVh6aWloNjdGSkxKdzgKN3h1ZzhsdE9qdnp4bExlVXBLUEVwNFBqQ2JRczdRUT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo="]
certificate: *certificate
cidr: [10.1.0.0/16]
cidrs: *cidrs
clusterIP: [None, 10.96.0.201]
clusterIPs: [None, 10.96.0.201]
conditionType: [example.com/ready]
containerName: [main]
controller: [example.com/other]
conversionReviewVersions: [v1, v1beta1]
defaultMode: &modes [256, 420, 511]
mode: *modes
diskURI: [https://a.example.com/disk.vhd]
distinctAttribute: [example.com/model]
divisor: ["1", 1m, 1Mi]
driver: [a.example.com]
except: [10.1.2.0/24]
expirationSeconds: [600, 3600]
expression: ["true", "1 < 2", "'a'.size() == 1"]
extendedResourceName: [example.com/gpu]
externalName: [b.example.com]
extra: [{example.com/a: [b]}]
fieldPath: [metadata.name, metadata.namespace, "metadata.labels['app']"]
fieldsV1: [{"f:metadata": {"f:labels": {}}}]
finalizers: [example.com/hold, example.com/keep, foregroundDeletion, kubernetes]
fsGroupPolicy: [File, None, ReadWriteOnceWithFSType]
gmsaCredentialSpec: ["{}"]
handSize: [1, 4]
hardwareAddress: ["00:00:5e:00:53:01"]
health: [Healthy, Unhealthy, Unknown]
healthCheckNodePort: &nodePorts [30011, 30012]
nodePort: *nodePorts
host: &hosts [a.example.com, b.example.com]
hosts: *hosts
image: &images ["web:1", "web:2", web, "web:latest", "example.com/web@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"]
reference: *images
initiatorName: &iqns ["iqn.2001-04.com.example:disk"]
iqn: *iqns
ip: *ips
ipMode: [VIP, Proxy]
ips: [192.0.2.1/24]
jsonPath: [.spec.size]
keyType: [ED25519, ECDSAP256]
kind: [Widget, ConfigMap]
labels: [{app: web, tier: front}, {app: web, example.com/tier: ""}, {app: web, kubernetes.io/os: linux}]
labelSelectorPath: [.status.selector]
loadBalancerClass: [example.com/balancer]
loadBalancerSourceRanges: *cidrs
managedBy: [example.com/nobody, kubernetes.io/job-controller]
matchAttribute: [example.com/model]
matchLabels: [{app: web}]
matchingPrecedence: [500, 9000]
medium: [Memory, HugePages]
messageExpression: ["'no'"]
minReadySeconds: [1, 30]
namespace: [$ns]
nameservers: *ips
nodeSelector: [{disk: ssd}, {kubernetes.io/os: linux}, {beta.kubernetes.io/os: linux}]
nonResourceURLs: [/healthz, /api/*, "*"]
number: *ports
operator: [In, NotIn, Exists, DoesNotExist]
parameterNotFoundAction: [Allow, Deny]
pattern: ["^a+$"]
podCIDRs: *cidrs
port: *ports
priority: [0]
priorityClassName: [system-node-critical]
queues: [8, 64]
rawSelector: [a=b]
recursiveReadOnly: [Disabled, IfPossible, Enabled]
registry: ["a.example.com:7861"]
reinvocationPolicy: [Never, IfNeeded]
reason: [Because]
request: [main]
resourceName: [cpu, memory]
resources: [pods, pods/log, "*"]
restartPolicy: [Always, Never, OnFailure]
schedule: ["*/5 * * * *", "@hourly", "0 9 * * MON-FRI", "TZ=UTC 0 0 * * *"]
scope: [Cluster, Namespaced]
seLinuxChangePolicy: [Recursive, MountOption]
selectPolicy: [Max, Min, Disabled]
shareID: &uids [5f2a3b1c-0d4e-4f6a-8b7c-9d0e1f2a3b4c]
signerName: [example.com/signer, kubernetes.io/kube-apiserver-client]
specReplicasPath: [.spec.size]
status: ["True", "False", Unknown]
statusReplicasPath: [.status.size]
storedVersions: [v1]
strategy: [OldestEmulationVersion]
subPath: &relative [a, a/b]
subPathExpr: ["$(A)/b"]
successThreshold: [1]
targetContainerName: [main]
timeZone: [UTC, Europe/Paris]
timeoutSeconds: [1, 10, 30]
topologyKey: [kubernetes.io/hostname, topology.kubernetes.io/zone]
trafficDistribution: [PreferClose, PreferSameZone, PreferSameNode]
uid: *uids
url: [https://a.example.com/hook]
valueExpression: ["'a'"]
verb: &verbs [get, list, create, "*"]
verbs: *verbs
version: [v1]
volumeLifecycleModes: [Persistent, Ephemeral]
whenDeleted: &retention [Retain, Delete]
whenScaled: *retention
x-kubernetes-list-map-keys: [size]
x-kubernetes-list-type: [atomic, set, map]
x-kubernetes-map-type: [atomic, granular]

allocatable: &resources [{cpu: 500m}, {memory: 1Gi}, {cpu: "1", memory: 128Mi}, {ephemeral-storage: 1G}, {cpu: 0.0001}]
allocatedResources: *resources
default: *resources
defaultRequest: *resources
max: *resources
min: *resources
overhead: *resources
podFixed: *resources
limits: [{cpu: "2"}, {cpu: "2", memory: 2Gi}, {example.com/gpu: "1"}, {memory: 2Gi, hugepages-2Mi: 4Mi}, {memory: 100m}]
requests: *resources
maxLimitRequestRatio: [{cpu: "2"}]
capacity: [{storage: 2Gi}]
hard: &quota [{pods: "10"}, {requests.cpu: "2"}, {count/jobs.batch: "5"}, {services.nodeports: "1"}, {cpu: "1", limits.cpu: "2"}]
used: *quota
VolumeResourceRequirements.limits: [{storage: 4Gi}]
VolumeResourceRequirements.requests: [{storage: 1Gi}, {storage: 2Gi}]

AzureDiskVolumeSource.diskName: [disk]
CertificateSigningRequestCondition.type: [Approved, Denied, Failed]
CertificateSigningRequestCondition.status: ["True"]
CertificateSigningRequestSpec.request: ["LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBTGJ1aXFIUERIcW5BeURaWWthYQpERXcycWZ4R2pJTlRtam5aVThtOUZIZWVvQUF3QlFZREsyVndBMEVBZEV5dnBqVmJBUzB0LzJ2ajFianh0UWRNCjdKNytid0xZd0d1WHhMYzBzbzhab2d3Q2IrTmZBbkU5K2JCTnMwbG5PN2JDQzNFUi9rL3FLbWgrUHk0ZUFBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg=="]
ClusterTrustBundleProjection.path: *relative
DownwardAPIVolumeFile.path: *relative
FileKeySelector.path: *relative
KeyToPath.path: *relative
ServiceAccountTokenProjection.path: *relative
path: [/data, /a/b]
ContainerResizePolicy.restartPolicy: [NotRequired, RestartContainer]
ContainerRestartRuleOnExitCodes.operator: [In, NotIn]
CustomResourceColumnDefinition.type: [string, integer, date]
CustomResourceColumnDefinition.format: [int32, date-time]
CustomResourceConversion.strategy: [None, Webhook]
CustomResourceDefinitionNames.listKind: [Widgets]
CustomResourceDefinitionVersion.name: [v2, v1beta1]
DeviceAllocationConfiguration.source: [FromClass, FromClaim]
DeviceAttribute.version: [1.2.3]
Event.type: [Normal, Warning]
FileKeySelector.volumeName: [data]
FlowDistinguisherMethod.type: [ByUser, ByNamespace]
HPAScalingPolicy.type: [Pods, Percent]
IngressClassParametersReference.scope: [Cluster, Namespace]
IngressServiceBackend.name: [web]
JSONSchemaProps.type: [object, string, integer, number, boolean, array]
JSONSchemaProps.format: [date-time, int32, byte, unknown]
JobCondition.type: [Suspended, Complete, Failed, FailureTarget, SuccessCriteriaMet]
LimitRangeItem.type: [Container, Pod, PersistentVolumeClaim]
LimitResponse.type: [Queue, Reject]
ManagedFieldsEntry.operation: [Apply, Update]
MetricSpec.type: [Resource, Pods, Object, External, ContainerResource]
MetricTarget.type: [Utilization, Value, AverageValue]
MutatingWebhook.name: &hooks [a.example.com, b.example.com]
ValidatingWebhook.name: *hooks
MutatingWebhook.sideEffects: &sideEffects [None, NoneOnDryRun]
ValidatingWebhook.sideEffects: *sideEffects
NodeAddress.type: [InternalIP, Hostname]
ObjectFieldSelector.apiVersion: [v1]
PodFailurePolicyOnPodConditionsPattern.type: [DisruptionTarget]
PodFailurePolicyRule.action: [FailJob, Ignore, Count, FailIndex]
PodOS.name: [linux, windows]
PodSpec.serviceAccount: [default]
PodSpec.serviceAccountName: [default]
PodStatus.resize: [InProgress]
PriorityLevelConfigurationSpec.type: [Limited, Exempt]
ReplicationControllerSpec.selector: [{app: web}]
ResourceFieldSelector.resource: [limits.cpu, requests.memory]
ResourceMetricSource.name: [cpu, memory]
RoleRef.apiGroup: [rbac.authorization.k8s.io]
RoleRef.kind: [ClusterRole, Role]
Secret.type: [Opaque, kubernetes.io/ssh-auth, kubernetes.io/dockercfg, kubernetes.io/service-account-token]
Subject.apiGroup: [rbac.authorization.k8s.io]
Subject.kind: [User, Group, ServiceAccount]
Sysctl.name: [net.core.somaxconn, kernel.shm_rmid_forced]
Validation.reason: [Invalid, Forbidden]
ValidationRule.fieldPath: [.size]
ValidationRule.rule: ["true", self == oldSelf]
Variable.name: [a, b]
VolumeDevice.name: [block]
VolumeMount.name: [data]
DeviceClaimConfiguration.requests: [main]
DeviceConstraint.requests: [main]
DeviceAllocationConfiguration.requests: [main]
type: [Ready, Available]
