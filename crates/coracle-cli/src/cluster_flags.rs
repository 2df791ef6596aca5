//! The flags that shape a cluster, however it is started.

use std::path::PathBuf;

use clap::Args;
use coracle::{Builder, Cluster};

#[derive(Args)]
pub struct ClusterFlags {
    /// The Kubernetes release to answer as, such as 1.36; `coracle --version` lists them, and `run` takes several
    /// [default: $CORACLE_KUBERNETES_VERSION, or what a stored cluster was, or 1.34]
    #[arg(long, value_name = "VERSION")]
    pub kubernetes_version: Option<String>,

    /// How many simulated nodes to run [default: 3, or what a stored cluster had]
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,

    #[command(flatten)]
    node_flags: crate::node_flags::NodeFlags,

    #[command(flatten)]
    name_flags: crate::name_flags::NameFlags,

    #[command(flatten)]
    pod_rules: crate::controls::PodRuleFlags,

    #[command(flatten)]
    pub program_flags: crate::program_flags::ProgramFlags,

    /// Fail where only a running image could tell, instead of assuming that all goes well; see `coracle assumptions`
    #[arg(long)]
    assume_nothing: bool,

    /// Which controllers to run: all, ownership, none, or a list such as all,-scheduler,-node-lifecycle
    /// [default: all, or what a stored cluster had]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    controllers: Option<String>,

    /// Apply a file, or the files under a folder, at start; CRDs and Namespaces go first. May be repeated
    #[arg(long, value_name = "PATH")]
    apply: Vec<PathBuf>,

    #[command(flatten)]
    pub storage: crate::storage_flags::StorageFlags,

    /// The most objects of one resource; past it, a create is refused as by a quota [default: 200000]
    #[arg(long, value_name = "N")]
    max_objects: Option<usize>,

    /// Admission plugins to switch on, beside Kubernetes' default ones
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub enable_admission_plugins: Vec<String>,

    /// Admission plugins to switch off
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub disable_admission_plugins: Vec<String>,

    /// Append an audit event for each request to this file
    #[arg(long, value_name = "FILE")]
    audit_log_path: Option<PathBuf>,

    /// Accept the bearer tokens in a CSV file of token,user,uid,"group1,group2"
    #[arg(long, value_name = "FILE")]
    token_auth_file: Option<PathBuf>,

    /// Sign ServiceAccount tokens with this PEM key, RSA or P-256 [default: the cluster's own P-256 key]
    #[arg(long, value_name = "FILE")]
    service_account_signing_key_file: Option<PathBuf>,

    /// Send the webhook, aggregated API and proxy calls for a Service to a local process. May be repeated
    #[arg(long, value_name = "NS/NAME=HOST:PORT")]
    route_service: Vec<String>,

    /// Verify kubelets' serving certificates against this PEM file [default: the cluster's own authority]
    #[arg(long, value_name = "FILE")]
    kubelet_certificate_authority: Option<PathBuf>,

    /// Also serve the workload kinds in extensions/v1beta1, apps/v1beta1 and apps/v1beta2
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    legacy_apis: Option<bool>,

    #[command(flatten)]
    pub api_server: crate::api_server_flags::ApiServerFlags,
}

impl ClusterFlags {
    pub fn builder(self) -> Builder {
        let mut builder = Cluster::builder().descriptions(crate::descriptions::LOAD);
        builder = self.kubernetes_version.into_iter().fold(builder, Builder::kubernetes_version);
        builder = self.nodes.into_iter().fold(builder, Builder::nodes);
        builder = self.controllers.into_iter().fold(builder, Builder::controllers);
        builder = self.legacy_apis.into_iter().fold(builder, Builder::legacy_apis);
        builder = self.node_flags.configure(builder);
        builder = self.name_flags.configure(builder);
        builder = self.pod_rules.configure(builder).assume_nothing(self.assume_nothing);
        builder = self.program_flags.configure(builder);
        builder = self.api_server.configure(builder);
        builder = self.storage.configure(builder);
        builder = self.apply.into_iter().fold(builder, Builder::apply);
        builder = self.max_objects.into_iter().fold(builder, Builder::max_objects);
        builder = self.token_auth_file.into_iter().fold(builder, Builder::token_auth_file);
        builder =
            self.service_account_signing_key_file.into_iter().fold(builder, Builder::service_account_signing_key_file);
        builder = self.route_service.into_iter().fold(builder, Builder::route_service);
        builder = self.kubelet_certificate_authority.into_iter().fold(builder, Builder::kubelet_certificate_authority);
        builder = self.enable_admission_plugins.into_iter().fold(builder, Builder::enable_admission_plugin);
        builder = self.disable_admission_plugins.into_iter().fold(builder, Builder::disable_admission_plugin);
        builder = self.audit_log_path.into_iter().fold(builder, Builder::audit_log_path);
        builder
    }
}
