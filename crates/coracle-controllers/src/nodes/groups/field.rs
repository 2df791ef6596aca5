//! A value in a file, with its place, so that each mistake can say where it is.

use std::fmt::Display;

use coracle_object::names::Problems;
use coracle_object::text::quote;
use coracle_object::{Quantity, Value};

pub type Mistake = String;

#[derive(Clone)]
pub struct Field<'a> {
    pub value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Field<'a> {
        Field { value, path: String::new() }
    }

    pub fn mistake(&self, problem: impl Display) -> Mistake {
        format!("{} {problem}", if self.path.is_empty() { "the file" } else { &self.path })
    }

    pub fn ensure(&self, holds: bool, problem: impl Display) -> Result<(), Mistake> {
        if holds { Ok(()) } else { Err(self.mistake(problem)) }
    }

    pub fn get(&self, key: &str) -> Field<'a> {
        let dot = if self.path.is_empty() { "" } else { "." };
        Field { value: &self.value[key], path: format!("{}{dot}{}", self.path, key.escape_debug()) }
    }

    /// A map with no other keys than these.
    pub fn with_only(self, keys: &[&str]) -> Result<Field<'a>, Mistake> {
        let known = keys.join(", ");
        self.ensure(self.value.is_null() || self.value.as_map().is_some(), format!("must be a map of {known}"))?;
        match self.value.map().keys().find(|key| !keys.contains(&key.as_str())) {
            Some(unknown) => Err(self.mistake(format!("has the unknown field {}; use {known}", quote(unknown)))),
            None => Ok(self),
        }
    }

    pub fn items(&self) -> Result<Vec<Field<'a>>, Mistake> {
        self.ensure(self.value.is_null() || self.value.as_list().is_some(), "must be a list")?;
        let item = |(index, value)| Field { value, path: format!("{}[{index}]", self.path) };
        Ok(self.value.items().iter().enumerate().map(item).collect())
    }

    pub fn entries(&self) -> Result<Vec<(&'a str, Field<'a>)>, Mistake> {
        self.ensure(self.value.is_null() || self.value.as_map().is_some(), "must be a map of `name: value`")?;
        Ok(self.value.map().keys().map(|key| (key.as_str(), self.get(key))).collect())
    }

    /// YAML reads `no` as false and `1.10` as 1.1, so anything but a string is refused and not converted.
    pub fn text(&self, rule: impl FnOnce(&str) -> Problems) -> Result<&'a str, Mistake> {
        self.ensure(self.value.is_set(), "is missing")?;
        let text = self.value.as_str();
        let text =
            text.ok_or_else(|| self.mistake(format!("reads as {}, and must be text: put it in quotes", self.value)))?;
        self.follows(text, rule).map(|()| text)
    }

    pub fn quantity(&self) -> Result<Quantity, Mistake> {
        let text = self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned);
        let amount = text.parse::<Quantity>().ok().filter(|amount| !amount.is_negative());
        amount.ok_or_else(|| self.mistake(format!("is {}, and must be a quantity such as 4, 500m or 16Gi", self.value)))
    }

    pub fn follows(&self, text: &str, rule: impl FnOnce(&str) -> Problems) -> Result<(), Mistake> {
        rule(text).first().map_or(Ok(()), |problem| Err(self.mistake(format!("cannot be {}: {problem}", quote(text)))))
    }
}
