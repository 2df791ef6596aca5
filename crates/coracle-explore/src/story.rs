//! What is done to the operator in a run: the steps, and the samples that they apply.

use coracle_object::text::unless_empty;
use coracle_object::{Str, Value, split_api_version};

/// `default` cannot be deleted, so the story that deletes a namespace moves its samples here.
pub const OTHER_NAMESPACE: &str = "explored";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Start,
    /// The sample with this index.
    Apply(usize),
    /// The last version of every object, with none of the earlier ones.
    Create,
    /// The same, in a namespace that can be deleted.
    CreateElsewhere,
    Reapply,
    Restart,
    Delete,
    DeleteInForeground,
    /// A delete, and a create as soon as the names are free.
    Recreate,
    DeleteNamespace,
    /// The script's next write.
    Script,
    ScriptEnd,
}

pub type Story = Vec<Step>;

impl Step {
    pub fn is_deletion(self) -> bool {
        matches!(self, Step::Delete | Step::DeleteInForeground | Step::DeleteNamespace)
    }

    /// As a part of a plan's name. `index` is its place in the story.
    pub fn name(self, index: usize) -> String {
        match self {
            Step::Start => "start".into(),
            Step::Apply(sample) => format!("apply-{}", sample + 1),
            Step::Create => "create".into(),
            Step::CreateElsewhere => "create-elsewhere".into(),
            Step::Reapply => "reapply".into(),
            Step::Restart => "restart".into(),
            Step::Delete => "delete".into(),
            Step::DeleteInForeground => "delete-foreground".into(),
            Step::Recreate => "recreate".into(),
            Step::DeleteNamespace => "delete-namespace".into(),
            Step::Script => format!("write-{index}"),
            Step::ScriptEnd => "script-end".into(),
        }
    }

    pub fn describe(self, index: usize, samples: &Samples) -> String {
        match self {
            Step::Start => "Start the operator".into(),
            Step::Apply(sample) => format!("Apply {}", samples.files[sample].name),
            Step::Create => "Create the samples in their last version".into(),
            Step::CreateElsewhere => "Create the samples in a namespace that can be deleted".into(),
            Step::Reapply => "Apply the samples again".into(),
            Step::Restart => "Restart the operator".into(),
            Step::Delete => "Delete the samples".into(),
            Step::DeleteInForeground => "Delete the samples in the foreground".into(),
            Step::Recreate => "Delete the samples, and create them again at once".into(),
            Step::DeleteNamespace => "Delete the samples' namespace".into(),
            Step::Script => format!("The script makes its write number {index}"),
            Step::ScriptEnd => "The script ends".into(),
        }
    }
}

pub struct Sample {
    pub name: String,
    pub objects: Vec<Value>,
}

/// An API group and a kind.
pub type GroupKind = (Str, Str);

pub fn group_kind(object: &Value) -> GroupKind {
    (split_api_version(object["apiVersion"].str()).0.into(), object["kind"].to_str())
}

#[derive(Default)]
pub struct Samples {
    pub files: Vec<Sample>,
    /// The last version of each object, in the order of first mention.
    pub last: Vec<Value>,
    /// The kinds that the operator is taken to reconcile. Objects of other kinds are only there to be referred to.
    pub reconciled: Vec<GroupKind>,
}

impl Samples {
    pub fn new(files: Vec<Sample>, is_custom: impl Fn(&Value) -> bool) -> Samples {
        let mut last: Vec<Value> = Vec::new();
        let name =
            |object: &Value| (group_kind(object), Str::from(namespace_of(object)), object["metadata"]["name"].to_str());
        for object in files.iter().flat_map(|file| &file.objects) {
            match last.iter_mut().find(|earlier| name(earlier) == name(object)) {
                Some(earlier) => *earlier = object.clone(),
                None => last.push(object.clone()),
            }
        }
        let has_custom = last.iter().any(&is_custom);
        let is_reconciled =
            |object: &&Value| if has_custom { is_custom(object) } else { object["kind"] != "Namespace" };
        let mut reconciled: Vec<_> = last.iter().filter(is_reconciled).map(group_kind).collect();
        if reconciled.is_empty() {
            reconciled = last.iter().map(group_kind).collect();
        }
        Samples { files, last, reconciled }
    }

    /// The objects that are deleted, applied again and varied.
    pub fn subjects(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.last.iter().filter(|object| self.reconciled.contains(&group_kind(object)))
    }

    /// From the start until every sample has been applied.
    pub fn opening(&self) -> Story {
        [Step::Start].into_iter().chain((0..self.files.len()).map(Step::Apply)).collect()
    }
}

pub fn namespace_of(object: &Value) -> &str {
    unless_empty(object.meta().namespace()).unwrap_or("default")
}

pub fn moved_elsewhere(object: &Value) -> Value {
    let mut moved = object.clone();
    if namespace_of(object) == "default" {
        moved["metadata"].set("namespace", OTHER_NAMESPACE);
    }
    moved
}

pub fn followed_by(story: &[Step], step: Step) -> Story {
    [story, &[step]].concat()
}
