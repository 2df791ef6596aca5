//! DenyServiceExternalIPs: a Service may keep or drop its external IPs, and gain none.

use coracle_object::Value;

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "DenyServiceExternalIPs",
    handles: |attempt| attempt.writes("services"),
    mutate: Mutate::Nothing,
    validate: Validate::Now(check),
};

fn check(attempt: &Attempt, service: &Value) -> Verdict {
    let had = attempt.old.at("spec.externalIPs").items();
    if service.at("spec.externalIPs").items().iter().all(|address| had.contains(address)) {
        return Ok(());
    }
    Err(attempt.forbid(service, "Use of external IPs is denied by admission control"))
}
