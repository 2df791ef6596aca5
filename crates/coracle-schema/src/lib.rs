//! The shape of every Kubernetes type: normalising, pruning and protobuf.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod resource;
mod shape;

pub use resource::{ResourceInfo, SubresourceInfo};
pub use shape::{Field, ListKind, ListShape, MapShape, PatchStrategy, Shape, Struct, StructRef};
