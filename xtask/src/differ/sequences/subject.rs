//! The resources that sequences are made for, each with all its versions.

use anyhow::Result;
use coracle_object::{Str, Value, join_api_version, value};
use coracle_parity::yaml;

use crate::differ::kinds::{self, Kind};

/// Stored objects of these would change how a server answers other sequences, or make it call out.
const CONFIGURATION: [&str; 10] = [
    "APIService",
    "CustomResourceDefinition",
    "FlowSchema",
    "IPAddress",
    "MutatingWebhookConfiguration",
    "PriorityLevelConfiguration",
    "ServiceCIDR",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

pub struct Subject {
    pub kind: Str,
    pub plural: Str,
    pub is_namespaced: bool,
    /// Unlike a review, which is only answered.
    pub is_stored: bool,
    /// Its own, so that no sequence of another subject meets its objects.
    pub namespace: String,
    pub versions: Vec<Version>,
    /// Null for a built-in kind.
    pub definition: Value,
    /// The `spec.versions` that the definition is changed to in the middle of some sequences, or null.
    pub later_versions: Value,
    /// Its share of a run.
    pub weight: usize,
}

pub struct Version {
    pub api_version: Str,
    pub subresources: Vec<Str>,
    pub seeds: Vec<Value>,
    pub fields: Fields,
}

/// Where an object's fields are drawn from.
pub enum Fields {
    BuiltIn(Box<Kind>),
    Schema(Value),
}

impl Subject {
    /// With `$ns` in it.
    pub fn collection(&self, version: usize) -> String {
        let api_version = &self.versions[version].api_version;
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let scope = if self.is_namespaced { "/namespaces/$ns" } else { "" };
        format!("/{root}/{api_version}{scope}/{}", self.plural)
    }

    pub fn of_definition(definition: Value) -> Subject {
        let spec = &definition["spec"];
        let version = |version: &Value| Version {
            api_version: join_api_version(spec["group"].str(), version["name"].str()),
            subresources: version["subresources"].map().keys().cloned().collect(),
            seeds: Vec::new(),
            fields: Fields::Schema(version.at("schema.openAPIV3Schema").clone()),
        };
        Subject {
            kind: spec["names"]["kind"].to_str(),
            plural: spec["names"]["plural"].to_str(),
            is_namespaced: spec["scope"] == "Namespaced",
            is_stored: true,
            namespace: String::new(),
            versions: spec["versions"].items().iter().filter(|it| it["served"].bool()).map(version).collect(),
            definition,
            later_versions: Value::Null,
            weight: 1,
        }
    }
}

pub fn built_in() -> Result<Vec<Subject>> {
    let mut subjects: Vec<Subject> = Vec::new();
    for kind in kinds::load(&[], Default::default())?
        .into_iter()
        .filter(|kind| !CONFIGURATION.contains(&kind.resource.kind.as_str()))
    {
        let (resource, weight) = (kind.resource.clone(), kind.weight() as usize);
        let version = Version {
            api_version: join_api_version(&resource.group, &resource.version),
            subresources: resource.subresources.iter().map(|subresource| subresource.name.clone()).collect(),
            seeds: kind.seeds.iter().filter(|seed| seed.is_created).map(|seed| seed.object.clone()).collect(),
            fields: Fields::BuiltIn(Box::new(kind)),
        };
        match subjects.iter_mut().find(|subject| subject.plural == resource.plural) {
            Some(subject) => subject.versions.push(version),
            None => subjects.push(Subject {
                kind: resource.kind.clone(),
                plural: resource.plural.clone(),
                is_namespaced: resource.namespaced,
                is_stored: resource.verbs.iter().any(|verb| verb == "update"),
                namespace: String::new(),
                versions: vec![version],
                definition: Value::Null,
                later_versions: Value::Null,
                weight,
            }),
        }
    }
    Ok(subjects)
}

/// The built-in kinds, and the custom ones of `definitions.yaml`, which get half of a run.
pub fn own() -> Result<Vec<Subject>> {
    let mut subjects = built_in()?;
    let table = yaml::parse(include_str!("../../../differ/definitions.yaml"))?;
    let definitions = table["definitions"].items();
    let weight = subjects.iter().map(|subject| subject.weight).sum::<usize>() / definitions.len();
    for entry in definitions {
        let plural = format!("{}s", entry["kind"].str().to_lowercase());
        let definition = value!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.example.com") },
            "spec": {
                "group": "example.com",
                "scope": entry["scope"].as_str().unwrap_or("Namespaced"),
                "names": { "kind": &entry["kind"], "plural": plural },
                "conversion": &entry["conversion"],
                "versions": &entry["versions"],
            },
        });
        subjects.push(Subject { later_versions: entry["later"].clone(), weight, ..Subject::of_definition(definition) });
    }
    Ok(with_namespaces(subjects))
}

pub fn with_namespaces(mut subjects: Vec<Subject>) -> Vec<Subject> {
    subjects.iter_mut().zip(0..).for_each(|(subject, number)| subject.namespace = format!("subject{number}"));
    subjects
}
