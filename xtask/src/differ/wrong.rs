//! Values that are slightly wrong, or on an edge. They still decode: it is validation that they test.

use coracle_object::{Value, value};
use coracle_schema::Shape;
use fastrand::Rng;

use super::plausible::one_of;

/// Something near `good`. Null removes the field.
pub fn spoil(rng: &mut Rng, shape: &Shape, good: &Value) -> Value {
    if rng.u8(..6) == 0 {
        return Value::Null;
    }
    let choices = match shape {
        Shape::String => return text(rng, good.str()).into(),
        Shape::List(list) => value!([
            [],
            [&good[0], &good[0]],
            [item(rng, &list.item, &good[0])],
            [&good[0], item(rng, &list.item, &good[0])]
        ]),
        Shape::Map(map) => {
            let Some((key, entry)) = good.map().iter().next() else { return Value::Null };
            value!([{}, { (text(rng, key)): entry }, { (text(rng, key)): entry }, { (key): item(rng, &map.value, entry) }])
        }
        Shape::Bool => value!([false, true]),
        Shape::Int32 => value!([0, 0, -1, -1, 101, 65536, 100_001, i32::MAX]),
        Shape::Int64 => value!([0, 0, -1, -1, 101, 1_i64 << 31, 1_i64 << 33]),
        Shape::Float => value!([0, -1.5]),
        Shape::Bytes => value!(["", "AP8="]),
        Shape::Quantity => value!(["0", "-1", "1500u", "0.5", "1e3", "100Ti"]),
        Shape::IntOrString => value!([0, -1, 65536, "", "0%", "101%", "5", "http", "Not_A_Port"]),
        Shape::Time => value!(["1970-01-01T00:00:00Z", "2999-01-01T00:00:00Z"]),
        Shape::MicroTime => value!(["1970-01-01T00:00:00.000000Z"]),
        Shape::Struct(_) | Shape::Opaque(_) | Shape::Any => value!([{}]),
    };
    one_of(rng, &choices)
}

/// An item cannot be left out as a field can.
fn item(rng: &mut Rng, shape: &Shape, good: &Value) -> Value {
    Some(spoil(rng, shape, good)).filter(Value::is_set).unwrap_or_else(|| good.clone())
}

fn text(rng: &mut Rng, good: &str) -> String {
    const ODD: [&str; 14] = [
        "Not_Valid!",
        "a.b",
        "a/b/c",
        "/a",
        "../a",
        "..",
        "*",
        "1",
        "-a",
        "é",
        "a%b",
        "010.0.0.1",
        "127.0.0.1",
        "kubernetes.io/a",
    ];
    match rng.u8(..12) {
        0 | 1 => String::new(),
        2 => good.to_uppercase(),
        3 => format!("{good} "),
        4 => format!("{good}{}", rng.choice(["-", ".", "/", ":", "x"]).unwrap_or_default()),
        5 => "a".repeat(rng.choice([16, 64, 64, 254, 1025]).unwrap_or_default()),
        6 | 7 => ODD[0].to_owned(),
        _ => rng.choice(ODD).unwrap_or_default().to_owned(),
    }
}
