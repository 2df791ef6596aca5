//! Waiting on a condition.

use std::time::{Duration, Instant};

use anyhow::Result;

/// Asks until `done` says yes, less often the longer it takes, and tells whether it did within `patience`.
pub fn wait_until(patience: Duration, mut done: impl FnMut() -> Result<bool>) -> Result<bool> {
    let began = Instant::now();
    while !done()? {
        if began.elapsed() > patience {
            return Ok(false);
        }
        std::thread::sleep((began.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(500)));
    }
    Ok(true)
}
