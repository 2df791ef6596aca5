//! The type that a kind has when a policy is checked against it.

use coracle_schema::{Opaque, Shape};

use crate::decl::Decl;
use crate::types::Type;

pub(super) fn type_of((kind, shape): (&str, &Shape)) -> Type {
    convert(shape, kind, &mut Vec::new()).unwrap_or(Type::Dyn)
}

/// None for what OpenAPI gives no single type, which expressions cannot see. `open` holds the structs above.
fn convert(shape: &Shape, name: &str, open: &mut Vec<Option<usize>>) -> Option<Type> {
    Some(match shape {
        Shape::Bool => Type::Bool,
        Shape::Int32 | Shape::Int64 => Type::Int,
        Shape::Float => Type::Double,
        Shape::String => Type::String,
        Shape::Bytes => Type::Bytes,
        Shape::Time | Shape::MicroTime => Type::Timestamp,
        Shape::IntOrString => Type::Dyn,
        Shape::List(list) => Type::list(convert(&list.item, &format!("{name}.@idx"), open)?),
        Shape::Map(map) => Type::map(Type::String, convert(&map.value, &format!("{name}.@elem"), open)?),
        Shape::Struct(found) if found.index().is_none() || !open.contains(&found.index()) => {
            open.push(found.index());
            let fields = found.fields.iter().filter_map(|field| {
                let ty = convert(&field.shape, &format!("{name}.{}", field.name), open)?;
                Some((field.name.as_str(), Decl::scalar(ty, 0, 0)))
            });
            let object = Decl::object(name, fields).ty;
            open.pop();
            object
        }
        Shape::Struct(_) | Shape::Opaque(Opaque::RawExtension | Opaque::FieldsV1) => Decl::object(name, []).ty,
        Shape::Quantity | Shape::Any | Shape::Opaque(_) => return None,
    })
}
