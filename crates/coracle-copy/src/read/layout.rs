//! What a file's path says in the layouts of `kubectl cluster-info dump`, support bundles, Velero and must-gather.

use coracle_object::{Value, join_api_version, value};
use coracle_schema::{ResourceInfo, built_in_resources};

const SUPPORT_BUNDLE: &str = "cluster-resources";
const MUST_GATHER: &str = "cluster-scoped-resources";

/// A file's path within its folder or archive. It is empty for a file on its own.
pub(super) struct Place<'a> {
    pub path: &'a str,
    /// Without the last one's extension.
    parts: Vec<&'a str>,
}

/// macOS adds a `._` file to an archive for each file's attributes.
pub(super) fn may_hold_objects(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
    !name.starts_with('.') && [".json", ".yaml", ".yml", ".copy"].iter().any(|extension| name.ends_with(extension))
}

impl<'a> Place<'a> {
    pub fn of(path: &'a str) -> Place<'a> {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        Place { path, parts: stem.split(['/', '\\']).collect() }
    }

    pub fn marks_a_bundle(&self) -> bool {
        self.parts.contains(&SUPPORT_BUNDLE) || self.parts.contains(&MUST_GATHER)
    }

    pub fn is_among_a_bundles_objects(&self) -> bool {
        self.marks_a_bundle() || self.parts.contains(&"namespaces") || self.parts.ends_with(&["cluster_version"])
    }

    /// Velero repeats each object for every version of its kind: `resources/PLURAL/VERSION/namespaces/…`.
    pub fn is_in_another_version(&self) -> bool {
        self.parts.windows(4).any(|parts| {
            parts[0] == "resources"
                && ["namespaces", "cluster"].contains(&parts[3])
                && parts[2].starts_with('v')
                && !parts[2].ends_with("-preferredversion")
        })
    }

    /// What follows `cluster-resources`: `KIND`, or `KIND/NAMESPACE`.
    fn in_support_bundle(&self) -> Option<&[&'a str]> {
        Some(&self.parts[self.parts.iter().rposition(|part| *part == SUPPORT_BUNDLE)? + 1..])
    }

    /// The namespace whose objects of one kind the file has, even if there are none.
    pub fn listed_namespace(&self) -> Option<&'a str> {
        match self.in_support_bundle()? {
            [_, namespace] => Some(namespace),
            _ => None,
        }
    }

    /// The `apiVersion` and `kind` of the built-in resource that the file is named after, for a list that states none.
    pub fn built_in_type(&self) -> Option<Value> {
        let word = self.in_support_bundle().map_or(self.parts.last(), <[_]>::first)?.replace('-', "").to_lowercase();
        let is_named = |info: &&ResourceInfo| {
            let is_short = |name: &str| word.strip_suffix('s') == Some(name);
            info.plural == word
                || info.kind.eq_ignore_ascii_case(&word)
                || info.short_names.iter().any(|it| is_short(it))
        };
        let info = built_in_resources().iter().filter(|info| !info.legacy).find(is_named)?;
        Some(value!({ "apiVersion": join_api_version(&info.group, &info.version), "kind": &info.kind }))
    }

    /// A part such as `widgets` or `widgets.example.com`. A folder for each object is named after the object.
    pub fn plural_of(&self, kind: &str) -> Option<&'a str> {
        let singular = kind.to_lowercase();
        let stem = singular.trim_end_matches(['y', 's']);
        let mut words = self.parts.iter().filter_map(|part| part.split('.').next());
        words.find(|word| {
            word.strip_prefix(stem)
                .is_some_and(|ending| ["s", "es", "ies", "ys", "ses", "sses", "ss"].contains(&ending))
        })
    }
}
