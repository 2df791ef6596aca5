//! An object's dependents and owners.

use coracle_object::resources::{EVENTS, NAMESPACES};
use coracle_object::time::Timestamp;
use coracle_object::{OwnerReference, Str, Value, value};
use rustc_hash::FxHashSet;

use crate::dependents::{Member, claimants, dependents_of, flatten};
use crate::history::revision;
use crate::{DEEPEST, Id, Lookup, Model, Object, Readiness, Tie, overlap_warnings};

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// With its dependents as its branches.
    pub object: Node,
    /// What a Namespace or a Helm release contains, each with its dependents.
    pub contents: Vec<Node>,
    /// Each with its own owners as its branches.
    pub owners: Vec<Node>,
    /// References of the object or of its owners that lead to nothing.
    pub broken: Vec<BrokenReference>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub object: Id,
    /// How it is tied to the node that it hangs from.
    pub tie: Option<Tie>,
    pub readiness: Option<Readiness>,
    pub revision: Option<i64>,
    pub finalizers: Vec<Str>,
    pub created: Option<Timestamp>,
    pub terminating_since: Option<Timestamp>,
    /// What it is to a Helm release.
    pub note: Option<String>,
    /// Its branches are given where it first appears.
    pub is_repeat: bool,
    pub branches: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BrokenReference {
    pub dependent: Id,
    pub reference: Value,
    /// [`Lookup::name`].
    pub state: &'static str,
    /// Words that follow the owner's name.
    pub problem: String,
}

pub fn tree(model: &Model, object: &Object) -> Tree {
    let mut ascent = Ascent { model, seen: FxHashSet::from_iter([object.uid()]), broken: Vec::new() };
    let owners = ascent.owners(object, 0);
    let stored = model.stored_form(object);
    let contents = if stored.is(&NAMESPACES) { contents(model, stored) } else { Vec::new() };
    let warnings = overlap_warnings(model, object);
    Tree { object: Node::with_dependents(model, object), contents, owners, broken: ascent.broken, warnings }
}

/// Everything in a namespace but its Events, with each dependent under its owner.
fn contents(model: &Model, namespace: &Object) -> Vec<Node> {
    let mut objects: Vec<_> = model.within(namespace.name()).filter(|object| !object.is(&EVENTS)).collect();
    let has_owner_here = |object: &Object| {
        let mut owners = object.meta().owners().filter_map(|owner| model.get(owner.uid()));
        owners.any(|owner| owner.namespace() == namespace.name()) || !claimants(model, object).is_empty()
    };
    // Those with an owner come up only if no other has led to them, as in a cycle.
    objects.sort_by_cached_key(|object| (has_owner_here(object), object.rank()));
    let (mut nodes, mut shown) = (Vec::new(), FxHashSet::default());
    for object in [namespace].into_iter().chain(objects) {
        if !shown.insert(object.uid()) {
            continue;
        }
        let (members, mut all) = (dependents_of(model, object), Vec::new());
        flatten(&members, &mut all);
        shown.extend(all.iter().map(|member| member.object.uid()));
        if object.uid() != namespace.uid() {
            nodes.push(Node { branches: descend(&members), ..Node::of(object) });
        }
    }
    nodes
}

fn descend(members: &[Member]) -> Vec<Node> {
    let node = |it: &Member| Node {
        tie: Some(it.tie),
        is_repeat: it.is_repeat,
        branches: descend(&it.dependents),
        ..Node::of(it.object)
    };
    let mut nodes: Vec<_> = members.iter().map(node).collect();
    // The newest revision comes first among those of its kind.
    for same in nodes.chunk_by_mut(|a, b| a.object.resource == b.object.resource) {
        same.sort_by_key(|node| std::cmp::Reverse(node.revision));
    }
    nodes
}

struct Ascent<'a> {
    model: &'a Model,
    seen: FxHashSet<&'a str>,
    broken: Vec<BrokenReference>,
}

impl<'a> Ascent<'a> {
    fn owners(&mut self, object: &'a Object, depth: usize) -> Vec<Node> {
        let mut tied = Vec::new();
        for reference in object.meta().owners() {
            match self.model.owner(object.meta(), reference) {
                Lookup::Present(owner) => {
                    tied.push((owner, if reference.is_controller() { Tie::Controller } else { Tie::Reference }))
                }
                lookup => self.broken.extend(BrokenReference::of(object, reference, lookup)),
            }
        }
        tied.extend(claimants(self.model, object).into_iter().map(|owner| (owner, Tie::Selector)));
        let node = |(owner, tie): (&'a Object, Tie)| {
            let is_repeat = !self.seen.insert(owner.uid());
            let branches = if is_repeat || depth >= DEEPEST { Vec::new() } else { self.owners(owner, depth + 1) };
            Node { tie: Some(tie), is_repeat, branches, ..Node::of(owner) }
        };
        tied.into_iter().map(node).collect()
    }
}

impl BrokenReference {
    fn of(dependent: &Object, reference: OwnerReference, lookup: Lookup) -> Option<BrokenReference> {
        let problem = lookup.problem(reference)?;
        Some(BrokenReference {
            dependent: dependent.id(),
            reference: reference.0.clone(),
            state: lookup.name(),
            problem,
        })
    }
}

impl Node {
    /// The object alone.
    pub fn of(object: &Object) -> Node {
        Node {
            object: object.id(),
            tie: None,
            readiness: Readiness::of(object),
            revision: revision(object),
            finalizers: object.meta().finalizers().map(Str::from).collect(),
            created: object["metadata"]["creationTimestamp"].time(),
            terminating_since: object.terminating_since(),
            note: None,
            is_repeat: false,
            branches: Vec::new(),
        }
    }

    pub(crate) fn with_dependents(model: &Model, object: &Object) -> Node {
        Node { branches: descend(&dependents_of(model, object)), ..Node::of(object) }
    }

    /// It and all that hangs from it.
    pub fn all(&self) -> Vec<&Node> {
        std::iter::once(self).chain(self.branches.iter().flat_map(Node::all)).collect()
    }

    /// `branches` names the list of its branches.
    pub fn to_value(&self, branches: &str) -> Value {
        self.object.to_value_with(value!({
            "tie": self.tie.map(Tie::name),
            "readiness": self.readiness.as_ref().map(Readiness::to_value),
            "revision": self.revision,
            "finalizers": self.finalizers.clone(),
            "created": self.created,
            "terminatingSince": self.terminating_since,
            "note": self.note.as_ref(),
            "repeat": self.is_repeat.then_some(true),
            (branches): self.branches.iter().map(|node| node.to_value(branches)).collect::<Value>(),
        }))
    }
}

impl Tree {
    pub fn to_value(&self) -> Value {
        let broken = |it: &BrokenReference| value!({ "dependent": it.dependent.to_value(), "reference": &it.reference, "state": it.state, "problem": &it.problem });
        let mut value = self.object.to_value("dependents");
        value.set("contents", self.contents.iter().map(|node| node.to_value("dependents")).collect::<Value>());
        value.set("owners", self.owners.iter().map(|node| node.to_value("owners")).collect::<Value>());
        value.set("brokenReferences", self.broken.iter().map(broken).collect::<Value>());
        value.set("warnings", self.warnings.clone());
        value
    }
}
