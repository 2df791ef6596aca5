//! What in a record someone would want to know before making the change for real.

mod availability;
mod pods;

use std::collections::BTreeSet;

use coracle_explain::{Finding, Problem};
use coracle_object::resources::{NAMESPACES, PODS, PVCS, PVS};
use coracle_object::{Original, Value};
use rustc_hash::FxHashSet;

use crate::record::{Life, Record, is_of_the_command};
use crate::{Danger, Name, Risk};

/// The findings are those of `coracle check`, before and after.
pub(crate) fn dangers(record: &Record, before: &[Finding], after: &[Finding]) -> Vec<Danger> {
    let mut dangers = [data_loss(record), availability::dangers(record), pods::dangers(record)].concat();
    let starting: FxHashSet<_> =
        dangers.iter().filter(|it| it.risk == Risk::WouldNotStart).map(|it| it.object.clone()).collect();
    dangers.extend(
        new_findings(before, after).filter(|it| it.risk != Risk::WouldNotStart || !starting.contains(&it.object)),
    );
    dangers
}

/// A claim that is still held by a Pod loses its volume all the same, as soon as that Pod goes.
fn data_loss(record: &Record) -> Vec<Danger> {
    let loss = |life: &Life| {
        let claim = life.before.filter(|claim| record.after.staying(claim.meta().uid()).is_none())?;
        // An ephemeral volume is meant to go with its Pod.
        if claim.meta().controller().is_some_and(|owner| owner.kind() == "Pod") {
            return None;
        }
        let before = record.before.get(&PVS, "", claim["spec"]["volumeName"].str())?;
        let volume = record.find(before.meta().uid())?;
        let policy = volume["spec"]["persistentVolumeReclaimPolicy"].str();
        let (name, size) = (volume.meta().name(), volume["spec"]["capacity"]["storage"].str());
        let when = if life.after.is_some() { "goes once nothing holds it" } else { "is deleted" };
        let message =
            format!("{when}, and with it the data on PersistentVolume/{name} ({size}, reclaim policy {policy})");
        (policy != "Retain").then(|| Risk::DataLoss.of(claim, message))
    };
    let of_claims = record.lives_of(&PVCS).filter_map(loss);
    // A volume that was kept after its claim went is lost when its policy is changed.
    let released = record.lives_of(&PVS).filter(|life| life.after.is_none()).filter(|life| {
        life.before.is_some_and(|it| it["status"]["phase"] == "Released")
            && life.last["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
    });
    of_claims.chain(released.map(|life| Risk::DataLoss.of(life.last, "is deleted with its data"))).collect()
}

/// What the command did to namespaces whose objects the copy was not given.
pub(crate) fn beyond_the_copy(record: &Record, original: &Original) -> Vec<Danger> {
    let is_lacking =
        |name: &&str| !original.listed.iter().any(|(_, scope)| scope == name) && !original.covers(&PODS, name);
    let written = record.writes.iter().filter(|write| is_of_the_command(write)).map(|write| &write.change);
    let names = written.map(|it| if it.resource == NAMESPACES { it.key.name() } else { it.key.namespace() });
    let names: BTreeSet<_> = names.collect();
    let mut dangers = Vec::new();
    for namespace in names.into_iter().filter(is_lacking).filter_map(|name| record.before.get(&NAMESPACES, "", name)) {
        let words = "is written to, but its objects were not copied, so what would follow there is not shown";
        dangers.push(Risk::NotCopied.of(namespace, words));
        let is_lost = |volume: &&Value| {
            record.after.staying(namespace.meta().uid()).is_none()
                && *volume.at("spec.claimRef.namespace") == namespace.meta().name()
                && volume["status"]["phase"] == "Bound"
                && volume["spec"]["persistentVolumeReclaimPolicy"] != "Retain"
        };
        let words = format!("loses its data, since its claim goes with Namespace/{}", namespace.meta().name());
        dangers.extend(record.after.all(&PVS).filter(is_lost).map(|volume| Risk::DataLoss.of(volume, &words)));
    }
    dangers
}

fn new_findings<'a>(before: &'a [Finding], after: &'a [Finding]) -> impl Iterator<Item = Danger> + 'a {
    // The words of a finding also depend on what else there is, such as the nearest name.
    let essence = |it: &Finding| {
        let missing = it.missing.as_ref().map(|missing| missing.to_value().to_string());
        (it.problem.name(), name_of(it), missing)
    };
    let known: FxHashSet<_> = before.iter().map(essence).collect();
    after.iter().filter(move |finding| !known.contains(&essence(finding))).filter_map(|finding| {
        let (risk, message) = match finding.problem {
            Problem::OverlappingSelectors | Problem::ContestedField => return None,
            Problem::KubeletRefusal => (Risk::WouldNotStart, finding.message.clone()),
            Problem::StuckDeletion => {
                let cause = finding.message.split_once("Z: ").map(|(_, cause)| format!(": {cause}"));
                (Risk::StuckDeletion, format!("stays terminating{}", cause.unwrap_or_default()))
            }
            _ => (Risk::BrokenReference, finding.message.clone()),
        };
        Some(Danger { risk, object: name_of(finding), message })
    })
}

fn name_of(Finding { object, .. }: &Finding) -> Name {
    let (kind, api_version) = (object.resource.kind.clone(), object.resource.api_version.clone());
    Name { namespace: object.namespace.clone(), kind, name: object.name.clone(), api_version }
}
