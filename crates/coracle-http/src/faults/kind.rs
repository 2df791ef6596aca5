//! What a fault does, and to which verbs it can do that.

use coracle_object::text::quote;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Conflict,
    TooManyRequests,
    ServerError,
    Delay,
    LostReply,
    StaleList,
    WatchLag,
    WatchDrop,
    WatchExpire,
    ControllerLag,
}

const ALL_VERBS: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
const WRITES: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];

/// In the order of the variants: each kind's name, the code that names it too, and the verbs that it can strike.
const KINDS: [(Kind, &str, Option<&str>, &[&str]); 10] = [
    (Kind::Conflict, "conflict", Some("409"), WRITES),
    (Kind::TooManyRequests, "too-many-requests", Some("429"), ALL_VERBS),
    (Kind::ServerError, "server-error", Some("500"), ALL_VERBS),
    (Kind::Delay, "delay", None, ALL_VERBS),
    (Kind::LostReply, "lost-reply", None, WRITES),
    (Kind::StaleList, "stale-list", None, &["list"]),
    (Kind::WatchLag, "watch-lag", None, &["watch"]),
    (Kind::WatchDrop, "watch-drop", None, &["watch"]),
    (Kind::WatchExpire, "watch-expire", None, &["watch"]),
    (Kind::ControllerLag, "controller-lag", None, &[]),
];

impl Kind {
    pub fn parse(text: &str) -> Result<Kind, String> {
        let found = KINDS.iter().find(|(_, name, code, _)| *name == text || *code == Some(text));
        let names = || KINDS.map(|(_, name, ..)| name).join(", ");
        found
            .map(|(kind, ..)| *kind)
            .ok_or_else(|| format!("{} is no kind of fault; use one of {}", quote(text), names()))
    }

    pub fn name(self) -> &'static str {
        KINDS[self as usize].1
    }

    pub fn possible_verbs(self) -> &'static [&'static str] {
        KINDS[self as usize].3
    }

    /// The verbs that it strikes unless told otherwise.
    pub fn usual_verbs(self) -> &'static [&'static str] {
        if self == Kind::Conflict { &["update", "patch"] } else { self.possible_verbs() }
    }

    pub fn needs_duration(self) -> bool {
        matches!(self, Kind::Delay | Kind::WatchLag | Kind::ControllerLag)
    }

    pub fn ends_watches(self) -> bool {
        matches!(self, Kind::WatchDrop | Kind::WatchExpire)
    }
}
