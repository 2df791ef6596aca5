//! An outcome for a pull request. All that comes from a cluster is inside fences, where it stays text.

use coracle_rehearse::Outcome;

use super::plan;
use crate::explain::text::Text;

pub(super) fn page(outcome: &Outcome, code: i32) -> String {
    let mut page = format!("### {}\n", plan::summary(outcome, code));
    let sections = [
        ("Dangers", "diff", plan::dangers(&outcome.dangers)),
        ("Changes", "diff", plan::steps(outcome)),
        ("Notes", "text", plan::caveats(outcome)),
    ];
    for (heading, language, lines) in sections.iter().filter(|(.., lines)| !lines.is_empty()) {
        page += &format!("\n**{heading}**\n\n{}", fenced(language, lines));
    }
    page
}

/// The fence is longer than any run of backticks in the lines.
fn fenced(language: &str, lines: &[Text]) -> String {
    let text: String = lines.iter().map(|line| line.render(false) + "\n").collect();
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}{fence}\n")
}
