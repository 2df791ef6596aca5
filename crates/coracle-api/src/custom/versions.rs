//! Which of a definition's versions is the better, and the warning that a deprecated one gives.

use std::cmp::Reverse;

use coracle_object::{Str, Value};

/// The stage, major and minor number of a name such as `v1beta2`.
type Maturity = Option<(u8, u64, u64)>;

/// Stable before beta before alpha, each newest first, and then names of any other form by the alphabet.
pub(crate) fn rank(version: &Str) -> (Reverse<Maturity>, Str) {
    let number = |digits: &str| digits.parse::<u64>().ok();
    let parts = version.strip_prefix('v').and_then(|rest| {
        let staged =
            [(1, "beta"), (0, "alpha")].into_iter().find_map(|(stage, word)| Some((stage, rest.split_once(word)?)));
        let (stage, (major, minor)) = staged.unwrap_or((2, (rest, "0")));
        Some((stage, number(major)?, number(minor)?))
    });
    (Reverse(parts), version.clone())
}

pub(super) fn deprecation(crd: &Value, version: &Value) -> Option<String> {
    if !version["deprecated"].bool() {
        return None;
    }
    if let Some(own) = version["deprecationWarning"].as_str() {
        return Some(own.to_owned());
    }
    let spec = &crd["spec"];
    let named = |name: &str| format!("{}/{name} {}", spec["group"].str(), spec["names"]["kind"].str());
    let current = spec["versions"].items().iter().filter(|other| other["served"].bool() && !other["deprecated"].bool());
    let better =
        current.map(|other| rank(&other["name"].to_str())).min().filter(|best| *best < rank(&version["name"].to_str()));
    let advice = better.map(|(_, name)| format!("; use {}", named(&name))).unwrap_or_default();
    Some(format!("{} is deprecated{advice}", named(version["name"].str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stable_versions_come_before_newer_betas_and_odd_names_last() {
        let ordered = ["v10", "v2", "v1", "v11beta2", "v10beta3", "v3beta1", "v12alpha1", "v11alpha2", "foo1", "foo10"];
        assert!(ordered.map(|name| rank(&name.into())).is_sorted());
    }
}
