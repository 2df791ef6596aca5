//! Makes trials: a seed object with a few changes, of which the first walks through every field in turn.

use std::collections::BTreeMap;

use coracle_object::{Str, Value};
use coracle_schema::{Shape, Struct};
use fastrand::Rng;

use super::fields::{self, FieldId, Group, Route};
use super::kinds::{Kind, Seed};
use super::trial::Trial;
use super::{plausible, wrong};

pub struct Generator<'a> {
    kind: &'a Kind,
    rng: Rng,
    /// The fields that this pass has yet to visit.
    decks: BTreeMap<Group, Vec<&'a FieldId>>,
}

impl<'a> Generator<'a> {
    pub fn new(kind: &'a Kind, rng: Rng) -> Generator<'a> {
        Generator { kind, rng, decks: BTreeMap::new() }
    }

    pub fn trial(&mut self) -> Trial<'a> {
        let route = if self.chance(25) { self.wander(&[]) } else { self.next_in_turn() };
        let spoiled = self.chance(45);
        self.trial_at(&route, spoiled)
    }

    pub fn trial_at(&mut self, route: &Route, spoiled: bool) -> Trial<'a> {
        let update = self.choose_update(route);
        let seed = self.choose_seed(route, update.is_some());
        let mut object = seed.object.clone();
        self.change(self.kind.shape, &mut object, route, spoiled);
        // Most rules that span fields span neighbours.
        while self.chance(45) {
            let near = if self.chance(75) { &route[..route.len() - 1] } else { &[] };
            let (other, spoiled) = (self.wander(near), self.chance(15));
            self.change(self.kind.shape, &mut object, &other, spoiled);
        }
        Trial { kind: self.kind, seed, update, object }
    }

    /// Makes a few changes, nearly all of them plausible. The first is within `part`, if the kind has such a field.
    pub fn vary(&mut self, object: &mut Value, part: Option<&str>) {
        let mut start: Route = part.map(Str::from).into_iter().collect();
        for _ in 0..self.rng.usize(1..4) {
            let (route, spoiled) = (self.wander(&std::mem::take(&mut start)), self.chance(12));
            self.change(self.kind.shape, object, &route, spoiled);
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn next_in_turn(&mut self) -> Route {
        let group = match self.rng.u8(..100) {
            0..6 => Group::Metadata,
            6..70 if self.rng.choice(self.kind.routes.keys()).map(fields::group) == Some(Group::PodSpec) => {
                Group::PodSpec
            }
            _ => Group::Own,
        };
        let deck = self.decks.entry(group).or_default();
        if deck.is_empty() {
            deck.extend(self.kind.routes.keys().filter(|field| fields::group(field) == group));
            self.rng.shuffle(deck);
        }
        let routes = deck.pop().map_or(&[][..], |field| &self.kind.routes[field]);
        self.rng.choice(routes).cloned().unwrap_or_else(|| self.wander(&[]))
    }

    /// A random route under `start`. Short ones are likely, which favours what a kind does not share with others.
    fn wander(&mut self, start: &[Str]) -> Route {
        let below = |owner: Option<&'a Struct>, name: &Str| fields::inner_struct(&owner?.field(name)?.shape);
        let mut route = start.to_vec();
        let mut owner = route.iter().fold(self.kind.shape.as_struct(), below);
        while let Some(found) = owner {
            let Some(field) = self.rng.choice(&found.fields) else { break };
            let is_routine = route.is_empty() && matches!(field.name.as_str(), "apiVersion" | "kind");
            if is_routine || (field.name == "metadata" && self.chance(80)) {
                continue;
            }
            route.push(field.name.clone());
            owner = below(owner, &field.name).filter(|_| route.len() == 1 || self.chance(85));
        }
        route
    }

    /// The subresource to update, which is empty for the object itself, or `None` to create.
    fn choose_update(&mut self, route: &Route) -> Option<&'static str> {
        if !self.kind.seeds.iter().any(|seed| seed.is_updated) {
            return None;
        }
        let likely = [
            ("approval", "conditions", 50),
            ("ephemeralcontainers", "ephemeralContainers", 85),
            ("resize", "resources", 40),
            ("status", route[0].as_str(), if route[0] == "status" { 90 } else { 4 }),
        ];
        let through = likely.into_iter().find(|(subresource, field, percent)| {
            self.kind.has_subresource(subresource) && route.iter().any(|name| name == field) && self.chance(*percent)
        });
        through.map(|(subresource, ..)| subresource).or(self.chance(28).then_some(""))
    }

    /// Mostly one of the seeds that already have most of the route.
    fn choose_seed(&mut self, route: &Route, to_update: bool) -> &'a Seed {
        let is_usable = |seed: &&Seed| if to_update { seed.is_updated } else { seed.is_created };
        let mut seeds: Vec<&Seed> = self.kind.seeds.iter().filter(is_usable).collect();
        self.rng.shuffle(&mut seeds);
        if self.chance(60) {
            seeds.sort_by_key(|seed| std::cmp::Reverse(depth_reached(&seed.object, route)));
        }
        seeds[0]
    }

    /// Sets the field at the end of `route`, making whatever is missing on the way.
    fn change(&mut self, shape: &Shape, value: &mut Value, route: &[Str], spoiled: bool) {
        match shape {
            Shape::List(list) => {
                let items = value.items_mut();
                if items.is_empty() || self.chance(12) {
                    items.push(Value::Null);
                }
                let index = if items.last().is_some_and(Value::is_null) {
                    items.len() - 1
                } else {
                    self.rng.usize(..items.len())
                };
                self.change(&list.item, &mut items[index], route, spoiled);
            }
            Shape::Map(map) => {
                let existing = value.map().keys().next().cloned().filter(|_| self.chance(50));
                let key = existing.unwrap_or_else(|| plausible::word(&mut self.rng).into());
                self.change(&map.value, &mut value[key.as_str()], route, spoiled);
            }
            Shape::Struct(owner) => self.change_struct(owner, value, route, spoiled),
            _ => {}
        }
    }

    fn change_struct(&mut self, owner: &Struct, value: &mut Value, route: &[Str], spoiled: bool) {
        let Some((field, rest)) = route.split_first().and_then(|(name, rest)| Some((owner.field(name)?, rest))) else {
            return;
        };
        if value.is_null() {
            *value = plausible::smallest(&mut self.rng, owner);
        }
        if value[&field.name].is_null() && self.chance(90) {
            plausible::make_room(&mut self.rng, owner, &field.name, value);
        }
        if !rest.is_empty() {
            return self.change(&field.shape, &mut value[field.name.as_str()], rest, spoiled);
        }
        // Replacing all of the metadata or the spec would mostly repeat the same few refusals.
        if field.shape.as_struct().is_some() && !value[&field.name].is_zero() && self.chance(75) {
            return;
        }
        let good = plausible::field(&mut self.rng, owner, field);
        value.set(&field.name, if spoiled { wrong::spoil(&mut self.rng, &field.shape, &good) } else { good });
    }
}

fn depth_reached(value: &Value, route: &[Str]) -> usize {
    match (value, route.split_first()) {
        (Value::List(items), _) => items.iter().map(|item| depth_reached(item, route)).max().unwrap_or(0),
        (_, Some((name, rest))) if value[name].is_set() => 1 + depth_reached(&value[name], rest),
        _ => 0,
    }
}
