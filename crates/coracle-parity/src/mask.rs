//! Hides what differs between two correct runs.

use std::sync::LazyLock;

use coracle_object::{Map, Value};
use regex::{Captures, Regex};

const OPAQUE_KEYS: [&str; 9] = [
    "ca.crt",
    "continue",
    "controller-revision-hash",
    "controller.kubernetes.io/hash",
    "healthCheckNodePort",
    "nodePort",
    "pod-template-hash",
    "resourceVersion",
    "token",
];

/// Each group is named for its mask.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?<uid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
        r"(?<microtime>[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}\.[0-9]+Z)",
        r"(?<time>[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}Z)",
        r"(?<ip>\b10\.(?:9[6-9]|10[0-9]|11[01])\.[0-9]+\.[0-9]+\b)",
        r"(?<ipv6>\bfd00:10:96::[0-9a-f]+\b)",
        r"(?<address>127\.0\.0\.1:[0-9]+)",
        r"-(?<generated>[bcdfghjklmnpqrstvwxz2456789]{5,10})\b",
    ];
    Regex::new(&format!("(?-u){}", patterns.join("|"))).expect("valid patterns")
});

/// Masks UIDs, times, versions, addresses and generated names, except those that the requests spelled out.
#[derive(Default)]
pub struct Mask {
    spelled_out: String,
    aliases: Vec<(String, String)>,
}

impl Mask {
    pub fn sparing(requests: String) -> Mask {
        Mask { spelled_out: requests, aliases: Vec::new() }
    }

    /// Shows `text` as `alias`. The first alias of a text is the one that holds.
    pub fn alias(&mut self, text: &str, alias: String) {
        self.aliases.push((text.to_owned(), alias));
    }

    pub fn text(&self, text: &str) -> String {
        let aliased = self.aliases.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
        let mask = |found: &Captures| {
            let name = VOLATILE.capture_names().flatten().find(|name| found.name(name).is_some());
            match name.filter(|_| !self.spelled_out.contains(&found[0])) {
                Some("generated") => "-<generated>".to_owned(),
                Some(name) => format!("<{name}>"),
                None => found[0].to_owned(),
            }
        };
        VOLATILE.replace_all(&aliased, mask).into_owned()
    }

    /// Also sorts the lists whose order means nothing.
    pub fn value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::List(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Map(map) => {
                map.iter().map(|(key, child)| (self.text(key), self.entry(key, child))).collect::<Map>().into()
            }
            scalar => scalar.clone(),
        }
    }

    fn entry(&self, key: &str, value: &Value) -> Value {
        if OPAQUE_KEYS.contains(&key) && self.is_chosen_by_server(value) {
            return format!("<{key}>").into();
        }
        let mut masked = self.value(value);
        let order: &[&str] = match key {
            "causes" => &["field", "reason", "message"],
            "conditions" => &["type"],
            "managedFields" => &["manager", "operation", "subresource", "apiVersion"],
            _ => return masked,
        };
        if masked.as_list().is_some() {
            let rank = |item: &Value| order.iter().map(|key| item[*key].to_str()).collect::<Vec<_>>();
            masked.items_mut().sort_by_cached_key(rank);
        }
        masked
    }

    fn is_chosen_by_server(&self, value: &Value) -> bool {
        match value {
            Value::Int(port) => *port != 0 && !self.spelled_out.contains(&port.to_string()),
            // A short number, such as a version, may be in the requests by chance.
            Value::String(text) => text.parse::<u64>().is_ok() || !self.spelled_out.contains(text.as_str()),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn only_what_the_server_chose_is_masked() {
        let mask = Mask::sparing("2020-01-01T00:00:00Z 30080".to_owned());
        let reply = value!({
            "times": ["2020-01-01T00:00:00Z", "2031-05-06T07:08:09Z"],
            "ports": [{ "nodePort": 30080 }, { "nodePort": 31234 }],
            "name": "web-5d8f7c9b4-x2x7q",
        });
        let masked = value!({
            "times": ["2020-01-01T00:00:00Z", "<time>"],
            "ports": [{ "nodePort": 30080 }, { "nodePort": "<nodePort>" }],
            "name": "web-<generated>-<generated>",
        });
        assert_eq!(mask.value(&reply), masked);
    }
}
