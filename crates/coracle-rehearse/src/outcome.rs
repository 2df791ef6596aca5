//! What a rehearsal has shown, as plain data with a JSON form.

use std::collections::BTreeMap;
use std::fmt;

use coracle::Assumption;
use coracle_object::text::unless_empty;
use coracle_object::{Str, Value, value};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The worst first.
    pub dangers: Vec<Danger>,
    pub steps: Vec<Step>,
    /// By kind, how many objects had only routine changes.
    pub folded: BTreeMap<Str, usize>,
    pub assumptions: Vec<Assumption>,
    pub left_out: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    DataLoss,
    /// The outcome lacks what would follow from a write.
    NotCopied,
    /// By the later release that is rehearsed on.
    Refused,
    Outage,
    DisruptionBudget,
    Unschedulable,
    WouldNotStart,
    StuckDeletion,
    BrokenReference,
    Restart,
    Unsettled,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Danger {
    pub risk: Risk,
    pub object: Name,
    /// Words that follow the object's name.
    pub message: String,
}

/// It prints as `Kind/name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    pub namespace: Str,
    pub kind: Str,
    pub name: Str,
    pub api_version: Str,
}

/// One write of the command, and all that came of it.
#[derive(Clone, Debug)]
pub struct Step {
    /// `None` for what a program did before any.
    pub cause: Option<Cause>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub action: Action,
    pub object: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Create,
    Change,
    Delete,
    /// Created and deleted again, as a hook is.
    Transient,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    pub object: Name,
    pub controller: Option<Name>,
    /// For a change.
    pub fields: Vec<Field>,
    /// For a delete that has not ended.
    pub is_stuck: bool,
}

/// A value is null where the field is not set.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub path: String,
    pub before: Value,
    pub after: Value,
}

impl Risk {
    pub const ALL: [Risk; 11] = [
        Risk::DataLoss,
        Risk::NotCopied,
        Risk::Refused,
        Risk::Outage,
        Risk::DisruptionBudget,
        Risk::Unschedulable,
        Risk::WouldNotStart,
        Risk::StuckDeletion,
        Risk::BrokenReference,
        Risk::Restart,
        Risk::Unsettled,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Risk::DataLoss => "data-loss",
            Risk::NotCopied => "not-copied",
            Risk::Refused => "refused",
            Risk::Outage => "outage",
            Risk::DisruptionBudget => "disruption-budget",
            Risk::Unschedulable => "unschedulable",
            Risk::WouldNotStart => "would-not-start",
            Risk::StuckDeletion => "stuck-deletion",
            Risk::BrokenReference => "broken-reference",
            Risk::Restart => "restart",
            Risk::Unsettled => "unsettled",
        }
    }

    pub(crate) fn of(self, object: &Value, message: impl Into<String>) -> Danger {
        Danger { risk: self, object: Name::of(object), message: message.into() }
    }
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Action::Create => "create",
            Action::Change => "change",
            Action::Delete => "delete",
            Action::Transient => "transient",
        }
    }
}

impl Name {
    pub fn of(object: &Value) -> Name {
        let (meta, kind, api_version) = (object.meta(), object["kind"].to_str(), object["apiVersion"].to_str());
        Name { namespace: meta.namespace().into(), kind, name: meta.name().into(), api_version }
    }

    fn to_value(&self) -> Value {
        let Name { namespace, kind, name, api_version } = self;
        value!({ "apiVersion": api_version, "kind": kind, "namespace": unless_empty(namespace), "name": name })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.kind, self.name)
    }
}

impl Outcome {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.steps.iter().flat_map(|step| &step.changes)
    }

    pub fn to_value(&self) -> Value {
        let danger =
            |it: &Danger| value!({ "type": it.risk.name(), "object": it.object.to_value(), "message": &it.message });
        let field = |it: &Field| value!({ "path": &it.path, "before": &it.before, "after": &it.after });
        let cause = |it: &Cause| value!({ "action": it.action.name(), "object": it.object.to_value() });
        let changes = self.steps.iter().flat_map(|step| step.changes.iter().map(move |change| (step, change)));
        let changes = changes.map(|(step, change)| {
            value!({
                "action": change.action.name(),
                "object": change.object.to_value(),
                "controller": change.controller.as_ref().map(Name::to_value),
                "fields": (change.action == Action::Change).then(|| change.fields.iter().map(field).collect::<Value>()),
                "stuck": change.is_stuck.then_some(true),
                "cause": step.cause.as_ref().map(cause),
            })
        });
        let assumption = |it: &Assumption| value!({ "kind": &it.kind, "namespace": unless_empty(&it.namespace), "name": &it.name, "message": &it.message });
        value!({
            "dangers": self.dangers.iter().map(danger).collect::<Value>(),
            "changes": changes.collect::<Value>(),
            "folded": Value::Map(self.folded.iter().map(|(kind, count)| (kind.clone(), *count)).collect()),
            "assumptions": self.assumptions.iter().map(assumption).collect::<Value>(),
            "leftOut": self.left_out.clone(),
        })
    }
}
