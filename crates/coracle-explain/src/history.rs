//! A workload's revisions, and what changed between them.

mod changes;

use coracle_object::resources::*;
use coracle_object::time::Timestamp;
use coracle_object::well_known::{REVISION, REVISION_HISTORY, REVISION_LABEL};
use coracle_object::{Str, Value, value};

pub use self::changes::Change;
use self::changes::changes;
use crate::dependents::{Member, dependents_of};
use crate::{Id, Model, Object, Tie, overlap_warnings};

#[derive(Clone, Debug, PartialEq)]
pub struct History {
    pub object: Id,
    /// The oldest first.
    pub revisions: Vec<Revision>,
    /// How the workload's template differs from the last revision, if no revision has it yet.
    pub pending: Vec<Change>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    /// The ReplicaSet or ControllerRevision.
    pub object: Id,
    pub tie: Tie,
    pub number: Option<i64>,
    /// The numbers that it had before it was rolled back to.
    pub formerly: Vec<i64>,
    pub created: Option<Timestamp>,
    pub change_cause: Option<Str>,
    /// It has the workload's present template.
    pub is_current: bool,
    pub pods: usize,
    pub template: Value,
    /// Since the revision before it.
    pub changes: Vec<Change>,
}

pub(crate) fn revision(object: &Object) -> Option<i64> {
    match object.is(&CONTROLLER_REVISIONS) {
        true => object["revision"].as_int(),
        false => object.meta().annotation(REVISION)?.parse().ok(),
    }
}

/// `None` for a kind that keeps no revisions.
pub fn history(model: &Model, workload: &Object) -> Option<History> {
    let kept_in = match workload.is(&DEPLOYMENTS) {
        true => &REPLICA_SETS,
        false if workload.is(&STATEFUL_SETS) || workload.is(&DAEMON_SETS) => &CONTROLLER_REVISIONS,
        false => return None,
    };
    let family = dependents_of(model, workload);
    let mut revisions: Vec<_> =
        family.iter().filter(|it| it.object.is(kept_in)).map(|it| describe(it, &family)).collect();
    revisions.sort_by_key(|it| (it.number, it.created));
    for index in 1..revisions.len() {
        revisions[index].changes = changes(&revisions[index - 1].template, &revisions[index].template);
    }
    let wanted = template(workload);
    // A newer server may default fields that an old ControllerRevision lacks, so the controller's word counts too.
    let is_observed = workload["status"]["observedGeneration"].int() >= workload.meta().generation().max(1);
    let current = revisions.iter().rposition(|it| it.template == wanted);
    let pending = match current.or(revisions.len().checked_sub(1).filter(|_| is_observed && *kept_in != REPLICA_SETS)) {
        Some(index) => {
            revisions[index].is_current = true;
            Vec::new()
        }
        None => revisions.last().map(|last| changes(&last.template, &wanted)).unwrap_or_default(),
    };
    Some(History { object: workload.id(), revisions, pending, warnings: overlap_warnings(model, workload) })
}

fn describe(member: &Member, siblings: &[Member]) -> Revision {
    let (object, meta) = (member.object, member.object.meta());
    let runs_it = |pod: &&Member| {
        pod.object
            .meta()
            .label(REVISION_LABEL)
            .is_some_and(|hash| hash == meta.name() || Some(hash) == meta.label(REVISION_LABEL))
    };
    let pods = member.dependents.iter().chain(siblings.iter().filter(runs_it)).filter(|it| it.object.is(&PODS)).count();
    let formerly = meta.annotation(REVISION_HISTORY).unwrap_or_default();
    Revision {
        object: object.id(),
        tie: member.tie,
        number: revision(object),
        formerly: formerly.split(',').filter_map(|number| number.parse().ok()).collect(),
        created: object["metadata"]["creationTimestamp"].time(),
        change_cause: meta.annotation("kubernetes.io/change-cause").map(Str::from),
        is_current: false,
        pods,
        template: template(object),
        changes: Vec::new(),
    }
}

/// The Pod template, without what controllers add to it.
fn template(object: &Object) -> Value {
    let holder = if object.is(&CONTROLLER_REVISIONS) { &object["data"] } else { &object.value };
    let mut template = holder["spec"]["template"].clone();
    template.remove("$patch");
    template.set_at("metadata.creationTimestamp", Value::Null);
    template.set_at("metadata.labels.pod-template-hash", Value::Null);
    template
}

impl History {
    pub fn to_value(&self) -> Value {
        let list = |changes: &[Change]| changes.iter().map(Change::to_value).collect::<Value>();
        let revision = |it: &Revision| {
            it.object.to_value_with(value!({
                "revision": it.number,
                "formerly": it.formerly.clone(),
                "tie": it.tie.name(),
                "created": it.created,
                "changeCause": it.change_cause.as_ref(),
                "current": it.is_current,
                "pods": it.pods,
                "template": &it.template,
                "changes": list(&it.changes),
            }))
        };
        value!({
            "object": self.object.to_value(),
            "revisions": self.revisions.iter().map(revision).collect::<Value>(),
            "pending": list(&self.pending),
            "warnings": self.warnings.clone(),
        })
    }
}
