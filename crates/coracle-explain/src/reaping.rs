//! What a cascade from the client deletes.

use coracle_object::{OwnerReference, Value, value};
use rustc_hash::FxHashSet;

use crate::family::{Member, Workload, family, flatten};
use crate::model::named;
use crate::{Id, Lookup, Model, Object, Tie, overlap_warnings};

#[derive(Clone, Debug, PartialEq)]
pub struct Reaping {
    pub target: Id,
    /// Each before its owner, so that a cascade that is cut short can be taken up again. The target is not among them.
    pub dependents: Vec<(Id, Tie)>,
    /// Dependents that are left alone, each with the reason.
    pub spared: Vec<(Id, String)>,
    pub warnings: Vec<String>,
}

pub fn reaping(model: &Model, target: &Object) -> Reaping {
    let family = family(model, target);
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
    Reaping { target: target.id(), dependents, spared, warnings: overlap_warnings(model, target) }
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
    // With no controller to say whose it is, an object that looks more like another workload's is that one's.
    let claiming = workloads.iter().filter(|it| member.tie == Tie::Selector && it.claims(object));
    let likeliest = claiming.max_by_key(|it| (it.likeness(object), doomed.contains(it.object.uid())))?;
    (!doomed.contains(likeliest.object.uid()))
        .then(|| format!("has no controller, and looks made by {}", likeliest.object.id()))
}

impl Reaping {
    pub fn to_value(&self) -> Value {
        let dependents = self.dependents.iter().map(|(id, tie)| id.to_value_with(value!({ "tie": tie.name() })));
        value!({
            "target": self.target.to_value(),
            "deleted": dependents.chain([self.target.to_value()]).collect::<Value>(),
            "kept": self.spared.iter().map(|(id, why)| id.to_value_with(value!({ "detail": why }))).collect::<Value>(),
            "warnings": self.warnings.clone(),
        })
    }
}
