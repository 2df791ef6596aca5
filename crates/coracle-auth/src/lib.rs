//! The building blocks of authentication and authorization: keys, certificates, tokens and RBAC rules.
//!
//! Start at `cluster_keys.rs`, which holds a cluster's CA and its key for ServiceAccount tokens. `serving` and
//! `outbound` are TLS in each direction, and `rules` matches RBAC rules. Nothing here reads the store: the `access`
//! module of `coracle-api` joins these parts to Roles, bindings and Secrets.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod access;
mod authority;
pub mod bootstrap_token;
mod certificate_request;
mod client_certificates;
mod cluster_keys;
mod outbound;
mod own_certificate;
mod private_file;
pub mod rules;
mod serving;
mod signing_key;
mod token_file;
mod trusted;
mod verifying_key;
mod version_one;

pub use access::{
    AUTHENTICATED, Access, Decision, MASTERS, NODES_GROUP, Target, anonymous, node_of, service_account_of,
    service_account_user,
};
pub use authority::{Authority, Credentials, KeyError, YEAR, random_seed, validity};
pub use certificate_request::{CertificateRequest, certified_names, requested_groups};
pub use client_certificates::ClientCertificates;
pub use cluster_keys::ClusterKeys;
pub use outbound::{client_config, handshake_failure};
pub use own_certificate::{certificate_pem, only_certificates};
pub use private_file::{create_private_folder, sync_folder, write_private_file};
pub use serving::{ServingCertificate, server_config};
pub use signing_key::{SigningKey, unverified_claims};
pub use token_file::TokenFile;
pub use verifying_key::VerifyingKey;

/// Passed to rustls explicitly, since a library may not set the process's default.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds in seconds with only a C compiler")]
pub fn crypto_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
