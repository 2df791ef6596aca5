//! The columns that `kubectl get` prints.

use coracle_object::selector::Selector;
use coracle_object::time::Timestamp;
use coracle_object::{Value, value};

type Cell = fn(&Value, Timestamp) -> Value;

pub struct Column {
    /// Empty for a cell that upstream sends without a heading.
    pub name: &'static str,
    /// OpenAPI's name for the type of the cells.
    pub cell_type: &'static str,
    pub format: &'static str,
    pub description: &'static str,
    /// Above 0, shown only by `-o wide`.
    pub priority: i64,
    pub cell: Cell,
}

pub const NAME: Column =
    Column { format: "name", ..Column::string("Name", "The object's name.", |object, _| object.meta().name().into()) };

pub const AGE: Column = Column::string("Age", "The time since the object was created.", |object, now| {
    age(object.at("metadata.creationTimestamp"), now).into()
});

pub(crate) const CREATED_AT: Column =
    Column::typed("date", "Created At", "When the object was created.", |object, _| {
        object.at("metadata.creationTimestamp").clone()
    });

impl Column {
    pub const fn typed(cell_type: &'static str, name: &'static str, description: &'static str, cell: Cell) -> Column {
        Column { name, cell_type, format: "", description, priority: 0, cell }
    }

    pub const fn string(name: &'static str, description: &'static str, cell: Cell) -> Column {
        Column::typed("string", name, description, cell)
    }

    pub const fn integer(name: &'static str, description: &'static str, cell: Cell) -> Column {
        Column::typed("integer", name, description, cell)
    }

    pub const fn boolean(name: &'static str, description: &'static str, cell: Cell) -> Column {
        Column::typed("boolean", name, description, cell)
    }

    pub const fn wide(self) -> Column {
        Column { priority: 1, ..self }
    }

    pub fn definition(&self) -> Value {
        value!({
            "name": self.name,
            "type": self.cell_type,
            "format": self.format,
            "description": self.description,
            "priority": self.priority,
        })
    }
}

/// The text, or `<none>` if it is empty.
pub(crate) fn or_none(text: impl AsRef<str>) -> Value {
    if text.as_ref().is_empty() { "<none>".into() } else { text.as_ref().into() }
}

/// The value, or `<unset>` if there is none.
pub(crate) fn or_unset(value: &Value) -> Value {
    if value.is_set() { value.clone() } else { "<unset>".into() }
}

pub fn joined(parts: impl Iterator<Item = impl Into<String>>, separator: &str) -> String {
    parts.map(Into::into).collect::<Vec<_>>().join(separator)
}

/// One field of each container in the `template` of `spec`.
pub(crate) fn of_containers(spec: &Value, field: &str) -> Value {
    let containers = spec.at("template.spec.containers").items().iter();
    containers.map(|container| container[field].str()).collect::<Vec<_>>().join(",").into()
}

/// A `metav1.LabelSelector` as Go prints the struct.
pub fn selector_struct(selector: &Value) -> String {
    let labels = selector["matchLabels"].map().iter().map(|(key, value)| format!("{key}: {},", value.str()));
    let requirements = selector["matchExpressions"].items().iter().map(|it| {
        let (key, operator, values) = (it["key"].str(), it["operator"].str(), joined(it["values"].strings(), " "));
        format!("LabelSelectorRequirement{{Key:{key},Operator:{operator},Values:[{values}],}},")
    });
    format!(
        "&LabelSelector{{MatchLabels:map[string]string{{{}}},MatchExpressions:[]LabelSelectorRequirement{{{}}},}}",
        joined(labels, ""),
        joined(requirements, "")
    )
}

/// A map of labels as `a=b,c=d`, or `<none>`.
pub(crate) fn labels_cell(labels: &Value) -> Value {
    or_none(Selector::from_map(labels.map()).to_string())
}

/// The time since a timestamp field, or `<unknown>`.
pub fn age(since: &Value, now: Timestamp) -> String {
    since.time().map_or_else(|| "<unknown>".to_owned(), |since| human_duration(now.duration_since(since).as_secs()))
}

/// A span of seconds with two or three significant figures: `90s`, `5m10s`, `3h`, `2y45d`.
pub fn human_duration(seconds: i64) -> String {
    type Unit = (i64, &'static str);
    const SECOND: Unit = (1, "s");
    const MINUTE: Unit = (60, "m");
    const HOUR: Unit = (3600, "h");
    const DAY: Unit = (24 * 3600, "d");
    const YEAR: Unit = (365 * 24 * 3600, "y");
    const BELOW: [(i64, Unit, Option<Unit>); 8] = [
        (2 * MINUTE.0, SECOND, None),
        (10 * MINUTE.0, MINUTE, Some(SECOND)),
        (3 * HOUR.0, MINUTE, None),
        (8 * HOUR.0, HOUR, Some(MINUTE)),
        (2 * DAY.0, HOUR, None),
        (8 * DAY.0, DAY, Some(HOUR)),
        (2 * YEAR.0, DAY, None),
        (8 * YEAR.0, YEAR, Some(DAY)),
    ];
    if seconds < -1 {
        return "<invalid>".to_owned();
    }
    let seconds = seconds.max(0);
    let (_, major, minor) = BELOW.into_iter().find(|(limit, ..)| seconds < *limit).unwrap_or((0, YEAR, None));
    let rest = minor.map(|(size, suffix)| (seconds % major.0 / size, suffix)).filter(|(count, _)| *count > 0);
    format!(
        "{}{}{}",
        seconds / major.0,
        major.1,
        rest.map(|(count, suffix)| format!("{count}{suffix}")).unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_lose_precision_as_they_grow() {
        let shown = [-5, -1, 119, 120, 310, 700, 4 * 3600 + 60, 50 * 3600, 800 * 86400].map(human_duration);
        assert_eq!(shown, ["<invalid>", "0s", "119s", "2m", "5m10s", "11m", "4h1m", "2d2h", "2y70d"]);
    }
}
