//! Tests of the crate's public functions. Expected messages are those of Kubernetes 1.34.

mod arbitrary;
mod normal_form;
mod printing;
mod wire;

use coracle_object::{Value, json};
use coracle_schema::{Shape, built_in};

fn shape(name: &str) -> &'static Shape {
    built_in(name).unwrap()
}

fn parse(text: &str) -> Value {
    json::from_slice(text.as_bytes()).unwrap()
}
