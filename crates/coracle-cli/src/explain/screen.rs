//! Answers go to standard output; warnings and progress to standard error.

use std::collections::BTreeMap;
use std::env;
use std::io::{self, IsTerminal, Write as _};
use std::time::Duration;

use coracle_explain::words::{count, listed};
use coracle_explain::{Gap, Progress};
use coracle_object::{Value, json};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::text::{DOUBTFUL, Text, styled};
use crate::stdout;

/// A scan that ends sooner shows no progress.
const QUICK: Duration = Duration::from_millis(700);

fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
        && env::var_os("TERM").is_none_or(|it| it != "dumb")
}

pub fn print(lines: &[Text]) -> io::Result<()> {
    let has_colour = has_colour(&io::stdout());
    stdout::write(lines.iter().map(|line| line.render(has_colour) + "\n").collect::<String>().as_bytes())
}

pub fn print_json(answer: &Value) -> io::Result<()> {
    // JSON leaves DEL and the C1 controls as they are, and some terminals obey them.
    let text =
        String::from_utf8_lossy(&json::to_pretty_vec(answer)).trim_end().chars().fold(String::new(), |mut out, it| {
            if it.is_control() && it != '\n' {
                out += &format!("\\u{:04x}", u32::from(it))
            } else {
                out.push(it)
            }
            out
        });
    stdout::write((text + "\n").as_bytes())
}

pub fn remark(line: &Text) {
    let _ = writeln!(io::stderr(), "{}", line.render(has_colour(&io::stderr())));
}

pub fn warn(warning: &str) {
    remark(&styled(DOUBTFUL, "warning: ").and(warning));
}

/// Names everything that could not be looked at, in one line for each reason.
pub fn warn_of_gaps(gaps: &[Gap]) {
    let mut by_problem = BTreeMap::<_, Vec<_>>::new();
    gaps.iter().for_each(|gap| by_problem.entry(&gap.problem).or_default().push(&gap.what));
    for (problem, what) in by_problem {
        warn(&format!("the answer may be incomplete: could not list {}: {problem}", listed(what)));
    }
}

/// A line on a terminal that follows a long scan.
#[derive(Clone)]
pub struct ScanProgress(ProgressBar);

impl ScanProgress {
    pub fn new() -> ScanProgress {
        let style = ProgressStyle::with_template("Scanning {bar:20} {pos}/{len} kinds, {msg}, {elapsed}");
        ScanProgress(ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub fn report(&self, progress: Progress) {
        let bar = &self.0;
        if progress.kinds_done == progress.kinds {
            bar.finish_and_clear();
            bar.set_draw_target(ProgressDrawTarget::hidden());
            bar.reset();
            return bar.unset_length();
        }
        if bar.length().is_none() {
            bar.reset_elapsed();
        }
        if bar.is_hidden() && bar.elapsed() > QUICK {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_length(progress.kinds as u64);
        bar.set_position(progress.kinds_done as u64);
        bar.set_message(count(progress.objects, "object"));
    }
}
