//! Mistakes in an expression, shown under the line that holds them.

const MOST_SHOWN: usize = 100;
const LONGEST_SNIPPET: usize = 16_384;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Issue {
    /// A byte offset in the source; none when the mistake is the whole source.
    pub at: Option<usize>,
    pub message: String,
}

impl Issue {
    pub fn new(at: usize, message: impl Into<String>) -> Issue {
        Issue { at: Some(at), message: message.into() }
    }

    fn show(&self, source: &str) -> String {
        let Some((before, after)) = self.at.and_then(|at| source.split_at_checked(at)) else {
            return format!("ERROR: <input>:-1:0: {}", self.message);
        };
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let rest = after.split('\n').next().unwrap_or_default();
        let (line, column) = (before.matches('\n').count() + 1, lead.chars().count() + usize::from(!source.is_empty()));
        let heading = format!("ERROR: <input>:{line}:{column}: {}", self.message);
        if source.is_empty() || lead.len() + rest.len() > LONGEST_SNIPPET {
            return heading;
        }
        let dots: String = lead.chars().map(|c| if c.is_ascii() { '.' } else { '\u{ff0e}' }).collect();
        let caret = if rest.starts_with(|c: char| !c.is_ascii()) { '\u{ff3e}' } else { '^' };
        format!("{heading}\n | {}\n | {dots}{caret}", [lead, rest].concat().replace('\t', " "))
    }
}

pub(crate) fn report(source: &str, mut issues: Vec<Issue>) -> String {
    let hidden = issues.len().saturating_sub(MOST_SHOWN);
    issues.truncate(MOST_SHOWN);
    issues.sort_by_key(|issue| issue.at);
    let more = (hidden > 0).then(|| format!("{hidden} more errors were truncated"));
    issues.iter().map(|issue| issue.show(source)).chain(more).collect::<Vec<_>>().join("\n")
}
