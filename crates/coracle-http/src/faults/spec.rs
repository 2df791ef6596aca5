//! A fault as it is asked for.

use std::fmt;
use std::time::Duration;

use coracle_object::text::quote;
use coracle_object::{Str, Value, span};

use super::Kind;

const FIELDS: [&str; 11] =
    ["kind", "duration", "user", "verb", "resource", "namespace", "name", "probability", "seed", "count", "skip"];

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

fn words(body: &Value, field: &str) -> Result<Vec<Str>, String> {
    let given = &body[field];
    let items = if given.is_null() || given.as_list().is_some() { given.items() } else { std::slice::from_ref(given) };
    let word =
        |item: &Value| item.as_str().filter(|word| !word.is_empty() && !word.contains(char::is_control)).map(Str::from);
    let words: Option<_> = items.iter().map(word).collect();
    words.ok_or_else(|| format!("the {field} must be a name or a list of names, not {given}"))
}

/// A string is taken too, since JSON's numbers do not reach the largest seeds.
fn number(body: &Value, field: &str, least: u64) -> Result<Option<u64>, String> {
    let read = |given: &Value| {
        let number = given.as_int().map_or_else(|| given.str().parse().ok(), |number| number.try_into().ok());
        let number = number.filter(|number| *number >= least);
        number.ok_or_else(|| format!("the {field} must be a whole number from {least} up, not {given}"))
    };
    Some(&body[field]).filter(|given| given.is_set()).map(read).transpose()
}

fn probability(given: &Value) -> Result<Option<f64>, String> {
    match given.as_float() {
        None if given.is_null() => Ok(None),
        Some(probability) if (0.0..=1.0).contains(&probability) => Ok(Some(probability)),
        _ => Err(format!("the probability must be a number from 0 to 1, such as 0.2, not {given}")),
    }
}

fn duration(kind: Kind, given: &Value) -> Result<Duration, String> {
    match given.is_set() {
        false if kind.needs_duration() => Err(format!("a {} fault needs a duration, such as 2s", kind.name())),
        false => Ok(Duration::ZERO),
        true if kind.needs_duration() || kind.ends_watches() => span::of_value(given),
        true => Err(format!("a {} fault takes no duration; add a delay fault beside it", kind.name())),
    }
}

impl Spec {
    pub fn parse(body: &Value) -> Result<Spec, String> {
        if let Some(unknown) = body.map().keys().find(|field| !FIELDS.contains(&field.as_str())) {
            return Err(format!("a fault has no field {}; its fields are {}", quote(unknown), FIELDS.join(", ")));
        }
        let kind = Kind::parse(&body["kind"].as_int().map_or(body["kind"].str().into(), |code| code.to_string()))?;
        if kind == Kind::ControllerLag
            && let Some(field) = FIELDS[2..].iter().find(|field| body[**field].is_set())
        {
            return Err(format!("the controllers see all changes in one order, so their lag takes no {field}"));
        }
        let verbs = words(body, "verb")?;
        if let Some(verb) = verbs.iter().find(|verb| !kind.possible_verbs().contains(&verb.as_str())) {
            let possible = kind.possible_verbs().join(", ");
            return Err(format!("a {} fault cannot strike the verb {}; use {possible}", kind.name(), quote(verb)));
        }
        Ok(Spec {
            kind,
            verbs,
            duration: duration(kind, &body["duration"])?,
            users: words(body, "user")?,
            resources: words(body, "resource")?,
            namespaces: words(body, "namespace")?,
            names: words(body, "name")?,
            probability: probability(&body["probability"])?,
            seed: number(body, "seed", 0)?.unwrap_or_default(),
            count: number(body, "count", 1)?,
            skip: number(body, "skip", 0)?.unwrap_or_default(),
        })
    }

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
