//! Other people's CRDs and manifests as subjects and seeds.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use coracle_object::{Value, yaml};

use super::subject::{self, Subject};

/// The kinds that the YAML and JSON files under `folder` define or use.
pub fn subjects(folder: &Path) -> Result<Vec<Subject>> {
    let is_definition = |object: &Value| object["kind"] == "CustomResourceDefinition";
    let (mut definitions, manifests): (Vec<_>, Vec<_>) = objects(folder)?.into_iter().partition(is_definition);
    definitions.sort_by_key(|definition| definition["metadata"]["name"].to_str());
    definitions.dedup_by_key(|definition| definition["metadata"]["name"].to_str());
    // Their conversion webhooks are not here to be called.
    definitions.iter_mut().for_each(|definition| definition.set_at("spec.conversion", Value::Null));

    let mut subjects = subject::built_in()?;
    subjects.extend(definitions.into_iter().map(Subject::of_definition));
    for subject in &mut subjects {
        for version in &mut subject.versions {
            let is_own = |it: &&Value| it["kind"] == *subject.kind && it["apiVersion"] == *version.api_version;
            version.seeds = manifests.iter().filter(is_own).cloned().collect();
        }
        let is_custom = subject.definition.is_set();
        subject.versions.retain(|version| is_custom || !version.seeds.is_empty());
        subject.weight = 1 + subject.versions.iter().map(|version| version.seeds.len()).sum::<usize>().isqrt();
    }
    subjects.retain(|subject| !subject.versions.is_empty());
    Ok(subject::with_namespaces(subjects))
}

fn objects(folder: &Path) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending == *known)) {
            let documents = yaml::documents(&fs::read(&path)?);
            let documents = documents.with_context(|| format!("cannot read {}", path.display()))?;
            objects.extend(documents.into_iter().map(|document| document.value));
        }
    }
    Ok(objects)
}
