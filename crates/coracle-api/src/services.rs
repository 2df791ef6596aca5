//! Gives Services their cluster IPs and node ports. Each is held by a stored object, so no lock is needed.
//!
//! Start at `Allocation` below. `addresses` and `node_ports` choose the numbers, and `holding` stores who has each.

mod addresses;
mod endpoint_reconciler;
mod holding;
mod node_ports;
mod start;
#[cfg(test)]
mod tests;

use coracle_kinds::service::{IpFamily, complete};
use coracle_object::{FieldError, Status, Value};
use futures_util::FutureExt as _;
use futures_util::future::{BoxFuture, join_all};

pub use self::endpoint_reconciler::EndpointReconciler;
use self::holding::{Reservations, holdings};
pub(crate) use self::start::start;
use crate::write::Effects;
use crate::{Api, Request};

pub(crate) struct Allocation;

impl Effects for Allocation {
    fn reserve<'a>(
        &'a self,
        api: &'a Api,
        request: &'a Request,
        service: &'a mut Value,
        old: &'a Value,
    ) -> BoxFuture<'a, Result<(), Status>> {
        async move {
            if !request.subresource.is_empty() {
                return Ok(());
            }
            let families: Vec<_> =
                api.settings.service_range.blocks().map(|block| IpFamily::of(block.address)).collect();
            complete(service, old, &families).map_err(|errors| invalid(service, &errors))?;
            let mut reservations = Reservations::new(api, service, request.options.dry_run);
            let mut outcome = addresses::assign(&mut reservations, service, old).await;
            if outcome.is_ok() {
                outcome = node_ports::assign(&mut reservations, service, old).await;
            }
            if outcome.is_err() {
                reservations.undo().await;
            }
            outcome
        }
        .boxed()
    }

    fn release<'a>(&'a self, api: &'a Api, dropped: &'a Value, kept: &'a Value) -> BoxFuture<'a, ()> {
        async move {
            let (holder, given_up) = (dropped.meta().key(), &holdings(dropped) - &holdings(kept));
            join_all(given_up.into_iter().map(|holding| holding.release(api, &holder))).await;
        }
        .boxed()
    }
}

fn invalid(service: &Value, errors: &[FieldError]) -> Status {
    Status::invalid("", "Service", service.meta().name(), errors)
}

/// Every number of a range once: first from a random place in its upper part, and then the lowest `kept_low`,
/// which are left for as long as possible to those who choose their own.
fn candidates(api: &Api, first: u64, count: u64, kept_low: u64) -> impl Iterator<Item = u64> + use<> {
    let (low, high) = (kept_low.min(count), count.saturating_sub(kept_low));
    let start = api.entropy.below(high);
    (start..high).chain(0..start).map(move |offset| low + offset).chain(0..low).map(move |offset| first + offset)
}
