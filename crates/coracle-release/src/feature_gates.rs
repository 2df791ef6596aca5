//! `--feature-gates`, which refuses what upstream's refuses, and what Coracle cannot honour.

use coracle_object::text::parse_bool;

use crate::gates::UPSTREAM;
use crate::history::state_in;
use crate::{Release, Version};

/// A row of `other_gates.txt`.
pub(crate) struct OtherGate {
    name: &'static str,
    is_fixed: bool,
    pub history: &'static str,
}

fn others() -> impl Iterator<Item = OtherGate> {
    include_str!("../tables/other_gates.txt").lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (name, rest) = line.split_once(' ')?;
        let (class, history) = rest.split_once(' ')?;
        Some(OtherGate { name, is_fixed: class == "fixed", history })
    })
}

pub(crate) fn other(name: &str) -> Option<OtherGate> {
    others().find(|gate| gate.name == name)
}

impl Release {
    /// Each entry is `NAME=true` or `NAME=false`, and the last for a gate counts.
    pub fn with_feature_gates<'a>(mut self, entries: impl IntoIterator<Item = &'a str>) -> Result<Release, String> {
        for entry in entries.into_iter().flat_map(|list| list.split(',')).filter(|entry| !entry.trim().is_empty()) {
            let parsed = entry.split_once('=').and_then(|(name, value)| Some((name.trim(), parse_bool(value.trim())?)));
            let (name, is_on) = parsed.ok_or_else(|| format!("{entry:?} is not NAME=true or NAME=false"))?;
            self = self.with_feature_gate(name.strip_prefix("kube:").unwrap_or(name), is_on)?;
        }
        Ok(self)
    }

    /// `NAME=BOOL` for each gate that is not at its default.
    pub fn changed_gates(&self) -> impl Iterator<Item = String> {
        let usual = Release::of(self.version);
        let changed = UPSTREAM.iter().filter(move |(gate, ..)| self.has(*gate) != usual.has(*gate));
        changed.map(|(gate, name, _)| format!("{name}={}", self.has(*gate)))
    }

    fn with_feature_gate(self, name: &str, is_on: bool) -> Result<Release, String> {
        let (own, other) = (UPSTREAM.iter().find(|(_, known, _)| *known == name), other(name));
        let history = own.map(|(.., history)| *history).or(other.as_ref().map(|gate| gate.history));
        let usual = state_in(history.unwrap_or_default(), self.version);
        match (name, own) {
            ("AllAlpha", _) if !is_on => Ok(self),
            ("AllAlpha" | "AllBeta", _) => {
                Err(format!("{name}={is_on} covers gates that Coracle lacks; name each gate that you need"))
            }
            _ if !usual.exists => {
                Err(format!("unrecognized feature gate: {name} is not in Kubernetes {}", self.version))
            }
            _ if usual.is_locked && is_on != usual.is_on => {
                Err(format!("cannot set feature gate {name} to {is_on}, feature is locked to {}", usual.is_on))
            }
            (_, Some((gate, ..))) => Ok(self.with(*gate, is_on)),
            _ if is_on != usual.is_on && other.is_some_and(|gate| gate.is_fixed) => {
                Err(format!("Coracle lacks {name}={is_on}: it has this gate only at its default"))
            }
            _ => Ok(self),
        }
    }
}

impl Version {
    /// The gates that this version has but leaves off, and that the newest has on.
    pub fn gates_on_later(self) -> impl Iterator<Item = &'static str> {
        let comes_on = move |history| {
            let now = state_in(history, self);
            now.exists && !now.is_on && state_in(history, Version::NEWEST).is_on
        };
        UPSTREAM.iter().filter(move |(.., history)| comes_on(history)).map(|(_, name, _)| *name)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::Gate;

    fn release(version: &str, gates: &str) -> Result<Release, String> {
        Release::of(version.parse()?).with_feature_gates([gates])
    }

    #[test]
    fn a_gate_follows_its_history_unless_it_is_set() {
        let watch_list = |version, gates| release(version, gates).unwrap().has(Gate::WatchList);
        assert_eq!(["1.32", "1.33", "1.34"].map(|version| watch_list(version, "")), [true, false, true]);
        assert!(watch_list("1.33", "WatchList=false, kube:WatchList = True"));
        assert!(release("1.38", "").unwrap().has(Gate::JobManagedBy), "a gate that is gone stays on");
        assert!(!release("1.32", "").unwrap().has(Gate::EnvFiles));
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name() {
        assert_eq!(release("1.34", "MemoryQoS=true,CBORServingAndStorage=false,AllAlpha=false"), release("1.34", ""));
        for (version, gates, problem) in [
            ("1.34", "CBORServingAndStorage=true", "Coracle lacks CBORServingAndStorage=true"),
            ("1.33", "EnvFiles=true", "unrecognized feature gate: EnvFiles"),
            ("1.34", "PodGeneration=false", "unrecognized feature gate: PodGeneration"),
            ("1.36", "ImageVolume=false", "feature is locked to true"),
            ("1.34", "AllBeta=true", "name each gate"),
            ("1.34", "WatchList", "is not NAME=true"),
        ] {
            assert!(release(version, gates).unwrap_err().contains(problem), "{gates}");
        }
    }

    #[test]
    fn every_gate_has_one_well_formed_history() {
        let own = UPSTREAM.iter().map(|(_, name, history)| (*name, *history));
        let mut seen = BTreeSet::new();
        for (name, history) in own.chain(others().map(|gate| (gate.name, gate.history))) {
            assert!(seen.insert(name), "{name} is listed twice");
            let entries: Vec<_> = history.split(' ').map(|entry| entry.split_once(':').expect(name)).collect();
            assert!(entries.iter().map(|(minor, _)| minor.parse::<u8>().expect(name)).is_sorted(), "{name}");
            assert!(entries.iter().all(|(_, state)| ["on", "on!", "off", "off!", "gone"].contains(state)), "{name}");
        }
    }
}
