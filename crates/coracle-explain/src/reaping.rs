//! What a cascade from the client deletes.

use coracle_object::resources::{CONTROLLER_REVISIONS, DEPLOYMENTS, EVENTS, JOBS, PODS, REPLICA_SETS, STATEFUL_SETS};
use coracle_object::time::Timestamp;
use coracle_object::{OwnerReference, Value, value};
use coracle_ownership::{Propagation, is_container};
use rustc_hash::FxHashSet;

use crate::dependents::{Member, Workload, dependents_of, flatten};
use crate::model::named;
use crate::{Id, Lookup, Model, Object, Tie, overlap_warnings, preview};

#[derive(Clone, Debug, PartialEq)]
pub struct Reaping {
    pub target: Id,
    /// Each before its owner, so that a cascade that is cut short can be taken up again. The target is not among them.
    pub dependents: Vec<(Id, Tie)>,
    /// What a Namespace or a CRD among these takes along, through its own controller. Each comes with that container.
    pub contents: Vec<(Id, Id)>,
    /// Dependents that are left alone, each with the reason.
    pub spared: Vec<(Id, String)>,
    /// False if a controller would then take something that is spared.
    pub may_scale: bool,
    pub warnings: Vec<String>,
}

pub fn reaping(model: &Model, target: &Object) -> Reaping {
    let family = dependents_of(model, target);
    let mut members = Vec::new();
    flatten(&family, &mut members);
    let workloads = Workload::all(model, target.namespace());
    let mut doomed: FxHashSet<_> = members.iter().map(|it| it.object.uid()).chain([target.uid()]).collect();
    let mut spared = Vec::new();
    // Sparing one object gives others an owner that stays.
    loop {
        let before = spared.len();
        for member in members.iter().rev() {
            let reason =
                doomed.contains(member.object.uid()).then(|| reason_to_spare(model, member, &workloads, &doomed));
            if let Some(reason) = reason.flatten() {
                doomed.remove(member.object.uid());
                spared.push((member.object.id(), reason));
            }
        }
        if spared.len() == before {
            break;
        }
    }
    let dependents =
        members.iter().filter(|it| doomed.contains(it.object.uid())).map(|it| (it.object.id(), it.tie)).collect();
    let is_at_risk = |object: &Object| {
        [&PODS, &REPLICA_SETS, &JOBS, &CONTROLLER_REVISIONS].iter().any(|resource| object.is(resource))
            && object.meta().controller().is_some_and(|controller| doomed.contains(controller.uid()))
    };
    let may_scale = !spared.iter().filter_map(|(id, _)| model.get(&id.uid)).any(is_at_risk);
    let going = members.iter().map(|it| it.object).chain([model.stored_form(target)]);
    let contents = contents(model, going.filter(|it| doomed.contains(it.uid())), doomed.clone());
    Reaping { target: target.id(), dependents, contents, spared, may_scale, warnings: overlap_warnings(model, target) }
}

/// What the containers among `going` take along, other than what is `known` to go.
fn contents<'a>(
    model: &'a Model,
    going: impl Iterator<Item = &'a Object>,
    mut known: FxHashSet<&'a str>,
) -> Vec<(Id, Id)> {
    let mut contents = Vec::new();
    for container in going.filter(|it| is_container(&it.resource.name)) {
        // The time only sets deadlines, which no fate depends on.
        let effects = preview(model, container, Some(Propagation::Background), Timestamp::UNIX_EPOCH).effects;
        let doomed = effects.iter().filter(|it| it.is_doomed()).filter_map(|it| model.get(&it.object.uid));
        let further = doomed.filter(|it| !it.is(&EVENTS) && known.insert(it.uid()));
        contents.extend(further.map(|it| (it.id(), container.id())));
    }
    contents
}

fn reason_to_spare(model: &Model, member: &Member, workloads: &[Workload], doomed: &FxHashSet<&str>) -> Option<String> {
    let (object, meta) = (member.object, member.object.meta());
    let stays = |owner: &OwnerReference| {
        let is_gone = matches!(model.owner(meta, *owner), Lookup::Missing | Lookup::Elsewhere(_));
        !is_gone && !doomed.contains(owner.uid())
    };
    if let Some(owner) = meta.owners().find(stays) {
        return Some(format!("owned by {}, which stays", named(owner)));
    }
    // The collector deletes it, and keeps its dependents. Nothing here would take its finalizer off.
    if Propagation::asked_by(meta) == Some(Propagation::Orphan) {
        return Some("has the finalizer orphan, so it is left to the collector".into());
    }
    // With no controller to say whose it is, an object that looks more like another workload's is that one's.
    let claiming = workloads.iter().filter(|it| member.tie == Tie::Selector && it.claims(object));
    let likeliest = claiming.clone().max_by_key(|it| (it.likeness(object), doomed.contains(it.object.uid())))?;
    if !doomed.contains(likeliest.object.uid()) {
        return Some(format!("has no controller, and looks made by {}", likeliest.object.id()));
    }
    let mut going = claiming.filter(|it| doomed.contains(it.object.uid()));
    going
        .all(|it| is_passed_over(it.object, object))
        .then(|| format!("matches the selector, but {} does not adopt it", likeliest.object.id()))
}

/// Whether a workload's controller leaves a matching Pod alone, so that a plain delete would too.
fn is_passed_over(workload: &Object, pod: &Object) -> bool {
    if !pod.is(&PODS) {
        return false;
    }
    if workload.is(&STATEFUL_SETS) {
        let is_member = |(set, ordinal): (&str, &str)| set == workload.name() && ordinal.parse::<u32>().is_ok();
        return !pod.name().rsplit_once('-').is_some_and(is_member);
    }
    // Where its controller is at work, a Deployment has Pods only through its ReplicaSets.
    workload.is(&DEPLOYMENTS) && workload["status"]["observedGeneration"].int() > 0
}

impl Reaping {
    pub fn to_value(&self) -> Value {
        let dependents = self.dependents.iter().map(|(id, tie)| id.to_value_with(value!({ "tie": tie.name() })));
        value!({
            "target": self.target.to_value(),
            "deleted": dependents.chain([self.target.to_value()]).collect::<Value>(),
            "contents": self.contents.iter().map(|(id, _)| id.to_value()).collect::<Value>(),
            "kept": self.spared.iter().map(|(id, why)| id.to_value_with(value!({ "detail": why }))).collect::<Value>(),
            "warnings": self.warnings.clone(),
        })
    }
}
