//! Defaults, validation, update rules and table columns of the built-in kinds.
//!
//! Start at `kind.rs` for the row, and `core/config_map.rs` for a small example. `registry` lists every kind, and
//! `check` is the vocabulary that validation is written in.
//!
//! A kind is a [`Kind`] row and a few hooks. The write path knows only [`Rules`], which custom resources
//! implement too. This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

pub mod apiextensions;
pub mod check;
mod custom;
mod defaults;
mod group;
mod initial;
mod kind;
pub mod pod;
pub mod quota;
mod registry;
mod rules;
pub mod storage;
pub mod table;
mod upgrade;

mod admission;
mod apps;
mod autoscaling;
pub mod batch;
mod certificates;
mod cluster;
mod core;
pub mod devices;
mod event;
mod flow_control;
mod networking;
mod policy;
mod rbac;
mod reviews;
pub mod service;
mod storage_migration;

pub use cluster::SYSTEM_PRIORITIES;
pub use custom::{CustomRules, JsonPath};
pub use defaults::apply_defaults;
pub use initial::initial_objects;
pub use kind::{Alias, BuiltInRules, Kind, Part, Selectable};
pub use registry::kind_for;
pub use rules::{FieldReader, Findings, Rules, Scale, Traits, Write};
pub use upgrade::as_stored_by;
