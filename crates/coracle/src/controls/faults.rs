//! Adding, listing and clearing faults.

use coracle_controllers::Lag;
use coracle_http::{ActiveFault, ControlRequest, names_resource};
use coracle_object::text::quote;
use coracle_object::{Status, Value, value};

use super::{Controls, Fault, refused};
use crate::{Cluster, Error};

/// A fault that is set, and what it has done so far.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultReport {
    /// What [`Cluster::add_fault`] returned.
    pub id: u32,
    /// The arguments of `coracle fault add` that make the same fault.
    pub description: String,
    /// How many requests it could have struck.
    pub matched: u64,
    /// How many it has struck.
    pub fired: u64,
}

impl Cluster {
    /// Sets a fault until it is cleared, and returns its number.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// let cluster = coracle::Cluster::builder().start().await?;
    /// let id = cluster.add_fault(coracle::Fault::conflict().resource("deployments").count(2))?;
    /// assert_eq!(cluster.faults()[0].fired, 0);
    /// cluster.clear_fault(id)?;
    /// assert!(cluster.faults().is_empty());
    /// # Ok(())
    /// # }
    /// ```
    pub fn add_fault(&self, fault: Fault) -> Result<u32, Error> {
        self.controls.add_fault(&fault.0).map(|added| added.id).map_err(refused)
    }

    /// The faults that are set, oldest first.
    pub fn faults(&self) -> Vec<FaultReport> {
        let report =
            |ActiveFault { id, description, matched, fired, .. }| FaultReport { id, description, matched, fired };
        self.controls.faults.list().into_iter().map(report).collect()
    }

    /// Removes one fault. What it held back from watches or controllers is delivered at once.
    pub fn clear_fault(&self, id: u32) -> Result<(), Error> {
        self.controls.clear_fault(&id.to_string()).map(drop).map_err(refused)
    }

    /// Removes every fault.
    pub fn clear_faults(&self) {
        self.controls.clear_faults(None);
    }
}

fn to_value(fault: ActiveFault) -> Value {
    let [matched, fired] = [fault.matched, fault.fired].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
    value!({ "id": fault.id, "fault": fault.spec, "description": fault.description, "matched": matched, "fired": fired })
}

pub(super) fn serve(controls: &Controls, request: &ControlRequest) -> Result<Value, Status> {
    controls.check_is_for_tests()?;
    let listed = match (request.method, request.rest) {
        ("POST", "") => {
            let mut added = to_value(controls.add_fault(&request.body)?);
            added.set("warnings", controls.warnings(&added["fault"]));
            return Ok(added);
        }
        ("GET", "") => controls.faults.list(),
        ("DELETE", "") => controls.clear_faults(None),
        ("DELETE", id) => controls.clear_fault(id)?,
        _ => return Err(request.unsupported()),
    };
    Ok(value!({ "items": listed.into_iter().map(to_value).collect::<Value>() }))
}

impl Controls {
    fn add_fault(&self, fault: &Value) -> Result<ActiveFault, Status> {
        self.check_is_for_tests()?;
        self.change_faults(|| self.faults.add(&self.api, fault))
    }

    fn clear_fault(&self, id: &str) -> Result<Vec<ActiveFault>, Status> {
        let cleared = id.parse().map(|id| self.clear_faults(Some(id))).ok().filter(|cleared| !cleared.is_empty());
        let message = || format!("there is no fault {}; `coracle fault list` shows their numbers", quote(id));
        cleared.ok_or_else(|| Status::new(404, "NotFound", message()))
    }

    fn clear_faults(&self, only: Option<u32>) -> Vec<ActiveFault> {
        self.change_faults(|| self.faults.clear(&self.api, only))
    }

    fn change_faults<T>(&self, change: impl FnOnce() -> T) -> T {
        let _alone = self.changing_faults.lock();
        let outcome = change();
        self.steering.set_lag(self.faults.controller_lag().map(|(duration, held)| Lag { duration, held }));
        outcome
    }

    /// A resource that is not served is no error, since its definition may be yet to come.
    fn warnings(&self, fault: &Value) -> Value {
        let catalog = self.api.catalog();
        let is_unknown = |pattern: &&str| !catalog.resources().iter().any(|served| names_resource(pattern, served));
        let warning = |pattern| {
            format!("no resource {} is served yet; `kubectl api-resources` lists those that are", quote(pattern))
        };
        fault["resource"].strings().filter(is_unknown).map(warning).collect()
    }
}
