//! Verdicts, printed as they come.

use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;

/// The error of a test that this machine cannot run.
#[derive(Debug)]
pub struct Skipped(pub String);

impl std::fmt::Display for Skipped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Skipped {}

#[derive(Default)]
pub struct Tally {
    passed: AtomicUsize,
    failed: AtomicUsize,
}

impl Tally {
    pub fn add<T>(&self, name: &str, outcome: Result<T>) -> Option<T> {
        match &outcome {
            Ok(_) => println!("ok    {name}"),
            Err(why) if why.is::<Skipped>() => {
                println!("skip  {name}\n      {why}");
                return None;
            }
            Err(error) => println!("FAIL  {name}\n      {}", format!("{error:#}").trim_end().replace('\n', "\n      ")),
        }
        if outcome.is_ok() { &self.passed } else { &self.failed }.fetch_add(1, Relaxed);
        outcome.ok()
    }

    pub fn finish(self) -> ExitCode {
        let (passed, failed) = (self.passed.into_inner(), self.failed.into_inner());
        println!("{passed} passed, {failed} failed");
        if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
