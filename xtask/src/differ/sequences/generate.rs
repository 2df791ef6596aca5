//! Makes sequences. Each draws its bodies from a few drafts of one object, so that its managers overlap and conflict.

use std::collections::BTreeMap;

use coracle_object::{Map, Value, value};
use coracle_patch::merge_patch;
use fastrand::Rng;

use super::step::{Step, Verb};
use super::subject::{Fields, Subject};
use super::{schema_values, webhooks};
use crate::differ::generate::Generator;
use crate::differ::plausible::one_of;
use crate::differ::trial::add_operations;

const MANAGERS: [&str; 4] = ["alice", "alice", "bob", "kubectl"];
const DRAFTS: usize = 3;
/// Subresources whose body is the whole object.
const WHOLE: [&str; 5] = ["approval", "ephemeralcontainers", "finalize", "resize", "status"];

/// `count` sequences, shared out by weight. The subjects with the most come first, and those with none are left out.
pub fn plan(subjects: &[Subject], count: usize, mut rng: Rng) -> Vec<(&Subject, Vec<Vec<Step>>)> {
    let lots = subjects.iter().enumerate().flat_map(|(index, subject)| std::iter::repeat_n(index, subject.weight));
    let lots: Vec<usize> = lots.collect();
    let mut plan: Vec<_> = subjects.iter().map(|subject| (subject, Vec::new())).collect();
    for _ in 0..count {
        let (subject, sequences) = &mut plan[lots[rng.usize(..lots.len())]];
        sequences.push(Author { subject, rng: rng.fork(), drafts: BTreeMap::new() }.sequence());
    }
    plan.retain(|(_, sequences)| !sequences.is_empty());
    plan.sort_by_key(|(_, sequences)| std::cmp::Reverse(sequences.len()));
    plan
}

struct Author<'a> {
    subject: &'a Subject,
    rng: Rng,
    /// By version.
    drafts: BTreeMap<usize, Vec<Value>>,
}

