//! The one read and write path of every resource.
//!
//! A write: decode, track fields, mutating admission, the kind's `prepare`, validate, validating admission,
//! commit. The HTTP server and the controllers both come in through [`Api`].
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod access;
mod admission;
mod aggregation;
mod api;
mod assumptions;
mod audit;
mod bootstrap;
mod catalog;
mod custom;
mod delete;
mod derived;
pub mod discovery;
mod family;
pub mod openapi;
mod outbound;
mod read;
mod records;
mod request;
mod resource;
mod services;
mod settings;
mod shared;
mod subresource;
mod write;
mod writers;

pub use access::{HeldRule, Impersonation, Issuer, Tokens};
pub use admission::{AdmissionConfig, Chain, type_warnings};
pub use aggregation::{Extension, ExtensionWatch, SimulatedMetrics, vouch_for};
pub use api::{Api, Config};
pub use assumptions::Assumption;
pub use audit::AuditAnnotations;
pub use catalog::Catalog;
pub use delete::DeleteOptions;
pub use outbound::{Identities, Outgoing, Peer, ServiceRoute, bare_refusal, outgoing, tune_socket};
pub use read::{Event, ListOptions, Listing, Watch, table};
pub use request::{FieldValidation, Reply, Request, WriteOptions};
pub use resource::Resource;
pub use services::Advertiser;
pub use settings::{AuthorizationMode, NodePorts, RuntimeConfig, ServiceRange, Settings};
pub use shared::{RULES, holds_rules};
pub use subresource::connect::{Destination, Log, LogLine, SimulatedLogs, is_connecting};
pub use write::{Body, Patch};
pub use writers::Written;
