//! The schemas of built-in and custom types, and what follows from them: decoding, pruning and protobuf.
//!
//! Start at `shape.rs`. A `Shape` describes a type's fields and how they merge. `table` reads those of the built-in
//! types from the generated type table, and `custom` compiles them from a CRD's schema. `normalize` and `protobuf` walk
//! a value along its shape.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

pub mod custom;
mod disabled;
mod equality;
pub mod go;
mod go_json;
mod normalize;
pub mod protobuf;
mod resource;
mod shape;
mod table;

pub use disabled::DisabledFields;
pub use equality::semantic_eq;
pub use go_json::{go_json, tagged_json};
pub use normalize::time::normal as normal_time;
pub use normalize::{DecodeError, Normalized, Stage, normalize, normalize_at, zero};
pub use resource::{Availability, ResourceInfo, SubresourceInfo};
pub use shape::{Field, ListKind, ListShape, MapShape, Opaque, PatchStrategy, Shape, Struct, StructRef};
pub use table::{
    FieldFacts, StructFacts, Types, built_in, built_in_count, built_in_resources, kind_shape, struct_index,
};
