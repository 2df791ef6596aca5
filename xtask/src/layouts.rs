//! `cargo xtask layouts`: learns from upstream's field errors how they print each struct.
//!
//! They print the types that the server uses inside, which neither reflection nor OpenAPI shows.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use coracle_object::{Value, json, yaml};
use coracle_parity::{Client, Request};
use coracle_release::Version;
use coracle_schema::{Field, Shape, Struct, Types};

use crate::cluster::start_upstream_api_server;
use crate::install::CURRENT;

const HEADING: &str = "\
# Written by `cargo xtask layouts`. The fields that upstream's field errors print for a struct, in their order, where
# they are not the struct's own. A field is followed by its zero where the struct does not tell it.
";

/// By the struct's name.
type Layouts = BTreeMap<String, String>;

pub fn run() -> Result<ExitCode> {
    let probes = yaml::first_document(include_bytes!("../layouts.yaml"))?.value;
    let upstream = start_upstream_api_server(CURRENT)?;
    let mut layouts = Layouts::new();
    for probe in probes["probes"].items() {
        let shown = Types::of(Version::DEFAULT)
            .named(probe["shows"].str())
            .with_context(|| format!("there is no {}", probe["shows"]))?;
        let message = provoke(&upstream.client, probe).with_context(|| format!("for {}", probe["shows"]))?;
        learn(shown, &message, &mut layouts).with_context(|| format!("there is no JSON in {message}"))?;
    }
    let rows: String = layouts.iter().map(|(name, layout)| format!("{name} {layout}\n")).collect();
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tools/typegen/internal.txt");
    std::fs::write(file, format!("{HEADING}{rows}"))?;
    println!("{} layouts differ from their structs; tools/typegen takes them into the type table", layouts.len());
    Ok(ExitCode::SUCCESS)
}

/// The message of the error that a probe is after.
fn provoke(client: &Client, probe: &Value) -> Result<String> {
    let (path, mut object) = (probe["path"].str(), probe["create"].clone());
    object["metadata"].set_default("name", "probe");
    let mut reply = client.send(&Request::new("POST", path).json(&object))?;
    if probe["patch"].is_set() && reply.is_success() {
        reply =
            client.send(&Request::new("PATCH", format!("{path}/{}", object.meta().name())).json(&probe["patch"]))?;
    }
    let mut causes = reply.body.at("details.causes").items().iter();
    let cause = causes.find(|cause| cause["field"] == probe["field"] && cause["message"].str().contains('{'));
    Ok(cause.with_context(|| format!("upstream answered {}", reply.body))?["message"].str().to_owned())
}

/// `message` is such as `Invalid value: {"Type":""}: why`.
fn learn(shape: &Shape, message: &str, layouts: &mut Layouts) -> Option<()> {
    let rest = message.split_once(": ")?.1;
    let mut candidates = rest.match_indices(": ").map(|(end, _)| &rest.as_bytes()[..end]);
    let (text, printed) = candidates.find_map(|text| Some((text, json::from_slice(text).ok()?)))?;
    Walk { places: json::key_places(text), layouts }.visit(shape, &printed, "");
    Some(())
}

struct Walk<'a> {
    /// Where each key stands in the text.
    places: HashMap<String, usize>,
    layouts: &'a mut Layouts,
}

impl Walk<'_> {
    fn visit(&mut self, shape: &Shape, printed: &Value, path: &str) {
        for (index, item) in printed.items().iter().enumerate() {
            self.visit(shape, item, &format!("{path}[{index}]"));
        }
        let (Some(own), Some(printed)) = (shape.innermost().as_struct(), printed.as_map()) else { return };
        let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        let mut entries: Vec<_> = printed.iter().collect();
        entries.sort_by_key(|(key, _)| self.places.get(&below(key)));

        let mut layout = Vec::new();
        for (key, child) in entries {
            let field = own.declared().find(|field| go_name(field) == key.as_str());
            let has_own_zero = field.is_none_or(|field| field.pointer && is_plain_zero(child));
            layout.push(if has_own_zero { format!("{key}:{child}") } else { key.to_string() });
            if let Some(field) = field.filter(|field| !matches!(field.shape, Shape::Map(_))) {
                self.visit(&field.shape, child, &below(key));
            }
        }
        if !prints_json_names(own) && !own.declared().map(go_name).eq(layout.iter().map(String::as_str)) {
            self.layouts.insert(own.name.to_string(), layout.join(","));
        }
    }
}

fn go_name(field: &Field) -> &str {
    field.facts.go_path.rsplit('.').next().unwrap_or_default()
}

fn is_plain_zero(printed: &Value) -> bool {
    matches!(printed, Value::Bool(false) | Value::Int(0))
}

/// The server has no types of its own for metadata, which it prints in the middle of whatever has it.
fn prints_json_names(own: &Struct) -> bool {
    own.name.starts_with("meta.") || own.field("metadata").is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_struct_that_is_printed_otherwise_than_declared_gets_a_layout() {
        let message =
            r#"Invalid value: {"Type":"a: b","RollingUpdate":{"MaxUnavailable":null,"Partition":0,"New":""}}: no"#;
        let mut layouts = Layouts::new();
        learn(Types::of(Version::DEFAULT).named("apps.v1.StatefulSetUpdateStrategy").unwrap(), message, &mut layouts)
            .unwrap();
        let expected =
            ("apps.v1.RollingUpdateStatefulSetStrategy".into(), r#"MaxUnavailable,Partition:0,New:"""#.into());
        assert_eq!(Vec::from_iter(layouts), [expected]);
    }
}
