//! Reading a gate's history, such as `33:off 35:on 37:on! 40:gone`.

use crate::Version;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct State {
    /// Whether `--feature-gates` knows its name.
    pub exists: bool,
    pub is_on: bool,
    pub is_locked: bool,
}

pub(crate) fn state_in(history: &str, version: Version) -> State {
    let mut state = State::default();
    for (minor, setting) in history.split(' ').filter_map(|entry| entry.split_once(':')) {
        if minor.parse().is_ok_and(|minor: u8| minor > version.minor()) {
            break;
        }
        state = match setting {
            "gone" => State { exists: false, ..state },
            _ => State { exists: true, is_on: setting.starts_with("on"), is_locked: setting.ends_with('!') },
        };
    }
    state
}
