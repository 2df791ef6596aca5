//! Describing what the containers of an image do.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use coracle_controllers::ImageRule;
use coracle_object::text::quote;
use coracle_object::{Value, span, value};

use crate::Error;
use crate::bad_option::invalid;

/// What every container of an image does on a simulated node. A Pod's own annotations come before it.
///
/// ```
/// # use std::time::Duration;
/// use coracle::PodRule;
///
/// let rule = PodRule::image("web:broken").crash_loop().run_time(Duration::from_secs(5));
/// assert_eq!(rule, "web:broken=crash-loop,run-time=5s".parse()?);
/// # Ok::<(), coracle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct PodRule(pub(crate) Value);

impl PodRule {
    /// A rule for the images that match. `*` stands for any text, and a pattern without a tag matches every tag.
    pub fn image(pattern: impl AsRef<str>) -> PodRule {
        PodRule(value!({ "image": pattern.as_ref() }))
    }

    fn with(mut self, setting: &str, text: impl ToString) -> PodRule {
        self.0.set(setting, text.to_string());
        self
    }

    /// It runs, and is never ready.
    pub fn never_ready(self) -> PodRule {
        self.with("never-ready", true)
    }

    /// It stays in `ContainerCreating` for this long.
    pub fn slow_start(self, time: Duration) -> PodRule {
        self.with("slow-start", span::format(time))
    }

    /// It runs for this long before it is ready.
    pub fn slow_readiness(self, time: Duration) -> PodRule {
        self.with("slow-readiness", span::format(time))
    }

    /// It exits with 1 whenever it is started, unless given another code.
    pub fn crash_loop(self) -> PodRule {
        self.with("crash-loop", true)
    }

    /// Its image cannot be pulled.
    pub fn image_pull_failure(self) -> PodRule {
        self.with("image-pull-failure", true)
    }

    /// It exits with this code: at once, unless given a run time.
    pub fn exit_code(self, code: u8) -> PodRule {
        self.with("exit-code", code)
    }

    /// It exits after this long: with 0, unless given a code.
    pub fn run_time(self, time: Duration) -> PodRule {
        self.with("run-time", span::format(time))
    }

    /// It takes this long to stop, or is killed when its grace period ends.
    pub fn slow_termination(self, time: Duration) -> PodRule {
        self.with("slow-termination", span::format(time))
    }

    /// The CPU that `metrics.k8s.io` reports for it: an amount such as `250m`, or a share of its request such as `80%`.
    pub fn cpu_usage(self, usage: impl AsRef<str>) -> PodRule {
        self.with("cpu-usage", usage.as_ref())
    }

    /// Likewise its memory, such as `64Mi`.
    pub fn memory_usage(self, usage: impl AsRef<str>) -> PodRule {
        self.with("memory-usage", usage.as_ref())
    }

    /// It prints this whenever it is started.
    pub fn logs(self, text: impl AsRef<str>) -> PodRule {
        self.with("logs", text.as_ref())
    }
}

/// Reads `IMAGE=SETTING[=VALUE],…`, where `logs=` takes all that follows it.
impl FromStr for PodRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<PodRule, Error> {
        let malformed = || format!("{} is not IMAGE=SETTINGS, as in web:*=crash-loop,exit-code=3", quote(text));
        let (image, mut rest) = text.split_once('=').ok_or_else(malformed).map_err(invalid("Pod rule"))?;
        let mut rule = PodRule::image(image);
        while !rest.is_empty() {
            let word;
            (word, rest) = rest.split_once(',').filter(|_| !rest.starts_with("logs=")).unwrap_or((rest, ""));
            let (setting, value) = word.split_once('=').unwrap_or((word, "true"));
            rule = rule.with(setting, value);
        }
        ImageRule::parse(&rule.0).map(|_| rule).map_err(invalid("Pod rule"))
    }
}

/// What [`PodRule::from_str`] reads.
impl fmt::Display for PodRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut settings: Vec<_> = self.0.map().iter().filter(|(setting, _)| *setting != "image").collect();
        settings.sort_by_key(|(setting, _)| *setting == "logs");
        let words = settings.into_iter().map(|(setting, text)| match text.str() {
            "true" => setting.to_string(),
            text => format!("{setting}={text}"),
        });
        write!(f, "{}={}", self.0["image"].str(), words.collect::<Vec<_>>().join(","))
    }
}
