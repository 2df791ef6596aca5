//! A container's environment.

use coracle_object::names::{self, Problems};

use super::downward;
use crate::check::{At, syntax};

const ONE_AT_A_TIME: &str = "may not have more than one field specified at a time";

fn variable_name(text: &str) -> Problems {
    const SHAPE: &str =
        "a valid environment variable name must consist only of printable ASCII characters other than '='";
    syntax::shaped(text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'='), SHAPE)
}

pub(super) fn variable(variable: At) {
    variable.field("name").required().is(variable_name);
    variable.field("valueFrom").if_set().with(|from| {
        from.field("fieldRef").if_set().with(|at| downward::field(at, downward::VARIABLE_FIELDS));
        from.field("resourceFieldRef").if_set().with(|at| downward::resource(at, false));
        for selector in ["configMapKeyRef", "secretKeyRef"].map(|name| from.field(name).if_set()) {
            selector.field("name").is(names::dns_subdomain);
            selector.field("key").required().is(syntax::data_key);
        }
        match from.len() {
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
    source.field("prefix").is(variable_name);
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
