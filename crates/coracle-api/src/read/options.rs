//! `metav1.ListOptions`.

use coracle_object::selector::{FieldSelector, Selector};
use coracle_object::text::quote;
use coracle_object::{FieldError, Status, Str};
use coracle_release::{Gate, Release};

use crate::request::invalid_options;

#[derive(Clone, Debug, Default)]
pub struct ListOptions {
    pub labels: Selector,
    pub fields: FieldSelector,
    pub resource_version: Str,
    pub resource_version_match: Str,
    /// Zero or less for no limit.
    pub limit: i64,
    pub continue_token: Str,
    pub bookmarks: bool,
    pub send_initial_events: Option<bool>,
    pub shard_selector: Str,
}

/// 0 for none.
pub(super) fn parse_revision(text: &str) -> Result<u64, FieldError> {
    let invalid = |_| {
        FieldError::invalid(
            "resourceVersion",
            text,
            format!("strconv.ParseUint: parsing {}: invalid syntax", quote(text)),
        )
    };
    if text.is_empty() { Ok(0) } else { text.parse().map_err(invalid) }
}

fn forbid(applies: bool, detail: &str) -> Option<FieldError> {
    applies.then(|| FieldError::forbidden("resourceVersionMatch", detail))
}

impl ListOptions {
    pub(super) fn check_for_list(&self) -> Result<(), Status> {
        let (version, mode) = (self.resource_version.as_str(), self.resource_version_match.as_str());
        const MODES: [&str; 3] = ["Exact", "NotOlderThan", ""];
        let errors = [
            forbid(
                !mode.is_empty() && version.is_empty(),
                "resourceVersionMatch is forbidden unless resourceVersion is provided",
            ),
            self.forbid_match_with_continue(),
            (!MODES.contains(&mode)).then(|| FieldError::not_supported("resourceVersionMatch", mode, &MODES)),
            forbid(
                mode == "Exact" && version == "0",
                "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"",
            ),
            self.send_initial_events
                .map(|_| FieldError::forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list")),
        ];
        invalid_options("ListOptions", &errors.into_iter().flatten().collect::<Vec<_>>())
    }

    pub(super) fn check_for_watch(&self, release: &Release) -> Result<(), Status> {
        let (streams, mode) = (self.send_initial_events.is_some(), self.resource_version_match.as_str());
        let errors = [
            forbid(
                streams && mode != "NotOlderThan",
                "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
            ),
            forbid(
                !streams && !mode.is_empty(),
                "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided",
            ),
            (!matches!(mode, "" | "NotOlderThan"))
                .then(|| FieldError::not_supported("resourceVersionMatch", mode, &["NotOlderThan"])),
            self.forbid_match_with_continue(),
            (streams && !release.has(Gate::WatchList)).then(|| {
                let detail = "sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled";
                FieldError::forbidden("sendInitialEvents", detail)
            }),
        ];
        invalid_options("ListOptions", &errors.into_iter().flatten().collect::<Vec<_>>())
    }

    fn forbid_match_with_continue(&self) -> Option<FieldError> {
        let both = !self.resource_version_match.is_empty() && !self.continue_token.is_empty();
        forbid(both, "resourceVersionMatch is forbidden when continue is provided")
    }
}
