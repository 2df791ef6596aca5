//! Gives each definition the names that no other in its group has, and establishes it once it has them all.

use std::collections::{BTreeMap, BTreeSet};

use coracle_kinds::apiextensions::{APPROVAL_ANNOTATION, Approval};
use coracle_object::resources::CRDS;
use coracle_object::text::{aggregate, quote};
use coracle_object::{Key, Str, Value, conditions};
use coracle_release::Gate;
use rustc_hash::FxHashSet;

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

pub static SPEC: Spec = Spec::of_api_server("definition-names", |_| Box::<CrdNaming>::default());

/// Each field of the names, whether it names a kind or a resource, and the reason given when it is taken.
const NAMES: [(&str, bool, &str); 5] = [
    ("plural", false, "PluralConflict"),
    ("singular", false, "SingularConflict"),
    ("shortNames", false, "ShortNamesConflict"),
    ("kind", true, "KindConflict"),
    ("listKind", true, "ListKindConflict"),
];

/// A whole group is one key, so that two definitions cannot be granted one name at once.
#[derive(Default)]
struct CrdNaming {
    groups: BTreeMap<Str, BTreeSet<Key>>,
}

type Taken<'a> = FxHashSet<(bool, &'a str)>;

impl Controller for CrdNaming {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if !change.is(&CRDS) {
            return;
        }
        let group = change.item["spec"]["group"].to_str();
        let members = self.groups.entry(group.clone()).or_default();
        if change.new.is_some() {
            members.insert(change.item.key.clone());
        } else if members.remove(&change.item.key) && members.is_empty() {
            self.groups.remove(&group);
        }
        queue.add(&Key::new("", &group));
    }

    fn plan(&mut self, group: &Key, context: &Context, plan: &mut Plan) {
        let keys = self.groups.get(group.name()).into_iter().flatten();
        let mut members: Vec<&Item> = keys.filter_map(|key| context.cluster.get(&CRDS, key)).collect();
        // Whoever asked first is served first.
        members.sort_by_key(|definition| definition.revision);
        let mut taken = Taken::default();
        for (definition, (field, is_kind, _)) in members.iter().flat_map(|member| NAMES.map(|name| (member, name))) {
            taken.extend(each(&definition["status"]["acceptedNames"][field]).map(|name| (is_kind, name)));
        }
        for definition in members {
            let status = status(definition, &mut taken, context);
            plan.extend((status != definition["status"]).then(|| Action::update_status(definition, status)));
        }
    }
}

/// The names in a field that holds one or several.
fn each(names: &Value) -> impl Iterator<Item = &str> {
    names.strings().chain(names.as_str())
}

fn status<'a>(definition: &'a Item, taken: &mut Taken<'a>, context: &Context) -> Value {
    let (wanted, mut status) = (&definition["spec"]["names"], definition["status"].clone());
    let (mut conflict, mut granted) = (None, Vec::new());
    for (field, is_kind, reason) in NAMES {
        let held: FxHashSet<_> = each(&definition["status"]["acceptedNames"][field]).collect();
        let refused = each(&wanted[field]).filter(|name| !held.contains(name) && taken.contains(&(is_kind, *name)));
        let message = aggregate(refused.map(|name| format!("{} is already in use", quote(name))));
        if message.is_empty() {
            granted.extend(each(&wanted[field]).map(|name| (is_kind, name)));
            status.set_at(&format!("acceptedNames.{field}"), &wanted[field]);
        } else {
            conflict = Some((reason, message));
        }
    }
    // Only now, since names that a definition asks for together may repeat.
    taken.extend(granted);
    status.set_at("acceptedNames.categories", &wanted["categories"]);

    let (reason, message) =
        conflict.as_ref().map_or(("NoConflicts", "no conflicts found"), |(reason, message)| (reason, message));
    let accepted = conditions::new("NamesAccepted", conflict.is_none(), reason, message);
    let established = match conflict {
        _ if conditions::is_true(&status, "Established") => None,
        None => {
            Some(conditions::new("Established", true, "InitialNamesAccepted", "the initial names have been accepted"))
        }
        Some(_) => Some(conditions::new("Established", false, "NotAccepted", "not all names are accepted")),
    };
    for condition in [approval(&definition.value), Some(accepted), established].into_iter().flatten() {
        conditions::set(&mut status, condition, context.now);
    }
    if context.release.has(Gate::CRDObservedGenerationTracking) {
        let generation = definition.meta().generation();
        status.set("observedGeneration", generation);
        status.edit("conditions", |all| all.edit_items(|condition| condition.set("observedGeneration", generation)));
    }
    status
}

fn approval(definition: &Value) -> Option<Value> {
    let (approval, text) =
        (Approval::of(definition)?, definition.meta().annotation(APPROVAL_ANNOTATION).unwrap_or_default());
    let (reason, message) = match approval {
        Approval::Approved => ("ApprovedAnnotation", format!("approved in {text}")),
        Approval::Bypassed => ("UnapprovedAnnotation", format!("not approved: {}", quote(text))),
        Approval::Missing => ("MissingAnnotation", approval.complaint()),
        Approval::Invalid => ("InvalidAnnotation", approval.complaint()),
    };
    Some(conditions::new("KubernetesAPIApprovalPolicyConformant", approval == Approval::Approved, reason, &message))
}
