//! The body of a request for a fault, and what makes one senseless.

use std::time::Duration;

use coracle_object::text::quote;
use coracle_object::{Str, Value, json, span};
use serde::Deserialize;

use super::{Kind, Spec};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a fault")]
struct Body {
    kind: Scalar,
    duration: Option<Scalar>,
    user: Option<Names>,
    verb: Option<Names>,
    resource: Option<Names>,
    namespace: Option<Names>,
    name: Option<Names>,
    probability: Option<f64>,
    seed: Option<Scalar>,
    count: Option<Scalar>,
    skip: Option<Scalar>,
}

/// A kind may be given by its code, and a number as text, since JSON's numbers do not reach the largest seeds.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text or a whole number")]
enum Scalar {
    Text(String),
    Number(i64),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name or a list of names")]
enum Names {
    One(String),
    Many(Vec<String>),
}

impl Scalar {
    fn into_text(self) -> String {
        match self {
            Scalar::Text(text) => text,
            Scalar::Number(number) => number.to_string(),
        }
    }
}

pub(super) fn parse(given: &Value) -> Result<Spec, String> {
    let bytes = json::to_vec(given);
    let mut reader = serde_json::Deserializer::from_slice(&bytes);
    let body: Body = serde_path_to_error::deserialize(&mut reader).map_err(|error| error.to_string())?;
    let kind = Kind::parse(&body.kind.into_text())?;
    let narrows = |(field, value): &(&Str, &Value)| value.is_set() && !["kind", "duration"].contains(&field.as_str());
    if kind == Kind::ControllerLag
        && let Some((field, _)) = given.map().iter().find(narrows)
    {
        return Err(format!("the controllers see all changes in one order, so their lag takes no {field}"));
    }
    let verbs = names("verb", body.verb)?;
    if let Some(verb) = verbs.iter().find(|verb| !kind.possible_verbs().contains(&verb.as_str())) {
        let possible = kind.possible_verbs().join(", ");
        return Err(format!("a {} fault cannot strike the verb {}; use {possible}", kind.name(), quote(verb)));
    }
    if let Some(given) = body.probability.filter(|probability| !(0.0..=1.0).contains(probability)) {
        return Err(format!("the probability must be a number from 0 to 1, such as 0.2, not {given}"));
    }
    Ok(Spec {
        kind,
        verbs,
        duration: duration(kind, body.duration)?,
        users: names("user", body.user)?,
        resources: names("resource", body.resource)?,
        namespaces: names("namespace", body.namespace)?,
        names: names("name", body.name)?,
        probability: body.probability,
        seed: number("seed", body.seed, 0)?.unwrap_or_default(),
        count: number("count", body.count, 1)?,
        skip: number("skip", body.skip, 0)?.unwrap_or_default(),
    })
}

fn names(field: &str, given: Option<Names>) -> Result<Vec<Str>, String> {
    let names = match given {
        None => Vec::new(),
        Some(Names::One(name)) => vec![name],
        Some(Names::Many(names)) => names,
    };
    match names.iter().find(|name| name.is_empty() || name.contains(char::is_control)) {
        Some(name) => Err(format!("the {field} must be a name or a list of names, not {}", quote(name))),
        None => Ok(names.into_iter().map(Str::from).collect()),
    }
}

fn number(field: &str, given: Option<Scalar>, least: u64) -> Result<Option<u64>, String> {
    let Some(text) = given.map(Scalar::into_text) else { return Ok(None) };
    match text.parse() {
        Ok(number) if number >= least => Ok(Some(number)),
        _ => Err(format!("the {field} must be a whole number from {least} up, not {}", quote(&text))),
    }
}

fn duration(kind: Kind, given: Option<Scalar>) -> Result<Duration, String> {
    match given {
        None if kind.needs_duration() => Err(format!("a {} fault needs a duration, such as 2s", kind.name())),
        None => Ok(Duration::ZERO),
        Some(given) if kind.needs_duration() || kind.ends_watches() => span::parse(&given.into_text()),
        Some(_) => Err(format!("a {} fault takes no duration; add a delay fault beside it", kind.name())),
    }
}
