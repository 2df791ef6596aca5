//! Devices that must be made ready before their Pod is bound. Their drivers report on that in the claim's status.

use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Value, conditions};
use coracle_release::{Gate, Release};

use super::inventory::device_of;
use super::results;
use crate::engine::Context;

const TIMEOUT_SECONDS: i64 = 600;

#[derive(Clone, Copy, PartialEq)]
pub enum Readiness {
    Ready,
    PendingUntil(Timestamp),
    /// A failure has been reported, or the time has run out.
    Failed,
}

pub fn has_conditions(release: &Release) -> bool {
    release.has(Gate::DRADeviceBindingConditions) && release.has(Gate::DRAResourceClaimDeviceStatus)
}

/// `reports` is the claim's `status.devices`.
pub fn readiness(allocation: &Value, reports: &Value, context: &Context) -> Readiness {
    let mut is_ready = true;
    for result in results(allocation).iter().filter(|_| has_conditions(context.release)) {
        let own = || reports.items().iter().filter(|report| device_of(report) == device_of(result));
        let holds = |condition| own().any(|report| conditions::is_true(report, condition));
        if result["bindingFailureConditions"].strings().any(holds) {
            return Readiness::Failed;
        }
        is_ready &= result["bindingConditions"].strings().all(holds);
    }
    let deadline = add_seconds(allocation["allocationTimestamp"].time().unwrap_or(context.now), TIMEOUT_SECONDS);
    match is_ready {
        true => Readiness::Ready,
        false if context.now < deadline => Readiness::PendingUntil(deadline),
        false => Readiness::Failed,
    }
}
