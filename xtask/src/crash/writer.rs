//! A client that creates, changes and deletes ConfigMaps of its own, and remembers what it was promised.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, ensure};
use coracle_object::{Str, Value, value};
use coracle_parity::{Client, Request};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

pub struct Writer {
    number: u64,
    rng: fastrand::Rng,
    /// Each name's resourceVersion and data.
    promised: BTreeMap<String, (Str, Value)>,
    /// The write that was never answered: a name, and its data or null.
    in_doubt: Option<(String, Value)>,
}

fn state_of(object: &Value) -> (Str, Value) {
    (object.meta().resource_version().into(), object["data"].clone())
}

impl Writer {
    pub fn new(number: u64, rng: fastrand::Rng) -> Writer {
        Writer { number, rng, promised: BTreeMap::new(), in_doubt: None }
    }

    /// Returns the revisions of its creates and updates.
    pub fn write_until_killed(&mut self, client: &Client, answered: &AtomicU32) -> Result<Vec<u64>> {
        let mut revisions = Vec::new();
        loop {
            let name = format!("writer-{}-{}", self.number, self.rng.u8(..20));
            let data = value!({ "text": format!("{:08x}", self.rng.u32(..)).repeat(1 << self.rng.u8(..11)) });
            let labels = value!({ "writer": self.number.to_string() });
            let object = value!({ "metadata": { "name": &name, "labels": labels }, "data": &data });
            let (request, data) = match self.promised.contains_key(&name) {
                false => (Request::new("POST", MAPS).json(&object), data),
                true if self.rng.u8(..3) == 0 => (Request::new("DELETE", format!("{MAPS}/{name}")), Value::Null),
                true => (Request::new("PUT", format!("{MAPS}/{name}")).json(&object), data),
            };
            let Ok(reply) = client.send(&request) else {
                self.in_doubt = Some((name, data));
                return Ok(revisions);
            };
            ensure!(reply.is_success(), "{} {name}: {}", request.method, reply.body["message"]);
            answered.fetch_add(1, Ordering::Relaxed);
            if data.is_null() {
                self.promised.remove(&name);
            } else {
                revisions.push(reply.body.meta().resource_version().parse()?);
                self.promised.insert(name, state_of(&reply.body));
            }
        }
    }

    pub fn check(&mut self, client: &Client) -> Result<()> {
        let list = client.expect(&Request::new("GET", format!("{MAPS}?labelSelector=writer%3D{}", self.number)))?;
        let found: BTreeMap<_, _> =
            list["items"].items().iter().map(|item| (item.meta().name().to_owned(), state_of(item))).collect();
        match self.in_doubt.take().map(|(name, data)| (found.get(&name), name, data)) {
            Some((Some(state), name, data)) if state.1 == data => drop(self.promised.insert(name, state.clone())),
            Some((None, name, Value::Null)) => drop(self.promised.remove(&name)),
            _ => {}
        }
        let wrong = found.keys().chain(self.promised.keys()).find(|name| found.get(*name) != self.promised.get(*name));
        ensure!(wrong.is_none(), "the ConfigMap {wrong:?} is not as it was acknowledged");
        Ok(())
    }
}
