//! A rule's `fieldPath`, such as `.spec['a.b']`.

use coracle_object::Value;

/// The path as errors print it, if the schema has such a field.
pub(super) fn resolve(mut rest: &str, mut schema: &Value) -> Option<String> {
    let mut path = String::new();
    while !rest.is_empty() {
        let name;
        (name, rest) = step(rest)?;
        if schema["properties"].is_zero() {
            schema = schema.get("additionalProperties")?;
            path += &format!("[{name}]");
        } else {
            schema = schema["properties"].get(&name)?;
            path += if path.is_empty() { "" } else { "." };
            path += &name;
        }
    }
    Some(path)
}

/// The first name, and what follows it.
fn step(text: &str) -> Option<(String, &str)> {
    if let Some(rest) = text.strip_prefix('.') {
        let (name, rest) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
        return (!name.is_empty()).then(|| (name.into(), rest));
    }
    let (mut name, mut characters) = (String::new(), text.strip_prefix("['")?.chars());
    loop {
        name.push(match characters.next()? {
            '\'' => return Some((name, characters.as_str().strip_prefix(']')?)),
            '\\' => char::from(b"\x07\x08\t\n\x0b\x0c\r'\\"[r"abtnvfr'\".find(characters.next()?)?]),
            plain => plain,
        });
    }
}
