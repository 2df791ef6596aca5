//! Upstream reads the result of a strategic patch or an apply without going through JSON, and so words a wrong type
//! differently.

use coracle_object::Value;
use coracle_object::text::go_type;
use coracle_schema::Shape;

/// What upstream says of the first value in a patched object that is of the wrong type.
pub fn type_mismatch(shape: &Shape, value: &Value) -> Option<String> {
    let found = match value {
        Value::Null => return None,
        Value::Map(_) => "map",
        Value::List(_) => "slice",
        other => go_type(other),
    };
    let wanted = match (shape, value) {
        (Shape::Struct(fields), Value::Map(_)) => {
            return fields.declared().find_map(|field| type_mismatch(&field.shape, &value[&field.name]));
        }
        (Shape::Map(map), Value::Map(entries)) => {
            return entries.values().find_map(|own| type_mismatch(&map.value, own));
        }
        (Shape::List(list), Value::List(items)) => {
            return items.iter().find_map(|own| type_mismatch(&list.item, own));
        }
        (Shape::Struct(_), _) => return Some(format!("cannot restore struct from: {found}")),
        (Shape::Map(_), _) => return Some(format!("cannot restore map from {found}")),
        (Shape::List(_), _) => return Some(format!("cannot restore slice from {found}")),
        (Shape::Bool, _) if found != "bool" => "bool",
        (Shape::String, _) if found != "string" => "string",
        (Shape::Int32, _) if found != "int64" => "int32",
        (Shape::Int64, _) if found != "int64" => "int64",
        _ => return None,
    };
    Some(match (found, wanted) {
        ("int64", "string") | ("float64", "int32" | "int64") => format!("cannot convert {found} to {wanted}"),
        _ => format!("unrecognized type: {wanted}"),
    })
}
