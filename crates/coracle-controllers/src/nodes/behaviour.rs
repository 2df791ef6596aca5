//! What a simulated container is told to do. Annotations and rules on images share these settings.

mod logs;
mod rules;
mod script;
mod usage;

use std::time::Duration;

use coracle_object::text::quote;
use coracle_object::{Str, span};
pub use logs::CannedLogs;
pub use rules::ImageRule;
pub use script::Script;
pub use usage::CannedUsage;
use usage::Usage;

#[derive(Clone, Default)]
pub struct Behaviour {
    pub never_ready: bool,
    pub image_pull_failure: bool,
    pub slow_start: Duration,
    pub slow_readiness: Duration,
    pub slow_termination: Duration,
    crash_loop: bool,
    exit_code: Option<u8>,
    run_time: Option<Duration>,
    logs: Str,
    cpu_usage: Usage,
    memory_usage: Usage,
}

/// How a container ends by itself.
#[derive(Clone, Copy, PartialEq)]
pub struct Ending {
    pub after: Duration,
    pub code: i64,
}

impl Ending {
    pub const QUICK_SUCCESS: Ending = Ending::quick(0);

    pub const fn quick(code: i64) -> Ending {
        Ending { after: Duration::ZERO, code }
    }
}

const FOREVER: Duration = Duration::MAX;

type Setter = fn(&mut Behaviour, &str) -> Result<(), String>;

const SETTINGS: [(&str, Setter); 11] = [
    ("never-ready", |behaviour, text| switch(text).map(|on| behaviour.never_ready = on)),
    ("slow-start", |behaviour, text| span::parse(text).map(|span| behaviour.slow_start = span)),
    ("slow-readiness", |behaviour, text| span::parse(text).map(|span| behaviour.slow_readiness = span)),
    ("crash-loop", |behaviour, text| switch(text).map(|on| behaviour.crash_loop = on)),
    ("image-pull-failure", |behaviour, text| switch(text).map(|on| behaviour.image_pull_failure = on)),
    ("exit-code", |behaviour, text| exit_code(text).map(|code| behaviour.exit_code = Some(code))),
    ("run-time", |behaviour, text| run_time(text).map(|span| behaviour.run_time = Some(span))),
    ("slow-termination", |behaviour, text| span::parse(text).map(|span| behaviour.slow_termination = span)),
    ("cpu-usage", |behaviour, text| text.parse().map(|usage| behaviour.cpu_usage = usage)),
    ("memory-usage", |behaviour, text| text.parse().map(|usage| behaviour.memory_usage = usage)),
    ("logs", |behaviour, text| {
        behaviour.logs = text.into();
        Ok(())
    }),
];

fn switch(text: &str) -> Result<bool, String> {
    text.parse().map_err(|_| format!("{} is neither \"true\" nor \"false\"", quote(text)))
}

fn exit_code(text: &str) -> Result<u8, String> {
    text.parse().map_err(|_| format!("{} is no exit code; give a number from 0 to 255", quote(text)))
}

fn run_time(text: &str) -> Result<Duration, String> {
    if text == "forever" { Ok(FOREVER) } else { span::parse(text) }
}

impl Behaviour {
    /// A bad setting changes nothing.
    fn set(&mut self, setting: &str, text: &str) -> Result<(), String> {
        let names = || SETTINGS.map(|(name, _)| name).join(", ");
        let known = SETTINGS.iter().find(|(name, _)| *name == setting);
        known.ok_or_else(|| format!("there is no such setting; use one of {}", names()))?.1(self, text)
    }

    pub fn is_told_how_to_end(&self) -> bool {
        self.crash_loop || self.exit_code.is_some() || self.run_time.is_some()
    }

    /// `usual` is what a container of its sort does when it is told nothing.
    pub fn ending(&self, usual: Option<Ending>) -> Option<Ending> {
        if !self.is_told_how_to_end() {
            return usual;
        }
        let code = self.exit_code.unwrap_or(self.crash_loop.into()).into();
        (self.run_time != Some(FOREVER)).then(|| Ending { after: self.run_time.unwrap_or_default(), code })
    }
}
