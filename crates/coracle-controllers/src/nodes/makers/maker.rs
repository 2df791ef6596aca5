//! What a Pod may write, and the names that it has been told.

use std::collections::BTreeSet;

use coracle_api::{Api, HeldRule};
use coracle_auth::{Access, Target, rules};
use coracle_kubelet::{Reference, mounted_volumes, references};
use coracle_object::pods::all_containers;
use coracle_object::resources::{CONFIG_MAPS, SECRETS};
use coracle_object::{GroupResource, Str, User, Value, value};

/// A script can be as long as a ConfigMap, and what is remembered of it is stored.
const MOST_WORDS: usize = 5000;

pub struct Maker {
    namespace: Str,
    /// Such as `Job setup`.
    workload: String,
    is_job: bool,
    words: BTreeSet<Str>,
    rules: Vec<HeldRule>,
}

pub fn allows(rule: &Value, verbs: &[&str], object: &Reference) -> bool {
    allows_on(rule, verbs, object.resource, &object.name)
}

fn allows_on(rule: &Value, verbs: &[&str], resource: &GroupResource, name: &str) -> bool {
    let target = Target { group: &resource.group, resource: &resource.resource, name, ..Target::default() };
    verbs.iter().any(|verb| rules::allows(rule, &Access { user: &User::default(), verb, path: None, target }))
}

/// Without a wildcard.
fn lists(rule: &Value, list: &str, wanted: &str) -> bool {
    rule[list].strings().any(|listed| listed == wanted)
}

fn is_about_files(rule: &Value) -> bool {
    ["*", "secrets", "configmaps"].iter().any(|resource| lists(rule, "resources", resource))
}

impl Maker {
    /// `None` for a Pod that can write neither Secrets nor ConfigMaps.
    pub fn of(api: &Api, pod: &Value, rules: Vec<HeldRule>) -> Option<Maker> {
        let writes = |rule: &Value| ["*", "create", "update", "patch"].iter().any(|verb| lists(rule, "verbs", verb));
        rules.iter().find(|held| is_about_files(&held.rule) && writes(&held.rule))?;
        let (meta, is_job) = (pod.meta(), pod.at("spec.restartPolicy") != "Always");
        let workload = match meta.controller() {
            Some(owner) if is_job => format!("{} {}", owner.kind(), owner.name()),
            _ if is_job => format!("Pod {}", meta.name()),
            _ => format!("the Pods of ServiceAccount {}", pod.at("spec.serviceAccountName").str()),
        };
        Some(Maker { namespace: meta.namespace().into(), workload, is_job, words: words(api, pod, is_job), rules })
    }

    /// Without its name, if that is generated, a CronJob leaves one record.
    pub fn to_record(&self) -> Value {
        let rules = self.rules.iter().filter(|held| is_about_files(&held.rule));
        value!({
            "namespace": &self.namespace,
            "workload": self.workload.trim_end_matches(|it: char| it.is_ascii_digit()).trim_end_matches('-'),
            "words": self.words.iter().collect::<Value>(),
            "rules": rules.map(|held| value!({ "rule": &held.rule, "local": held.is_local })).collect::<Value>(),
        })
    }

    /// With the rules that hold in `namespace`.
    pub fn from_record(record: &Value, namespace: &str) -> Maker {
        let rules = record["rules"].items().iter();
        let rules = rules.map(|held| HeldRule { rule: held["rule"].clone(), is_local: held["local"].bool() });
        Maker {
            namespace: record["namespace"].to_str(),
            workload: record["workload"].str().to_owned(),
            is_job: true,
            words: record["words"].items().iter().map(Value::to_str).collect(),
            rules: rules.filter(|held| !held.is_local || record["namespace"] == namespace).collect(),
        }
    }

    pub fn title(&self) -> String {
        format!("{} in {}", self.workload, self.namespace)
    }

    pub fn may(&self, verbs: &[&str], object: &Reference) -> bool {
        self.rules.iter().any(|held| allows(&held.rule, verbs, object))
    }

    /// Whether a rule that names the resource's group lets it do this. An administrator is nobody's operator.
    pub fn is_granted(&self, verb: &str, resource: &GroupResource) -> bool {
        let grants = |rule: &Value| lists(rule, "apiGroups", &resource.group) && allows_on(rule, &[verb], resource, "");
        self.rules.iter().any(|held| grants(&held.rule))
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(Str::as_str)
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub fn names(&self, object: &Reference) -> bool {
        self.mentions(&object.name)
            || self.rules_about(object).any(|held| lists(&held.rule, "resourceNames", &object.name))
    }

    /// Whether it is a Job whose purpose is to make such objects here, under names that only its image knows.
    pub fn makes_unnamed(&self, object: &Reference) -> bool {
        // As in `--secret-name` or `create secret`. The plural is mostly part of a path.
        let kind = object.kind().to_lowercase();
        let says_which = |word: &str| word.to_lowercase().split(&kind).skip(1).any(|rest| !rest.starts_with('s'));
        self.is_job
            && self.rules_about(object).any(|held| held.is_local && allows(&held.rule, &["create"], object))
            && self.rules_about(object).all(|held| held.rule["resourceNames"].is_zero())
            && !self.words().any(says_which)
    }

    fn rules_about(&self, object: &Reference) -> impl Iterator<Item = &HeldRule> {
        self.rules.iter().filter(|held| lists(&held.rule, "resources", &object.resource.resource))
    }
}

/// Each word of its commands, arguments and variables, and the names of its optional volumes: a program that makes
/// its own certificate mounts it so. A Job's ConfigMaps count too, since they hold its script.
fn words(api: &Api, pod: &Value, is_job: bool) -> BTreeSet<Str> {
    let spec = &pod["spec"];
    let mut texts: Vec<Value> = Vec::new();
    for container in all_containers(spec) {
        texts.extend(container["command"].items().iter().chain(container["args"].items()).cloned());
        let literals = container["env"].items().iter().filter(|variable| variable["value"].is_set());
        texts.extend(literals.flat_map(|variable| [variable["name"].clone(), variable["value"].clone()]));
    }
    for volume in mounted_volumes(spec) {
        let sources = [(&volume["secret"], "secretName"), (&volume["configMap"], "name")].into_iter();
        texts
            .extend(sources.filter(|(source, _)| source["optional"].bool()).map(|(source, name)| source[name].clone()));
    }
    for script in references(spec)
        .filter(|reference| is_job && *reference.resource != SECRETS && reference.key.as_deref() != Some("ca.crt"))
    {
        let stored = api.stored(&CONFIG_MAPS, pod.meta().namespace(), &script.name);
        texts.extend(stored.iter().flat_map(|stored| stored.value["data"].map().iter()).map(|(_, text)| text.clone()));
    }
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && !"-._".contains(character);
    let all = texts.iter().flat_map(|text| text.str().split(is_separator));
    all.filter(|word| (1..=253).contains(&word.len())).take(MOST_WORDS).map(Str::from).collect()
}
