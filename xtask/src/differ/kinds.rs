//! The kinds to try, each with its seed objects.

use anyhow::{Context, Result, ensure};
use coracle_object::{Value, join_api_version};
use coracle_parity::{Needs, yaml};
use coracle_schema::{ResourceInfo, Shape, Types, built_in_resources};

use super::fields::{self, Group, Routes};

pub struct Kind {
    /// Such as `apps/v1 Deployment`.
    pub name: String,
    pub resource: ResourceInfo,
    pub shape: &'static Shape,
    pub routes: Routes,
    pub seeds: Vec<Seed>,
    pub hidden: Vec<String>,
    /// A word that controllers write in its status soon after it is created, if they write any.
    pub awaited: String,
}

pub struct Seed {
    pub object: Value,
    pub is_created: bool,
    pub is_updated: bool,
}

impl Seed {
    /// Whether updating it means really creating it first.
    pub fn is_stored(&self) -> bool {
        self.is_created && self.is_updated
    }
}

impl Kind {
    /// Its share of a run. Large kinds have most of their fields in common, so the share grows slowly.
    pub fn weight(&self) -> f64 {
        (self.routes.keys().filter(|field| fields::group(field) != Group::Metadata).count() as f64 + 4.0).sqrt()
    }

    pub fn has_subresource(&self, name: &str) -> bool {
        self.resource.subresources.iter().any(|subresource| subresource.name == name)
    }

    pub fn collection(&self) -> String {
        let ResourceInfo { group, version, plural, namespaced, .. } = &self.resource;
        let root = if group.is_empty() { "api" } else { "apis" };
        format!(
            "/{root}/{}{}/{plural}",
            join_api_version(group, version),
            if *namespaced { "/namespaces/$ns" } else { "" }
        )
    }

    pub fn path_of(&self, seed: &Seed) -> String {
        format!("{}/{}", self.collection(), seed.object["metadata"]["name"].str())
    }
}

/// The kinds with these names, or with none, all that can be created.
pub fn load(names: &[String], needs: Needs) -> Result<Vec<Kind>> {
    let table = yaml::parse(include_str!("../../differ/seeds.yaml"))?;
    let is_named =
        |resource: &ResourceInfo, name: &str| resource.kind.eq_ignore_ascii_case(name) || resource.plural == name;
    let mut resources: Vec<_> = built_in_resources().iter().filter(|resource| needs.serves(resource)).collect();
    resources.retain(|resource| resource.verbs.iter().any(|verb| verb == "create"));
    for name in names {
        ensure!(
            resources.iter().any(|resource| is_named(resource, name)),
            "no kind that can be created is named {name}"
        );
    }
    resources.retain(|resource| names.is_empty() || names.iter().any(|name| is_named(resource, name)));
    resources.into_iter().map(|resource| kind(resource.clone(), &table, needs)).collect()
}

fn kind(mut resource: ResourceInfo, table: &Value, needs: Needs) -> Result<Kind> {
    resource.subresources.retain(|subresource| subresource.availability.holds_in(&needs.release()));
    let api_version = join_api_version(&resource.group, &resource.version);
    let name = format!("{api_version} {}", resource.kind);
    // Most versions of a kind take the same seeds.
    let is_sibling =
        |key: &str| key.starts_with(&format!("{}/", resource.group)) && key.ends_with(&format!(" {}", resource.kind));
    let sibling = || table.map().iter().find(|(key, _)| is_sibling(key)).map(|(_, entry)| entry);
    let entry = table.get(&name).or_else(sibling).with_context(|| format!("seeds.yaml has no {name}"))?;
    let shape = Types::of(needs.version())
        .kind(&api_version, &resource.kind)
        .with_context(|| format!("{name} has no shape"))?;
    let mut seeds = Vec::new();
    for (key, is_created, is_updated) in [("seeds", true, true), ("unstored", true, false), ("existing", false, true)] {
        for mut object in entry[key].items().iter().cloned() {
            object.set("apiVersion", &*api_version);
            object.set("kind", &resource.kind);
            let prefix = if resource.namespaced { "sample" } else { "$ns" };
            object["metadata"].set_default("name", format!("{prefix}-{}", seeds.len()));
            seeds.push(Seed { object, is_created, is_updated });
        }
    }
    let hidden = entry["hide"].strings().map(str::to_owned).collect();
    Ok(Kind {
        name,
        resource,
        shape,
        routes: fields::routes(shape),
        seeds,
        hidden,
        awaited: entry["awaits"].str().to_owned(),
    })
}
