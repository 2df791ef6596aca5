//! Everything that differs between releases, by name.
//!
//! A history lists the minor versions at which a gate's default changed: `33:off 35:on 37:on! 40:gone`. With `!` it is
//! locked. Before its first entry it does not exist, and counts as off. Once it is gone, it stays as it last was.

macro_rules! gates {
    (
        upstream { $($gate:ident $history:literal)* }
        ungated { $($(#[$doc:meta])+ $change:ident $since:literal)* }
    ) => {
        /// One of upstream's feature gates, or a behaviour that a release changed without one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Gate {
            $($gate,)*
            $($(#[$doc])+ $change,)*
        }

        /// Those that `--feature-gates` can name, with their histories.
        pub(crate) const UPSTREAM: &[(Gate, &str, &str)] = &[$((Gate::$gate, stringify!($gate), $history),)*];

        /// The others, with the minor version that brought each.
        pub(crate) const UNGATED: &[(Gate, &str, u8)] = &[$((Gate::$change, stringify!($change), $since),)*];
    };
}

gates! {
    upstream {
        AnyVolumeDataSource "32:on 33:on! 37:gone"
        AtomicWriteVolumeUserFields "37:off 38:on"
        AuthorizePodWebsocketUpgradeCreatePermission "35:on 38:on!"
        ClearingNominatedNodeNameAfterBinding "34:off 35:on"
        ClusterTrustBundle "32:off 37:on"
        ClusterTrustBundleProjection "32:off 37:on"
        ComponentFlagz "32:off 36:on"
        ComponentStatusz "32:off 36:on"
        ConstrainedImpersonation "35:off 36:on"
        ContainerRestartRules "34:off 35:on"
        ContainerStopSignals "33:off 38:on"
        CRDObservedGenerationTracking "35:off 36:on"
        CSIServiceAccountTokenSecrets "35:on 36:on!"
        DeploymentReplicaSetTerminatingReplicas "33:off 35:on"
        DisableNodeKubeProxyVersion "32:off 33:on 36:on!"
        DRAAdminAccess "32:off 34:on 36:on!"
        DRAConsumableCapacity "34:off 36:on"
        DRADeviceBindingConditions "34:off 36:on 38:on!"
        DRADeviceTaintRules "35:off 37:on 38:on!"
        DRADeviceTaints "33:off 36:on 38:on!"
        DRAExtendedResource "34:off 36:on 37:on!"
        DRAFractionalCapacityRange "37:off 38:on"
        DRAPartitionableDevices "33:off 36:on 38:on!"
        DRAPrioritizedList "33:off 34:on 37:on!"
        DRAResourceClaimDeviceStatus "32:off 33:on 37:on!"
        DRAResourceClaimGranularStatusAuthorization "36:on"
        DynamicResourceAllocation "32:off 34:on 35:on! 38:gone"
        EmptyDirVolumeMode "37:off 38:on"
        EnvFiles "34:off 35:on 38:on!"
        ExcludeAdmissionWebhookVirtualResources "37:on"
        HostnameOverride "34:off 35:on 37:on!"
        HPAConfigurableTolerance "33:off 35:on 37:on!"
        HPAGeneration "37:on 38:on!"
        HPAScaleToZero "32:off 37:on"
        ImageVolume "32:off 35:on 36:on!"
        InPlacePodLevelResourcesVerticalScaling "35:off 36:on 38:on!"
        InPlacePodVerticalScaling "32:off 33:on 35:on! 38:gone"
        InPlacePodVerticalScalingInitContainers "36:on 37:on!"
        InPlacePodVerticalScalingMemoryBackedVolumes "37:off 38:on"
        JobBackoffLimitPerIndex "32:on 33:on! 38:gone"
        JobManagedBy "32:on 35:on! 38:gone"
        JobPodReplacementPolicy "32:on 34:on! 38:gone"
        JobSuccessPolicy "32:on 33:on! 38:gone"
        KubeletFineGrainedAuthz "32:off 33:on 36:on!"
        MatchLabelKeysInPodAffinity "32:on 33:on! 38:gone"
        MatchLabelKeysInPodTopologySpread "32:on"
        MatchLabelKeysInPodTopologySpreadSelectorMerge "34:on"
        MaxUnavailableStatefulSet "32:off 37:on"
        MultiCIDRServiceAllocator "32:off 33:on 34:on! 38:gone"
        MutableCSINodeAllocatableCount "33:off 35:on 36:on!"
        MutablePodResourcesForSuspendedJobs "35:off 36:on"
        MutableSchedulingDirectivesForSuspendedJobs "35:off 36:on"
        MutatingAdmissionPolicy "32:off 36:on"
        NodeDeclaredFeatures "35:off 36:on 37:on!"
        NodeInclusionPolicyInPodTopologySpread "32:on 33:on!"
        OrderedNamespaceDeletion "32:off 33:on 34:on! 38:gone"
        PersistentVolumeClaimUnusedSinceTime "36:off 37:on"
        PodCertificateRequest "34:off 37:on"
        PodLevelResources "32:off 34:on 38:on!"
        PodLevelResourcesFixDefaulting "37:on 38:on!"
        PodLevelResourcesFixKubeletQOSClass "37:on 38:on!"
        PodLifecycleSleepActionAllowZero "32:off 33:on 34:on! 38:gone"
        PodObservedGenerationTracking "33:off 34:on 35:on!"
        PodTopologyLabelsAdmission "33:off 35:on"
        PreferSameTrafficDistribution "33:off 34:on 35:on! 38:gone"
        ProcMountType "32:off 33:on 36:on!"
        RecoverVolumeExpansionFailure "32:on 34:on! 38:gone"
        RecursiveReadOnlyMounts "32:on 33:on! 38:gone"
        RelaxedDNSSearchValidation "32:off 33:on 34:on! 38:gone"
        RelaxedEnvironmentVariableValidation "32:on 34:on!"
        RelaxedServiceNameValidation "34:off 36:on 37:on!"
        ResourceHealthStatus "32:off 36:on"
        ResourceHealthStatusMessage "36:on"
        RestartAllContainersOnContainerExits "35:off 36:on"
        SELinuxChangePolicy "32:off 33:on 36:on!"
        SELinuxMount "32:off 37:on"
        SELinuxMountReadWriteOncePod "32:on 36:on!"
        ServiceCIDRStatusFieldWiping "36:on"
        ServiceTrafficDistribution "32:on 33:on! 38:gone"
        ShardedListAndWatch "36:off 38:on"
        StatefulSetRecreateStrategy "37:off 38:on"
        StorageVersionMigrator "32:off 37:on"
        StrictIPCIDRValidation "33:off 36:on 38:on!"
        SupplementalGroupsPolicy "32:off 33:on 35:on! 38:gone"
        TokenRequestServiceAccountUIDValidation "34:on"
        UserNamespacesSupport "32:off 33:on 36:on!"
        VolumeAttributesClass "32:off 34:on 36:on!"
        VolumeLimitScaling "35:off 37:on"
        WatchList "32:on 33:off 34:on"
    }
    ungated {
        /// A new CEL expression may use comprehensions with two variables.
        CelTwoVariableComprehensions 33
        /// A new CEL expression may use `first`, `last`, `optional.unwrap` and `unwrapOpt`.
        CelOptionalListFunctions 33
        /// Any new CEL expression may use semantic versions, and not only a device selector.
        CelSemver 34
        /// A new CEL expression may use `sort`, `sortBy`, `distinct`, `flatten`, `slice`, `reverse` and `lists.range`.
        CelListExtensions 35
        /// CEL's cost estimates take `metadata.name` and `metadata.generateName` to have at most 253 characters.
        CelBoundedNames 37
        /// In CEL, a set or map list does not equal a list that repeats an item.
        CelStrictSetEquality 37
        /// CEL's cost estimates take a part of a URL to be no longer than the URL.
        CelBoundedUrlParts 38
        /// Errors name a device request's fields under `exactly`, and a device's without `basic`.
        ExactDeviceRequests 33
        /// Administrative access to devices needs a label on the namespace.
        AdminAccessLabel 33
        /// That label is in the domain `resource.kubernetes.io`, and no longer in `resource.k8s.io`.
        AdminAccessLabelRenamed 34
        /// Counter sets have slices of their own and serve their whole pool, and an incomplete pool offers nothing.
        DeviceCountersAcrossSlices 35
        /// A device may have 16 taints, and one may have the effect `None`.
        DeviceTaintEffectNone 35
        /// An allocation repeats its request's tolerations, so that they also hold against eviction.
        DeviceTolerationsInResults 35
        /// A request's `tolerations` and a constraint's `distinctAttribute` are dropped while their gates are off.
        GatedDeviceRequestFieldsDropped 35
        /// A ResourceClaim that is made for a Pod does not block the Pod's deletion.
        GeneratedClaimsDoNotBlock 35
        /// Every DeviceClass is an extended resource too, and quotas count claims under such names.
        ImplicitExtendedResources 35
        /// An init container's extended resources reuse the devices of the containers that start after it.
        InitContainersShareDevices 35
        /// The scheduler prefers nodes that meet an earlier one of a request's `firstAvailable`.
        PrioritizedListScoring 35
        /// A claim loses its finished Pods even if it has a user that is no Pod.
        OtherClaimUsersSkipped 36
        /// A DeviceTaintRule's `timeAdded` moves when its effect changes.
        DeviceTaintTimeFollowsEffect 36
        /// A capacity's range needs a step above zero, and then bounds from zero to 2^63 - 1.
        CapacityRangeBounds 37
        /// ResourceSlices can be selected by `spec.pool.name`.
        PoolNameSelector 37
        /// In a request for capacity, a name without a domain is the same as one in the driver's.
        QualifiedCapacityRequests 38
        /// A PodCertificateRequest may hold a PKCS #10 request in place of a key and a proof.
        PodCertificateStubRequests 36
        /// A node may ask only for the signers that the Pod mounts, or that it is authorized for.
        PodCertificateSignerRestriction 37
        /// A StorageVersionMigration marks a CRD while it runs, and then trims its `storedVersions`.
        MigrationTrimsStoredVersions 36
        /// `/version` shows the emulated and the minimum compatible version.
        EmulationVersionInfo 33
        /// A request for Endpoints gets a deprecation warning.
        EndpointsDeprecated 33
        /// A Pod counts changes to its spec in `metadata.generation`.
        PodGeneration 33
        /// An IP address or block in a form that programs read differently gets a warning.
        AmbiguousAddressWarnings 33
        /// An image volume may be mounted with a `subPath`.
        ImageVolumeSubPath 33
        /// A StatefulSet's `serviceName` must be a DNS label.
        StatefulSetServiceNameValidated 33
        /// A StatefulSet's `revisionHistoryLimit` may be changed.
        MutableRevisionHistoryLimit 33
        /// A write to the status of a Pod or a Node loses the fields whose gates are off.
        StatusDropsDisabledFields 33
        /// A write to `ephemeralcontainers` comes to own them.
        EphemeralContainersOwned 33
        /// Addresses are checked in one way for every kind, which moved some causes and took others away.
        CommonAddressValidation 33
        /// An ephemeral container's status may have `allocatedResourcesStatus`.
        EphemeralContainerDeviceHealth 33
        /// The cause for a changed driver of a CSINode is at `spec.drivers`.
        CSINodeDriversPath 33
        /// The causes in a Pod's conditions are at `status.conditions`.
        PodConditionsPath 33
        /// The Endpoints of a Service get the label `endpoints.kubernetes.io/managed-by`.
        EndpointsManagedByLabel 33
        /// A create under a terminating CustomResourceDefinition gets 403, and not 405.
        TerminatingCrdForbids 34
        /// A request that is both approved and denied has its cause at `status.conditions`.
        CsrDecisionPath 34
        /// A StatefulSet's Pod template and claim templates are validated, and not only the Pods and claims made of them.
        StatefulSetTemplatesValidated 34
        /// An update to a DaemonSet or a ReplicaSet reports each cause once.
        WorkloadUpdatesValidatedOnce 34
        /// An autoscaler's references need a valid `apiVersion`.
        AutoscalerApiVersionValidated 34
        /// A format that a CustomResourceDefinition names and the server does not know gets a warning.
        UnrecognizedFormatWarning 34
        /// A Pod in a user namespace cannot have `volumeDevices`.
        NoDevicesInUserNamespaces 34
        /// A Pod's AppArmor profiles are no longer copied to its annotations.
        NoAppArmorAnnotations 34
        /// The path of a cause in a claim's `allocatedResourceStatuses` is spelled as the field is.
        ClaimStatusesPath 34
        /// Without ContainerRestartRules, a container's `restartPolicy` is dropped instead of refused.
        ContainerRestartPolicyDropped 34
        /// `trafficDistribution: PreferClose` gets a deprecation warning.
        PreferCloseDeprecated 35
        /// `spec.externalIPs` gets a deprecation warning.
        ExternalIPsDeprecated 36
        /// A custom resource's number must fit its format, such as `int32`.
        CustomNumberFormatRanges 36
        /// A write to a custom resource's status comes to own nothing in its metadata.
        CustomStatusOwnsNoMetadata 36
        /// A resize that the Pod's node could never fit is refused.
        PodResizeValidator 36
        /// An autoscaler brings a workload back from zero only if it took it there, as its `ScaledToZero` condition says.
        ScaledToZeroCondition 36
        /// An object may be updated although its namespace is gone.
        UpdatesOutliveNamespace 37
        /// A Binding's target must be a valid node name.
        BindingValidatesNodeName 37
        /// A StatefulSet's `currentRevision` catches up under `OnDelete` too.
        OnDeleteCompletesRollout 37
        /// A parallel StatefulSet replaces an outdated Pod that is unavailable, whatever `maxUnavailable` says.
        UnavailableOutdatedPodsReplaced 37
        /// A kubelet allows `net.ipv4.tcp_notsent_lowat` and `net.ipv4.tcp_slow_start_after_idle`.
        TcpTuningSysctls 37
        /// The Status of a delete, a binding or an eviction has the resourceVersion that it led to.
        ResourceVersionInStatus 38
        /// An unknown path under `/apis` gets a Status, and not a line of text.
        StatusForUnknownPaths 38
        /// An image volume needs its `reference` in a template too.
        ImageVolumeReferenceInTemplates 37
        /// A container's status may report user IDs up to 2^32 - 1.
        LargeUserIdsInStatus 37
    }
}
