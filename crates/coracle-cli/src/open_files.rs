//! Room for many connections.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// More than the server's connections need, and then the most that older macOS gives.
const WANTED: [u64; 2] = [65_536, 10_240];

/// Go raises the soft limit as a program starts, and Rust leaves it at 1,024, or at 256 on macOS.
pub fn raise_limit() {
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return };
    for wanted in WANTED.map(|wanted| wanted.min(maximum.unwrap_or(u64::MAX))) {
        if wanted <= current || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok() {
            return;
        }
    }
}

pub fn limit() -> usize {
    getrlimit(Resource::Nofile).current.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}