impl Author<'_> {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn sequence(&mut self) -> Vec<Step> {
        let user = self.pick(&[webhooks::UNSEEN, webhooks::UNSEEN, webhooks::SEEN, webhooks::MUTATED]);
        let mut steps = vec![self.creation(user)];
        if !self.subject.is_stored {
            return steps;
        }
        for _ in 0..self.rng.usize(3..8) {
            steps.push(self.step(user));
        }
        if self.subject.later_versions.is_set() && self.chance(40) {
            steps.insert(self.rng.usize(1..steps.len()), self.blank(Verb::Redefine, user));
        }
        steps.push(self.blank(Verb::Get, user));
        steps
    }

    fn blank(&mut self, verb: Verb, user: &'static str) -> Step {
        let version = self.rng.usize(..self.subject.versions.len());
        Step { verb, version, subresource: "", query: String::new(), user, body: Value::Null }
    }

    fn creation(&mut self, user: &'static str) -> Step {
        let verb = if self.subject.is_stored && self.chance(55) { Verb::Patch("apply") } else { Verb::Create };
        let step = self.blank(verb, user);
        let query = format!("fieldManager={}", self.pick(&MANAGERS));
        self.draft(step.version);
        Step { query, body: self.drafts[&step.version][0].clone(), ..step }
    }

    fn step(&mut self, user: &'static str) -> Step {
        let verb = match self.rng.u8(..100) {
            0..42 => Verb::Patch("apply"),
            42..53 => Verb::Patch("merge"),
            53..60 if self.subject.definition.is_null() => Verb::Patch("strategic"),
            53..65 => Verb::Patch("json"),
            65..78 => Verb::Edit,
            78..86 => Verb::Replace,
            86..89 => Verb::Create,
            89..97 => Verb::Delete,
            _ => Verb::DeleteCollection,
        };
        let step = self.blank(verb, user);
        if matches!(verb, Verb::Delete | Verb::DeleteCollection) {
            return self.deletion(step);
        }
        let subject = self.subject;
        let subresources = &subject.versions[step.version].subresources;
        let through = self.rng.choice(subresources).filter(|_| verb != Verb::Create && self.chance(35));
        let mut step = Step { query: self.write_options(verb), ..step };
        match through.map_or("", |name| name.as_str()) {
            "scale" => return self.scaling(step),
            name @ ("binding" | "eviction" | "token") => return self.action(name, step),
            name @ ("attach" | "exec" | "portforward" | "proxy") => return self.connection(name, step),
            name => step.subresource = WHOLE.into_iter().find(|whole| *whole == name).unwrap_or_default(),
        }
        Step { body: self.body(&step), ..step }
    }

    fn write_options(&mut self, verb: Verb) -> String {
        let mut query = format!("fieldManager={}", self.pick(&MANAGERS));
        let force = if verb == Verb::Patch("apply") { 40 } else { 0 };
        for (option, percent) in [("&force=true", force), ("&dryRun=All", 5), ("&fieldValidation=Strict", 8)] {
            query.extend(self.chance(percent).then_some(option));
        }
        query
    }

    fn body(&mut self, step: &Step) -> Value {
        let (before, mut object) = (self.draft(step.version), self.draft(step.version));
        if !step.subresource.is_empty() {
            let part = if matches!(step.subresource, "status" | "approval") { "status" } else { "spec" };
            object = self.varied(step.version, &object, Some(part));
        }
        match step.verb {
            Verb::Patch("json") => {
                let mut operations = Vec::new();
                add_operations("", &before, &object, &mut operations);
                operations.into()
            }
            Verb::Patch("apply") if self.chance(50) => self.thinned(&object),
            Verb::Patch("apply") | Verb::Create | Verb::Replace => object,
            _ if self.chance(4) => {
                value!({ "metadata": { "managedFields": one_of(&mut self.rng, &value!([null, [], [{}]])) } })
            }
            _ if self.chance(60) => merge_patch_between(&before, &object),
            _ => self.thinned(&object),
        }
    }

    fn deletion(&mut self, step: Step) -> Step {
        let options = value!([
            null, null, {}, { "propagationPolicy": "Foreground" }, { "propagationPolicy": "Background" },
            { "propagationPolicy": "Orphan" }, { "orphanDependents": false }, { "gracePeriodSeconds": 0 },
            { "gracePeriodSeconds": 20 }, { "gracePeriodSeconds": -1 }, { "dryRun": ["All"] },
        ]);
        let is_collection = step.verb == Verb::DeleteCollection;
        let query = if is_collection { "fieldSelector=metadata.name%3D$name" } else { "" };
        Step { query: query.to_owned(), body: one_of(&mut self.rng, &options), ..step }
    }

    fn scaling(&mut self, step: Step) -> Step {
        let spec = one_of(&mut self.rng, &value!([{ "replicas": 1 }, { "replicas": 2 }, { "replicas": 0 }, {}]));
        let body = match step.verb {
            Verb::Patch("json") => value!([{ "op": "add", "path": "/spec", "value": spec }]),
            _ => {
                value!({ "apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": { "name": "$name" }, "spec": spec })
            }
        };
        Step { subresource: "scale", body, ..step }
    }

    fn action(&mut self, name: &str, step: Step) -> Step {
        let (subresource, mut body) = match name {
            "binding" => ("binding", value!({ "apiVersion": "v1", "kind": "Binding", "target": { "name": "absent" } })),
            "eviction" => ("eviction", value!({ "apiVersion": "policy/v1", "kind": "Eviction" })),
            _ => ("token", value!({ "apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {} })),
        };
        body.set_at("metadata.name", "$name");
        Step { verb: Verb::Create, subresource, query: self.write_options(Verb::Create), body, ..step }
    }

    fn connection(&mut self, name: &str, step: Step) -> Step {
        let (subresource, query) = match name {
            "attach" => ("attach", "stdout=true&container=main"),
            "exec" => ("exec", "command=ls&command=-l&stdout=true&tty=true"),
            "portforward" => ("portforward", "ports=80"),
            _ => (self.pick(&["proxy", "proxy/", "proxy/a/b"]), "c=d"),
        };
        Step { verb: Verb::Connect, subresource, query: query.to_owned(), user: webhooks::SEEN, ..step }
    }

    /// The first draft of a version is as plain as can be, and each of the others differs a little from an earlier one.
    fn draft(&mut self, version: usize) -> Value {
        if !self.drafts.contains_key(&version) {
            let mut drafts = vec![self.seed(version)];
            while drafts.len() <= DRAFTS {
                let earlier = &drafts[self.rng.usize(..drafts.len())];
                drafts.push(self.varied(version, earlier, None));
            }
            self.drafts.insert(version, drafts);
        }
        self.drafts[&version][self.rng.usize(..=DRAFTS)].clone()
    }

    fn seed(&mut self, version: usize) -> Value {
        let own = &self.subject.versions[version];
        let seed = match (self.rng.choice(&own.seeds), &own.fields) {
            (Some(seed), _) => seed.clone(),
            (None, Fields::Schema(schema)) => schema_values::value(&mut self.rng, schema, 0),
            (None, Fields::BuiltIn(_)) => Value::empty_map(),
        };
        self.identified(version, seed)
    }

    fn identified(&self, version: usize, mut object: Value) -> Value {
        object.set("apiVersion", &self.subject.versions[version].api_version);
        object.set("kind", &self.subject.kind);
        // An access review may have no metadata.
        let has_name = self.subject.is_stored || self.subject.kind == "Binding";
        object.set_at("metadata.name", has_name.then_some("$name"));
        object.set_at("metadata.namespace", Value::Null);
        object
    }

    fn varied(&mut self, version: usize, object: &Value, part: Option<&str>) -> Value {
        let mut object = object.clone();
        match &self.subject.versions[version].fields {
            Fields::BuiltIn(kind) => Generator::new(kind, self.rng.fork()).vary(&mut object, part),
            Fields::Schema(schema) => {
                let other = schema_values::value(&mut self.rng, schema, 0);
                object = if self.chance(30) { other } else { merge_patch(&object, &other) };
            }
        }
        let metadata = value!([
            {}, {}, { "labels": { "a": "one" } }, { "labels": { "a": "two", "b": "one" } }, { "labels": {} },
            { "annotations": { "a": "one" } }, { "finalizers": ["example.com/one"] },
            { "finalizers": ["example.com/two", "example.com/one"] },
            { "ownerReferences": [{ "apiVersion": "v1", "kind": "Node", "name": "one", "uid": "1" }] },
        ]);
        object.set("metadata", merge_patch(&object["metadata"], &one_of(&mut self.rng, &metadata)));
        self.identified(version, object)
    }

    /// Without some of its fields, though with what names it and its lists' items.
    fn thinned(&mut self, value: &Value) -> Value {
        match value {
            Value::Map(map) => {
                let mut kept = Map::default();
                for (key, child) in map.iter() {
                    if matches!(key.as_str(), "apiVersion" | "kind" | "metadata" | "name") || self.chance(75) {
                        kept.insert(key.clone(), self.thinned(child));
                    }
                }
                kept.into()
            }
            Value::List(items) if self.chance(40) => items.iter().map(|item| self.thinned(item)).collect(),
            _ => value.clone(),
        }
    }
}

fn merge_patch_between(before: &Value, after: &Value) -> Value {
    let (Value::Map(old), Value::Map(new)) = (before, after) else { return after.clone() };
    let changed = old.keys().chain(new.keys()).filter(|key| old.get(key) != new.get(key));
    changed.map(|key| (key.clone(), merge_patch_between(&before[key], &after[key]))).collect::<Map>().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::differ::sequences::subject;

    #[test]
    fn a_seed_repeats_its_run() {
        let subjects = subject::own().unwrap();
        let run = |seed| Vec::from_iter(plan(&subjects, 30, Rng::with_seed(seed)).into_iter().map(|(_, all)| all));
        assert_eq!(run(7), run(7));
        assert_ne!(run(7), run(8));
    }

    #[test]
    fn the_webhooks_are_shown_every_subresource_that_admission_judges() {
        for subject in subject::own().unwrap() {
            let served = &subject.versions[0].subresources;
            let plan = plan(std::slice::from_ref(&subject), 15 * served.len(), Rng::with_seed(1));
            let steps = plan.iter().flat_map(|(_, sequences)| sequences.iter().flatten());
            let seen: Vec<_> = steps.filter(|it| it.user != webhooks::UNSEEN).map(|it| it.subresource).collect();
            for name in served.iter().filter(|name| *name != "log") {
                assert!(seen.iter().any(|path| path.starts_with(name.as_str())), "{} {name}", subject.kind);
            }
        }
    }
}
