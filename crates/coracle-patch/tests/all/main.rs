//! Patches and ownership without a server. What upstream can show is in the recorded parity suite too.

mod apply;
mod object;
mod patches;
mod properties;
mod selectors;
mod versions;
