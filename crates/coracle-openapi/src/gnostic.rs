//! OpenAPI v2 as the protobuf of gnostic's `OpenAPIv2.proto`, which is the only form of it that kubectl reads.

use Form::{Double, Fields, Int, Named, Repeated, Text, With, Within, Yaml};
use coracle_object::Value;
use coracle_schema::protobuf::Writer;

/// How a JSON value is written under a field number.
enum Form {
    Text,
    Int,
    Double,
    /// An `Any`, which holds YAML, of which JSON is a dialect.
    Yaml,
    Repeated(&'static Form),
    /// A map, as repeated messages of a name and a value.
    Named(&'static Form),
    /// A message that only holds the value, under this number.
    Within(u32, &'static Form),
    /// A message with these fields, and its `x-` keys under the last number.
    Fields(&'static [(&'static str, u32, &'static Form)], u32),
    With(fn(&mut Writer, u32, &Value)),
}

static DOCUMENT: [(&str, u32, &Form); 6] = [
    ("swagger", 1, &Text),
    ("info", 2, &Fields(&[("title", 1, &Text), ("version", 2, &Text)], 7)),
    ("paths", 8, &Within(2, &Named(&PATH_ITEM))),
    ("definitions", 9, &SCHEMAS),
    ("security", 12, &Repeated(&Within(1, &Named(&Within(1, &Repeated(&Text)))))),
    ("securityDefinitions", 13, &Within(1, &Named(&Within(2, &API_KEY)))),
];

static API_KEY: Form = Fields(&[("type", 1, &Text), ("name", 2, &Text), ("in", 3, &Text)], 5);

static PATH_ITEM: Form = Fields(
    &[
        ("get", 2, &OPERATION),
        ("put", 3, &OPERATION),
        ("post", 4, &OPERATION),
        ("delete", 5, &OPERATION),
        ("options", 6, &OPERATION),
        ("head", 7, &OPERATION),
        ("patch", 8, &OPERATION),
        ("parameters", 9, &PARAMETERS),
    ],
    10,
);

static OPERATION: Form = Fields(
    &[
        ("tags", 1, &Repeated(&Text)),
        ("operationId", 5, &Text),
        ("produces", 6, &Repeated(&Text)),
        ("consumes", 7, &Repeated(&Text)),
        ("parameters", 8, &PARAMETERS),
        ("responses", 9, &Within(1, &Named(&Within(1, &RESPONSE)))),
        ("schemes", 10, &Repeated(&Text)),
    ],
    13,
);

static RESPONSE: Form = Fields(&[("description", 1, &Text), ("schema", 2, &Within(1, &SCHEMA))], 5);

static PARAMETERS: Form = Repeated(&Within(1, &With(parameter)));
static IN_BODY: Form =
    Fields(&[("name", 2, &Text), ("in", 3, &Text), ("required", 4, &Int), ("schema", 5, &SCHEMA)], 6);
static IN_QUERY: Form =
    Fields(&[("in", 2, &Text), ("name", 4, &Text), ("type", 6, &Text), ("uniqueItems", 20, &Int)], 23);
static IN_PATH: Form = Fields(
    &[("required", 1, &Int), ("in", 2, &Text), ("name", 4, &Text), ("type", 5, &Text), ("uniqueItems", 19, &Int)],
    22,
);

static SCHEMAS: Form = Within(1, &Named(&SCHEMA));
static SCHEMA: Form = Fields(
    &[
        ("$ref", 1, &Text),
        ("format", 2, &Text),
        ("title", 3, &Text),
        ("description", 4, &Text),
        ("multipleOf", 6, &Double),
        ("maximum", 7, &Double),
        ("exclusiveMaximum", 8, &Int),
        ("minimum", 9, &Double),
        ("exclusiveMinimum", 10, &Int),
        ("maxLength", 11, &Int),
        ("minLength", 12, &Int),
        ("pattern", 13, &Text),
        ("maxItems", 14, &Int),
        ("minItems", 15, &Int),
        ("uniqueItems", 16, &Int),
        ("maxProperties", 17, &Int),
        ("minProperties", 18, &Int),
        ("required", 19, &Repeated(&Text)),
        ("enum", 20, &Repeated(&Yaml)),
        ("additionalProperties", 21, &With(schema_or_bool)),
        ("type", 22, &Within(1, &Text)),
        ("items", 23, &Within(1, &SCHEMA)),
        ("properties", 25, &SCHEMAS),
    ],
    31,
);

fn parameter(out: &mut Writer, number: u32, value: &Value) {
    out.message(number, |out| match value["in"].str() {
        "body" => write(out, 1, &IN_BODY, value),
        "path" => out.message(2, |out| write(out, 4, &IN_PATH, value)),
        _ => out.message(2, |out| write(out, 3, &IN_QUERY, value)),
    });
}

fn schema_or_bool(out: &mut Writer, number: u32, value: &Value) {
    out.message(number, |out| match value.as_bool() {
        Some(allowed) => out.int(2, allowed),
        None => write(out, 1, &SCHEMA, value),
    });
}

pub(super) fn encode(document: &Value) -> Vec<u8> {
    let mut out = Writer::default();
    fields(&mut out, &DOCUMENT, document);
    out.finish()
}

fn fields(out: &mut Writer, fields: &[(&str, u32, &Form)], value: &Value) {
    for (key, number, form) in fields {
        if let Some(child) = value.get(key) {
            write(out, *number, form, child);
        }
    }
}

fn write(out: &mut Writer, number: u32, form: &Form, value: &Value) {
    match form {
        Text => out.bytes(number, value.str()),
        Int => out.int(number, value.as_bool().map_or(value.int(), i64::from)),
        Double => out.double(number, value.as_float().unwrap_or_default()),
        Yaml => out.message(number, |out| out.bytes(2, value.to_string())),
        Repeated(item) => value.items().iter().for_each(|child| write(out, number, item, child)),
        Named(form) => value.map().iter().for_each(|(name, child)| named(out, number, name, form, child)),
        Within(inner, form) => out.message(number, |out| write(out, *inner, form, value)),
        Fields(known, extensions) => out.message(number, |out| {
            fields(out, known, value);
            for (name, child) in value.map().iter().filter(|(name, _)| name.starts_with("x-")) {
                named(out, *extensions, name, &Yaml, child);
            }
        }),
        With(write) => write(out, number, value),
    }
}

fn named(out: &mut Writer, number: u32, name: &str, form: &Form, value: &Value) {
    out.message(number, |out| {
        out.bytes(1, name);
        write(out, 2, form, value);
    });
}
