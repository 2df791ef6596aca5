//! Objects in memory, their recent changes, and the backends that keep them.
//!
//! It plays the parts of both etcd and upstream's watch cache. Start at `store.rs` for the interface, `collection.rs`
//! for one resource's objects, and `backend.rs` for how a write is committed.
//!
//! Reads never leave memory. A write is a proposal with a precondition: the backend orders it, makes it
//! durable, and only then applies it to memory. This crate is a part of Coracle and has no stable interface
//! of its own: depend on `coracle`.

mod archive;
mod backend;
mod codec;
mod collection;
mod derived;
mod error;
mod history;
mod loader;
mod object;
mod page;
mod premise;
mod replica;
mod snapshot;
mod store;
mod watch;
mod yielding;

pub use archive::Archive;
pub use backend::disk::DataFile;
#[cfg(feature = "etcd")]
pub use backend::etcd::{EtcdConfig, EtcdError, EtcdPrefix};
pub use backend::{Proposal, Unchanged};
pub use codec::{Codec, CodecError};
pub use collection::Collection;
pub use derived::Derived;
pub use error::{CommitError, Expired, OpenError};
pub use object::{Change, Encoding, Object};
pub use page::{Page, Scan};
pub use premise::{Premise, Topic};
pub use snapshot::{Entry, Snapshot};
pub use store::Store;
pub use watch::{Cursor, Interest};
pub use yielding::let_others_run;
