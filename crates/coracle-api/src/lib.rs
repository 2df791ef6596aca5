//! The one read and write path of every resource.
//!
//! The HTTP server and the controllers both come in through [`Api`], which has the verbs and holds the parts that
//! they use. Start at `write/steps.rs`, where one function goes through the steps of every write. What differs
//! between built-in and custom resources is behind `Rules`, `Scheme` and `Decoder`.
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
pub mod discovery;
mod internal_records;
mod read;
mod records;
mod request;
mod resource;
mod scheme;
mod services;
mod settings;
mod shared;
mod subresource;
mod write;
mod writers;

pub use access::{
    Authenticator, Authorizer, BoundRole, Count, Decided, Decisions, HeldRule, Impersonation, Issuer, Tally, Tokens,
};
pub use admission::{AdmissionConfig, Chain, DynamicAdmission, type_warnings};
pub use aggregation::{Aggregator, Extension, ExtensionWatch, SimulatedMetrics, vouch_for};
pub use api::{Api, Config};
pub use assumptions::{Assumption, Assumptions};
pub use audit::AuditAnnotations;
pub use bootstrap::bootstrap;
pub use catalog::Catalog;
pub use delete::DeleteOptions;
pub use internal_records::InternalRecords;
pub use read::{Event, ListOptions, Listing, Watch, table};
pub use records::Contests;
pub use request::{FieldValidation, Reply, Request, WriteOptions};
pub use resource::Resource;
pub use services::EndpointReconciler;
pub use settings::{AuthorizationMode, NodePorts, RuntimeConfig, ServiceRange, Settings};
pub use shared::{RULES, holds_rules};
pub use subresource::connect::{Destination, Log, LogLine, SimulatedLogs, is_connecting};
pub use write::{Body, Patch};
pub use writers::{Writers, Written};
