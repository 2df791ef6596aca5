# The admission plugins' settings under `cluster plugins`.
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: EventRateLimit
    configuration:
      apiVersion: eventratelimit.admission.k8s.io/v1alpha1
      kind: Configuration
      limits: [{type: SourceAndObject, qps: 1, burst: 2}, {type: Server, qps: 5000, burst: 5000}]
  - name: PodNodeSelector
    configuration:
      podNodeSelectorPluginConfig: {clusterDefaultNodeSelector: pool=usual, listed: "pool=usual, zone=a"}
  - name: PodTolerationRestriction
    configuration:
      apiVersion: podtolerationrestriction.admission.k8s.io/v1alpha1
      kind: Configuration
      default: [{key: usual, operator: Exists}]
      whitelist: [{key: usual, operator: Exists}, {operator: Exists, effect: NoExecute}, {operator: Exists, effect: NoSchedule}]
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: baseline, enforce-version: v1.30}
      exemptions: {usernames: [trusted], runtimeClasses: [sandbox], namespaces: [exempt]}
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}]
        - resource: persistentvolumeclaims
          matchContains: [.storageclass.storage.k8s.io/]
