//! Packs the prose that `kubectl explain` shows, from k8s-openapi's schemas into a compressed file, and has the linker
//! put the code that a start runs in one place.

use std::env;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    order_code();
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // See `.cargo/config.toml`.
        println!("cargo::rustc-link-arg-bins=-Wl,-z,now");
    }
    #[cfg(feature = "descriptions")]
    descriptions::write()?;
    Ok(())
}

/// See "The order of the code" in `docs/development.md`.
fn order_code() {
    let setting = |name: &str| env::var(name).unwrap_or_default();
    // A linker of the user's choice, such as mold, may take no script.
    let has_own_linker = !setting("RUSTC_LINKER").is_empty() || setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if setting("PROFILE") == "release" && setting("CARGO_CFG_TARGET_OS") == "linux" && !has_own_linker {
        println!("cargo::rerun-if-changed=startup.ld");
        println!("cargo::rustc-link-arg-bins=-T{}/startup.ld", setting("CARGO_MANIFEST_DIR"));
    }
}

#[cfg(feature = "descriptions")]
mod descriptions {
    use std::fs::File;
    use std::io::{self, Write};
    use std::path::PathBuf;

    use flate2::Compression;
    use flate2::write::DeflateEncoder;
    use k8s_openapi::schemars::SchemaGenerator;
    use k8s_openapi::serde_json::{Map, Value};

    /// Writes `{definition: {field: text}}`, with a type's own text under the empty field.
    pub fn write() -> io::Result<()> {
        let texts = |schema: &Value| -> Value {
            let fields = schema["properties"].as_object().into_iter().flatten();
            let parts = fields.map(|(name, field)| (name.as_str(), field)).chain([("", schema)]);
            parts.filter_map(|(name, part)| Some((name, part.get("description")?.clone()))).collect()
        };
        let all: Value = schemas().iter().map(|(name, schema)| (name, texts(schema))).collect();
        let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
        let mut out = DeflateEncoder::new(File::create(folder.join("descriptions.deflate"))?, Compression::best());
        out.write_all(all.to_string().as_bytes())?;
        out.try_finish()
    }

    /// The schemas of the served kinds and of all that they hold.
    fn schemas() -> Map<String, Value> {
        let mut generator = SchemaGenerator::default();
        macro_rules! add {
            ($($($module:ident)::+: $($kind:ident),+;)+) => {$({
                use k8s_openapi::$($module)::+ as module;
                $(generator.subschema_for::<module::$kind>();)+
            })+};
        }
        add! {
            api::admissionregistration::v1: MutatingWebhookConfiguration, ValidatingAdmissionPolicy,
                ValidatingAdmissionPolicyBinding, ValidatingWebhookConfiguration;
            apiextensions_apiserver::pkg::apis::apiextensions::v1: CustomResourceDefinition;
            kube_aggregator::pkg::apis::apiregistration::v1: APIService;
            api::apps::v1: ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet;
            api::authentication::v1: SelfSubjectReview, TokenRequest, TokenReview;
            api::authorization::v1: LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview,
                SubjectAccessReview;
            api::autoscaling::v1: HorizontalPodAutoscaler, Scale;
            api::autoscaling::v2: HorizontalPodAutoscaler;
            api::batch::v1: CronJob, Job;
            api::certificates::v1: CertificateSigningRequest;
            api::coordination::v1: Lease;
            api::core::v1: Binding, ComponentStatus, ConfigMap, Endpoints, Event, LimitRange, Namespace, Node,
                PersistentVolume, PersistentVolumeClaim, Pod, PodTemplate, ReplicationController, ResourceQuota, Secret,
                Service, ServiceAccount;
            api::discovery::v1: EndpointSlice;
            api::events::v1: Event;
            api::flowcontrol::v1: FlowSchema, PriorityLevelConfiguration;
            api::networking::v1: IPAddress, Ingress, IngressClass, NetworkPolicy, ServiceCIDR;
            api::node::v1: RuntimeClass;
            api::policy::v1: Eviction, PodDisruptionBudget;
            api::rbac::v1: ClusterRole, ClusterRoleBinding, Role, RoleBinding;
            api::resource::v1: DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice;
            api::scheduling::v1: PriorityClass;
            api::storage::v1: CSIDriver, CSINode, CSIStorageCapacity, StorageClass, VolumeAttachment,
                VolumeAttributesClass;
            apimachinery::pkg::apis::meta::v1: APIGroupList, APIResourceList, APIVersions, DeleteOptions, Patch, Status;
        }
        generator.take_definitions(false)
    }
}
