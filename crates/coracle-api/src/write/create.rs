//! What the server gives a new object: its name if it asks for one, its UID and its time.

use coracle_object::time::Timestamp;
use coracle_object::{Entropy, Key, Status, Str, Value};
use coracle_store::Store;

use super::containers::open_containers;
use super::decode::Sent;
use super::metadata::{place, sent_version};
use crate::Request;

/// How often a generated name is drawn before a clash is reported.
const NAME_DRAWS: usize = 8;

/// The name that an object is tried under.
pub(super) struct Naming {
    name: Str,
    /// The `generateName`, if the name is to be generated.
    prefix: Option<Str>,
    draws: usize,
}

impl Naming {
    pub fn of(sent: Sent, object: &Value) -> Naming {
        let meta = object.meta();
        let generates = matches!(sent, Sent::New(_)) && meta.name().is_empty() && !meta.generate_name().is_empty();
        Naming { name: meta.name().into(), prefix: generates.then(|| meta.generate_name().into()), draws: 0 }
    }

    /// Leaves an object alone that has its own name.
    pub fn draw(&mut self, entropy: &Entropy, object: &mut Value) {
        if let Some(prefix) = &self.prefix {
            self.name = entropy.name(prefix);
            self.draws += 1;
            object.set_at("metadata.name", &self.name);
        }
    }

    /// The name is taken. Fails unless another may be drawn.
    pub fn check_another_draw(&self, request: &Request) -> Result<(), Status> {
        if self.prefix.is_some() && self.draws < NAME_DRAWS {
            return Ok(());
        }
        let mut clash = Status::already_exists(&request.resource.name, &self.name);
        if self.prefix.is_some() {
            clash.message.push_str(", the server was not able to generate a unique name for the object");
            return Err(clash.retry_after(1));
        }
        let holder = request.resource.collection.get(&Key::new(&request.namespace, &self.name));
        if holder.is_some_and(|holder| holder.meta().is_terminating()) {
            clash.message.insert_str(0, "object is being deleted: ");
        }
        Err(clash)
    }
}

pub(super) fn before_create(
    store: &Store,
    entropy: &Entropy,
    now: Timestamp,
    request: &Request,
    sent: Sent,
    object: &mut Value,
) -> Result<(), Status> {
    // An update that turns into a create may name a version. A POST is refused for that at the commit.
    if !matches!(sent, Sent::New(_)) {
        sent_version(object)?;
        object.set_at("metadata.resourceVersion", Value::Null);
    }
    open_containers(store, request, object)?;
    place(object, request)?;
    object["metadata"].set("uid", entropy.uid());
    object["metadata"].set("creationTimestamp", now);
    Ok(())
}
