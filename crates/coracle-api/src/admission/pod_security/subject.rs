//! The Pod under judgement, and how a violation names its parts.

use std::collections::BTreeSet;

use coracle_object::Value;
use coracle_object::pods::all_containers;
use coracle_object::text::quote;

/// A short reason, and the detail.
pub(super) type Violation = (&'static str, String);
pub(super) type Check = fn(&Subject) -> Option<Violation>;

pub(super) struct Subject<'a> {
    pub pod: &'a Value,
    /// The release whose rules apply.
    pub minor: u32,
    /// The restricted level has stricter forms of some baseline checks, which then stay silent.
    pub is_restricted: bool,
}

/// The parts of a Pod that break one rule, and the values with which they do.
#[derive(Default)]
pub(super) struct Offence {
    pub by_pod: bool,
    pub containers: Vec<String>,
    pub values: BTreeSet<String>,
}

impl<'a> Subject<'a> {
    pub fn spec(&self) -> &'a Value {
        &self.pod["spec"]
    }

    pub fn containers(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        all_containers(self.spec())
    }

    /// Root in a user namespace is nobody on the node, so the standards of 1.35 allow it.
    pub fn has_own_users(&self) -> bool {
        self.minor >= 35 && self.spec()["hostUsers"].as_bool() == Some(false)
    }

    /// `find` gives the forbidden values of one container.
    pub fn in_containers<I: IntoIterator<Item = &'a Value>>(&self, find: impl Fn(&'a Value) -> I) -> Offence {
        let mut offence = Offence::default();
        for container in self.containers() {
            let values: Vec<_> = find(container).into_iter().map(Value::to_string).collect();
            offence.containers.extend((!values.is_empty()).then(|| quote(container["name"].str())));
            offence.values.extend(values);
        }
        offence
    }

    /// Judges a setting of the security context, which both the Pod and its containers have.
    pub fn in_setting(&self, path: &str, is_forbidden: impl Fn(&Value) -> bool) -> Offence {
        let forbidden = |holder: &'a Value| {
            Some(holder["securityContext"].at(path)).filter(|set| set.is_set() && is_forbidden(set))
        };
        let mut offence = self.in_containers(forbidden);
        offence.by_pod = forbidden(self.spec()).is_some();
        offence.values.extend(forbidden(self.spec()).map(Value::to_string));
        offence
    }
}

pub(super) fn plural(count: usize, one: &'static str, several: &'static str) -> &'static str {
    if count == 1 { one } else { several }
}

impl Offence {
    /// `pod and containers "a", "b"`, or `None` if there is no offence.
    pub fn who(&self) -> Option<String> {
        let noun = plural(self.containers.len(), "container", "containers");
        let containers = (!self.containers.is_empty()).then(|| format!("{noun} {}", self.containers.join(", ")));
        let parts: Vec<_> = self.by_pod.then(|| "pod".to_owned()).into_iter().chain(containers).collect();
        (!parts.is_empty()).then(|| parts.join(" and "))
    }

    pub fn what(&self) -> String {
        Vec::from_iter(self.values.iter().map(String::as_str)).join(", ")
    }

    /// `uses hostPorts 80, 81`.
    pub fn uses(&self, one: &'static str, several: &'static str) -> String {
        format!(
            "{} {} {}",
            plural(self.containers.len(), "uses", "use"),
            plural(self.values.len(), one, several),
            self.what()
        )
    }
}
