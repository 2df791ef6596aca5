//! A fault as it is asked for.

use std::fmt;
use std::time::Duration;

use coracle_object::{Str, Value, span};

use super::Kind;

/// A list that is empty matches every request.
pub(super) struct Spec {
    pub kind: Kind,
    pub duration: Duration,
    pub users: Vec<Str>,
    pub verbs: Vec<Str>,
    pub resources: Vec<Str>,
    pub namespaces: Vec<Str>,
    pub names: Vec<Str>,
    pub probability: Option<f64>,
    pub seed: u64,
    pub count: Option<u64>,
    pub skip: u64,
}

impl Spec {
    /// The fields that are set, but for the kind.
    fn fields(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let list = |words: &Vec<Str>| Value::from((!words.is_empty()).then(|| words.clone()));
        let number = |number: u64| i64::try_from(number).map_or_else(|_| number.to_string().into(), Value::from);
        let has_duration = self.kind.needs_duration() || !self.duration.is_zero();
        let fields = [
            ("duration", has_duration.then(|| span::format(self.duration)).into()),
            ("user", list(&self.users)),
            ("verb", list(&self.verbs)),
            ("resource", list(&self.resources)),
            ("namespace", list(&self.namespaces)),
            ("name", list(&self.names)),
            ("probability", self.probability.into()),
            ("seed", self.probability.map(|_| number(self.seed)).into()),
            ("count", self.count.map(number).into()),
            ("skip", (self.skip > 0).then(|| number(self.skip)).into()),
        ];
        fields.into_iter().filter(|(_, value)| value.is_set())
    }

    pub fn to_value(&self) -> Value {
        Value::Map(self.fields().chain([("kind", self.kind.name().into())]).collect())
    }
}

/// As the arguments of `coracle fault add`.
impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name())?;
        self.fields().try_for_each(|(field, value)| match &value {
            Value::List(_) => write!(f, " --{field} {}", Vec::from_iter(value.strings()).join(",")),
            Value::String(text) => write!(f, " --{field} {text}"),
            number => write!(f, " --{field} {number}"),
        })
    }
}
