//! Create, update and patch, for every resource.

mod body;
mod ceiling;
mod checks;
mod commit;
mod containers;
mod create;
mod draft;
mod effects;
mod empties;
mod form;
mod patch;
mod seed;
mod tracking;
mod undefaulted;
mod update;

pub use body::Body;
pub(crate) use draft::RecentDrafts;
pub(crate) use effects::{Effects, effects_of};
pub(crate) use form::Form;
pub use patch::Patch;
pub(crate) use seed::Seed;
pub(crate) use undefaulted::Undefaulted;
pub(crate) use update::check_uid;
