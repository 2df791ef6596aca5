//! Values as Go's encoder prints them, with a struct's fields in the order of their declaration.

use coracle_object::{Value, json};

use crate::normalize::{absent, is_omitted, unset};
use crate::table::schema_props;
use crate::{Field, Opaque, Shape, Stage, Struct};

/// A value as upstream shows it in a field error: as the JSON of its *internal* type.
///
/// Internal types have no tags, so every field is there under its Go name. They share the types of `meta.v1`.
pub fn go_json(shape: &Shape, value: &Value) -> String {
    Printer { out: Vec::new(), internal: true }.finish(shape, value)
}

/// A value as the JSON of its external type.
pub fn tagged_json(shape: &Shape, value: &Value) -> String {
    Printer { out: Vec::new(), internal: false }.finish(shape, value)
}

/// A struct and its value.
type Holder<'a> = (&'a Struct, &'a Value);

struct Printer {
    out: Vec<u8>,
    internal: bool,
}

impl Printer {
    fn finish(mut self, shape: &Shape, value: &Value) -> String {
        match shape {
            Shape::Struct(_) if value.is_null() => json::write(&mut self.out, value),
            _ => self.value(shape, value, None),
        }
        String::from_utf8_lossy(&self.out).into_owned()
    }

    fn value(&mut self, shape: &Shape, value: &Value, outer: Option<Holder>) {
        match (shape, value) {
            (Shape::Struct(found), Value::Map(_)) => self.within(b"{}", |printer| {
                if printer.internal && !found.name.starts_with("meta.") {
                    printer.internal_fields((found, value), outer);
                } else {
                    printer.tagged_fields((found, value));
                }
            }),
            (Shape::List(list), Value::List(items)) => self.items(&list.item, items),
            (Shape::Map(shape), Value::Map(map)) => self.within(b"{}", |printer| {
                map.iter().for_each(|(key, child)| printer.key(key).value(&shape.value, child, None));
            }),
            (Shape::Opaque(Opaque::SchemaOrArray), Value::Map(_) | Value::List(_)) if self.internal => {
                let (one, several) =
                    if value.as_map().is_some() { (value, Value::null()) } else { (Value::null(), value) };
                self.within(b"{}", |printer| {
                    printer.key("Schema").value(schema_props(), one, None);
                    match printer.key("JSONSchemas") {
                        printer if several.is_set() => printer.items(schema_props(), several.items()),
                        printer => json::write(&mut printer.out, several),
                    }
                });
            }
            (Shape::Opaque(Opaque::SchemaOrBool), Value::Map(_) | Value::Bool(_)) if self.internal => {
                self.within(b"{}", |printer| {
                    printer.key("Allows").value(&Shape::Bool, &value.as_bool().unwrap_or(true).into(), None);
                    printer.key("Schema").value(schema_props(), value.as_map().map_or(Value::null(), |_| value), None);
                });
            }
            (Shape::Opaque(Opaque::SchemaOrArray), Value::List(items)) => self.items(schema_props(), items),
            (Shape::Opaque(Opaque::SchemaOrArray | Opaque::SchemaOrBool | Opaque::SchemaOrStrings), _) => {
                self.value(schema_props(), value, None);
            }
            _ => json::write(&mut self.out, value),
        }
    }

    fn items(&mut self, shape: &Shape, items: &[Value]) {
        self.within(b"[]", |printer| items.iter().for_each(|item| printer.separate().value(shape, item, None)));
    }

    fn tagged_fields(&mut self, (found, value): Holder) {
        for field in found.declared() {
            let child = &value[&field.name];
            if let Some(child) =
                if is_omitted(field, child, Stage::Printed) { absent(field) } else { Some(child.clone()) }
            {
                self.key(&field.name).value(&field.shape, &child, None);
            }
        }
    }

    fn internal_fields(&mut self, holder: Holder, outer: Option<Holder>) {
        let names: Vec<&str> = match holder.0.facts.internal() {
            Some(listed) => listed.split(',').collect(),
            None => {
                holder.0.declared().filter(|field| !field.facts.go_path.starts_with("TypeMeta.")).map(go_name).collect()
            }
        };
        for entry in names {
            let (name, own_zero) = entry.split_once(':').unwrap_or((entry, ""));
            // Some fields sit one level further out in the external type, as a Pod's hostNetwork does.
            let source = find(holder, name).or_else(|| find(outer?, name));
            match source {
                Some((Field { shape: Shape::Struct(meta), .. }, child))
                    if matches!(name, "ObjectMeta" | "ListMeta") =>
                {
                    self.tagged_fields((meta, child));
                }
                Some((field, child)) if child.is_set() => self.key(name).value(&field.shape, child, Some(holder)),
                Some((field, _)) if own_zero.is_empty() => self.key(name).value(&field.shape, &unset(field), None),
                _ => self.key(name).out.extend_from_slice(own_zero.as_bytes()),
            }
        }
    }

    fn within(&mut self, [open, close]: &[u8; 2], contents: impl FnOnce(&mut Printer)) {
        self.out.push(*open);
        contents(self);
        self.out.push(*close);
    }

    fn separate(&mut self) -> &mut Printer {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
        self
    }

    fn key(&mut self, key: &str) -> &mut Printer {
        json::write_str(&mut self.separate().out, key);
        self.out.push(b':');
        self
    }
}

fn go_name(field: &Field) -> &'static str {
    field.facts.go_path.rsplit('.').next().unwrap_or_default()
}

fn find<'a>((found, value): Holder<'a>, name: &str) -> Option<(&'a Field, &'a Value)> {
    found.fields.iter().find(|field| go_name(field) == name).map(|field| (field, &value[&field.name]))
}
