//! The `devices` of a node group, for dynamic resource allocation.

use coracle_object::names::{self, Problems};
use coracle_object::{Map, Value, value};

use super::field::{Field, Mistake};

/// What one ResourceSlice holds, of devices and of each one's attributes and capacities.
const MOST_DEVICES: i64 = 128;
const MOST_ENTRIES: usize = 32;

pub(super) fn read(list: &Field) -> Result<Vec<Value>, Mistake> {
    let mut sorts = Vec::<Value>::new();
    for field in list.items()? {
        let field = field.with_only(&["driver", "count", "attributes", "capacity"])?;
        let driver = field
            .get("driver")
            .text(|name| names::limited(name, 63, names::dns_subdomain(name).is_empty(), "must be a DNS name"))?;
        let count = field.get("count");
        let number = if count.value.is_null() { Some(1) } else { count.value.as_int() };
        let earlier: i64 = sorts.iter().filter(|sort| sort["driver"] == driver).map(|sort| sort["count"].int()).sum();
        let number = number.filter(|number| (1..=MOST_DEVICES - earlier).contains(number));
        let number = number
            .ok_or_else(|| count.mistake(format!("must be 1 or more, and at most {MOST_DEVICES} for a driver")))?;

        let (mut attributes, mut capacity) = (Map::new(), Map::new());
        for (name, attribute) in field.get("attributes").entries()? {
            attribute.follows(name, entry_name)?;
            attribute.ensure(
                typed(attribute.value).is_some(),
                "must be short text, a whole number, a boolean, or {version: 1.2.3}",
            )?;
            attributes.insert(name, attribute.value);
        }
        for (name, amount) in field.get("capacity").entries()? {
            amount.follows(name, entry_name)?;
            capacity.insert(name, amount.quantity()?);
        }
        field.ensure(
            attributes.len() + capacity.len() <= MOST_ENTRIES,
            format!("has over {MOST_ENTRIES} attributes and capacities"),
        )?;
        sorts.push(value!({ "driver": driver, "count": number, "attributes": attributes, "capacity": capacity }));
    }
    Ok(sorts)
}

/// A C identifier, perhaps after a domain and a slash.
fn entry_name(name: &str) -> Problems {
    let (domain, own) = name.split_once('/').unwrap_or(("example.com", name));
    let is_identifier = own.starts_with(|first: char| !first.is_ascii_digit())
        && own.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    [names::dns_subdomain(domain), names::limited(own, 32, is_identifier, "must be letters, digits and _")].concat()
}

/// As a ResourceSlice spells an attribute.
fn typed(attribute: &Value) -> Option<Value> {
    let is_version = |text: &str| {
        text.split(['-', '+']).next().is_some_and(|core| {
            core.split('.').count() == 3
                && core.split('.').all(|part| part.parse::<u64>().is_ok_and(|it| it.to_string() == part))
        })
    };
    Some(match attribute {
        Value::Bool(_) => value!({ "bool": attribute }),
        Value::Int(_) => value!({ "int": attribute }),
        Value::String(text) if text.len() <= 64 => value!({ "string": attribute }),
        Value::Map(map) if map.len() == 1 && is_version(attribute["version"].str()) => attribute.clone(),
        _ => return None,
    })
}

/// The devices of one driver, as its ResourceSlice lists them: `device-0`, `device-1` and so on.
pub fn published(sorts: &[Value], driver: &str) -> Value {
    let mut devices = Vec::new();
    for sort in sorts.iter().filter(|sort| sort["driver"] == driver) {
        let attributes: Map =
            sort["attributes"].map().iter().filter_map(|(name, it)| Some((name, typed(it)?))).collect();
        let capacity: Map = sort["capacity"].map().iter().map(|(name, it)| (name, value!({ "value": it }))).collect();
        let [attributes, capacity] = [attributes, capacity].map(|map| (!map.is_empty()).then(|| Value::from(map)));
        for _ in 0..sort["count"].int().min(MOST_DEVICES) {
            let name = format!("device-{}", devices.len());
            devices.push(value!({ "name": name, "attributes": attributes.clone(), "capacity": capacity.clone() }));
        }
    }
    devices.into()
}
