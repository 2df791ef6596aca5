//! The report as JUnit XML: a failed case for each finding, and one case for the exploration itself.

use super::{Report, escaped};

impl Report {
    pub fn to_junit(&self) -> String {
        let case = |name: &str, inside: String| {
            format!("    <testcase classname=\"coracle explore\" name=\"{}\">{inside}</testcase>\n", escaped(name))
        };
        let problem = |element: &str, message: &str, lines: &[String]| {
            format!("<{element} message=\"{}\">{}</{element}>", escaped(message), escaped(&lines.join("\n")))
        };
        let outcome = match &self.failure {
            Some(failure) => problem("error", &failure.message, &failure.log),
            None => format!(
                "<system-out>{}</system-out>",
                escaped(&[vec![self.summary()], self.remarks()].concat().join("\n"))
            ),
        };
        let mut cases = case("exploration", outcome);
        for finding in &self.findings {
            cases += &case(&finding.run, problem("failure", finding.title, &finding.lines()));
        }
        let (failures, errors) = (self.findings.len(), usize::from(self.has_failed()));
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  \
             <testsuite name=\"coracle explore\" tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" time=\"{:.1}\">\n\
             {cases}  </testsuite>\n</testsuites>\n",
            failures + 1,
            self.seconds,
        )
    }
}
