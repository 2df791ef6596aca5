//! A container's environment.

use coracle_object::Value;
use coracle_object::names::{self, Problems};
use coracle_release::Gate;

use super::downward;
use crate::check::{At, paths, syntax};

const ONE_AT_A_TIME: &str = "may not have more than one field specified at a time";

fn variable_name(name: At) {
    let is_relaxed = name.has(Gate::RelaxedEnvironmentVariableValidation) || name.was_there();
    name.is(if is_relaxed { printable_name } else { identifier_name });
}

fn identifier_name(text: &str) -> Problems {
    const SHAPE: &str = "a valid environment variable name must consist of alphabetic characters, digits, '_', '-', or '.', and must not start with a digit";
    let is_dots = text == "." || text.starts_with("..");
    syntax::shaped(syntax::is_made_of(text, b"-._") && !text.starts_with(char::is_numeric) && !is_dots, SHAPE)
}

fn printable_name(text: &str) -> Problems {
    const SHAPE: &str =
        "a valid environment variable name must consist only of printable ASCII characters other than '='";
    syntax::shaped(text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'='), SHAPE)
}

fn file_key(selector: At, volumes: &Value) {
    selector.field("key").required().is(printable_name);
    let name = selector.field("volumeName");
    name.required().is(names::dns_label);
    selector.field("path").required().with(paths::no_backsteps);
    match volumes.items().iter().rfind(|volume| volume["name"].str() == name.str()) {
        None => name.not_found(),
        Some(volume) => _ = name.ensure(volume["emptyDir"].is_set(), "referenced volume must be of type emptyDir"),
    }
}

pub(super) fn variable(variable: At, volumes: &Value) {
    variable.field("name").required().with(variable_name);
    variable.field("valueFrom").if_set().with(|from| {
        from.field("fieldRef").if_set().with(|at| downward::field(at, downward::VARIABLE_FIELDS));
        from.field("resourceFieldRef").if_set().with(|at| downward::resource(at, false));
        for selector in ["configMapKeyRef", "secretKeyRef"].map(|name| from.field(name).if_set()) {
            selector.field("name").is(names::dns_subdomain);
            selector.field("key").required().is(syntax::data_key);
        }
        from.field("fileKeyRef").if_set().with(|selector| file_key(selector, volumes));
        match from.len() {
            0 if from.has(Gate::EnvFiles) => from.invalid_as(
                "",
                "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef`, `secretKeyRef` or `fileKeyRef`",
            ),
            0 => from.invalid_as(
                "",
                "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`",
            ),
            _ if variable["value"].is_set() => from.invalid_as("", "may not be specified when `value` is not empty"),
            1 => {}
            _ => from.invalid_as("", ONE_AT_A_TIME),
        }
    });
}

/// An `EnvFromSource`.
pub(super) fn source(source: At) {
    const REFERENCES: [&str; 2] = ["configMapRef", "secretRef"];
    source.field("prefix").optional().with(variable_name);
    for reference in REFERENCES {
        source
            .field(reference)
            .if_set()
            .field("name")
            .required()
            .is(|name| syntax::as_prefix(name, names::dns_subdomain));
    }
    match source.count_set(&REFERENCES) {
        0 => source.unnamed().invalid_as("", "must specify one of: `configMapRef` or `secretRef`"),
        1 => {}
        _ => source.unnamed().invalid_as("", ONE_AT_A_TIME),
    }
}
