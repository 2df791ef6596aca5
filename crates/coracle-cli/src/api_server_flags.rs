//! The flags that mean what kube-apiserver's of the same names do.

use std::path::PathBuf;

use clap::Args;
use coracle::Builder;

#[derive(Args)]
pub struct ApiServerFlags {
    /// Serve this PEM certificate chain [default: one from the cluster's authority]
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file")]
    pub tls_cert_file: Option<PathBuf>,

    /// The key of --tls-cert-file
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_private_key_file: Option<PathBuf>,

    /// Also accept client certificates from the authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    client_ca_file: Option<PathBuf>,

    /// The issuer of ServiceAccount tokens; if repeated, the others are accepted too
    /// [default: https://kubernetes.default.svc.cluster.local]
    #[arg(long, value_name = "URL")]
    service_account_issuer: Vec<String>,

    /// The audiences that make a token good for the API [default: the issuers]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    api_audiences: Vec<String>,

    /// Also accept ServiceAccount tokens from the keys or certificates in this PEM file. May be repeated
    #[arg(long, value_name = "FILE")]
    service_account_key_file: Vec<PathBuf>,

    /// Any of RBAC, Node, AlwaysAllow and AlwaysDeny [default: Node,RBAC]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    authorization_mode: Vec<String>,

    /// Whether a request without credentials is system:anonymous, or is refused [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    anonymous_auth: Option<bool>,

    /// An AdmissionConfiguration, with the settings of admission plugins
    #[arg(long, value_name = "FILE")]
    admission_control_config_file: Option<PathBuf>,

    /// A Policy that chooses the requests, levels and stages of the audit log
    #[arg(long, value_name = "FILE")]
    audit_policy_file: Option<PathBuf>,

    /// The IPv4 or IPv6 block for Services' addresses; for dual-stack, one of each with a comma, the primary first [default: 10.96.0.0/12]
    #[arg(long, value_name = "CIDR")]
    service_cluster_ip_range: Option<String>,

    /// The ports for Services' node ports [default: 30000-32767]
    #[arg(long, value_name = "FIRST-LAST")]
    service_node_port_range: Option<String>,

    /// Switch features on or off, as in ImageVolume=true,WatchList=false
    #[arg(long, value_name = "LIST")]
    feature_gates: Vec<String>,

    /// Switch built-in APIs on or off, as in autoscaling/v1=false,batch/v1/cronjobs=false
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    runtime_config: Vec<String>,
}

impl ApiServerFlags {
    pub fn configure(self, mut builder: Builder) -> Builder {
        if let Some((certificate, key)) = self.tls_cert_file.zip(self.tls_private_key_file) {
            builder = builder.tls_files(certificate, key);
        }
        builder = self.client_ca_file.into_iter().fold(builder, Builder::client_ca_file);
        builder = self.service_account_issuer.into_iter().fold(builder, Builder::service_account_issuer);
        builder = self.api_audiences.into_iter().fold(builder, Builder::api_audience);
        builder = self.service_account_key_file.into_iter().fold(builder, Builder::service_account_key_file);
        builder = self.authorization_mode.into_iter().fold(builder, Builder::authorization_mode);
        builder = self.anonymous_auth.into_iter().fold(builder, Builder::anonymous_auth);
        builder = self.admission_control_config_file.into_iter().fold(builder, Builder::admission_control_config_file);
        builder = self.audit_policy_file.into_iter().fold(builder, Builder::audit_policy_file);
        builder = self.service_cluster_ip_range.into_iter().fold(builder, Builder::service_cluster_ip_range);
        builder = self.service_node_port_range.into_iter().fold(builder, Builder::service_node_port_range);
        builder = self.feature_gates.into_iter().fold(builder, Builder::feature_gates);
        self.runtime_config.into_iter().fold(builder, Builder::runtime_config)
    }
}
