//! The report for a terminal.

use super::{Finding, Report};

const MOST_SYMPTOMS: usize = 6;

impl Report {
    pub fn to_text(&self) -> String {
        let mut lines = Vec::new();
        for (index, finding) in self.findings.iter().enumerate() {
            lines.push(format!("{}. {}", index + 1, finding.title));
            lines.extend(finding.lines().into_iter().map(|line| format!("   {line}").trim_end().to_owned()));
            lines.push(String::new());
        }
        lines.extend(self.remarks());
        lines.push(self.summary());
        lines.extend(self.failure.iter().flat_map(|failure| section("The end of its log:", &failure.log)));
        lines.join("\n") + "\n"
    }
}

impl Finding {
    pub(super) fn lines(&self) -> Vec<String> {
        let mut symptoms: Vec<_> = self.symptoms.iter().take(MOST_SYMPTOMS).cloned().collect();
        if self.symptoms.len() > MOST_SYMPTOMS {
            symptoms.push(format!("and {} more", self.symptoms.len() - MOST_SYMPTOMS));
        }
        let mut story = Vec::new();
        for reported in &self.story {
            story.push(format!("- {}", reported.step));
            story.extend(reported.events.iter().map(|event| format!("    {event}")));
        }
        let mut lines = symptoms;
        lines.extend(section("What was done:", &story));
        lines.extend(section("The end of the operator's log:", &self.log));
        lines.extend(section(
            "To see it again (add --keep to leave the cluster up):",
            std::slice::from_ref(&self.replay),
        ));
        lines.extend(section("To accept it, put this in the file of --accept:", &Vec::from_iter(self.accept.clone())));
        if !self.similar.is_empty() {
            lines.extend([String::new(), format!("Other runs that ended alike: {}.", self.similar.len())]);
        }
        lines
    }
}

fn section(heading: &str, lines: &[String]) -> Vec<String> {
    let indented = lines.iter().map(|line| format!("  {line}"));
    if lines.is_empty() {
        Vec::new()
    } else {
        [String::new(), heading.to_owned()].into_iter().chain(indented).collect()
    }
}
