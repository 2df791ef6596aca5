//! A file of cases, each a list of requests with upstream's answers beside them.

mod needs;
mod parse;
mod request;
mod step;

use std::path::PathBuf;

use anyhow::{Context, Result};
pub use needs::Needs;
pub(crate) use step::{Step, View};

use crate::Answers;

#[derive(Debug)]
pub struct Script {
    pub file: PathBuf,
    pub cases: Vec<Case>,
    lines: Vec<String>,
}

/// Requests that share a namespace and variables.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// `area/file/case`.
    pub name: String,
    pub file: PathBuf,
    pub needs: Needs,
    pub(crate) statements: Vec<Statement>,
    /// The text of its requests, in which a time or a UID is no accident of one run.
    pub(crate) requests: String,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Let { line: usize, name: String, value: String },
    Step(Box<Step>),
}

impl Case {
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Step(step) => Some(&**step),
            Statement::Let { .. } => None,
        })
    }

    pub fn is_recorded(&self) -> bool {
        self.steps().all(|step| !step.recorded.is_empty())
    }

    /// What the file says that upstream answered.
    pub fn recorded(&self) -> Answers {
        self.steps().map(|step| step.recorded.clone()).collect()
    }
}

impl Script {
    pub fn parse(name: &str, file: PathBuf, text: &str) -> Result<Script> {
        let lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let cases = parse::cases(name, &file, &lines).with_context(|| format!("in {}", file.display()))?;
        Ok(Script { file, cases, lines })
    }

    /// The script's text, with new answers for some of its cases.
    pub fn rewritten<'a>(&self, answered: impl IntoIterator<Item = (&'a Case, &'a Answers)>) -> String {
        let mut steps: Vec<_> = answered.into_iter().flat_map(|(case, answers)| case.steps().zip(answers)).collect();
        steps.sort_by_key(|(step, _)| step.line);
        let mut lines = self.lines.clone();
        for (step, answer) in steps.into_iter().rev() {
            let old = step.end - step.recorded.len()..step.end;
            lines.splice(old, answer.iter().map(|line| format!("> {line}").trim_end().to_owned()));
        }
        lines.join("\n") + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Script> {
        Script::parse("area/topic", "topic.parity".into(), text)
    }

    #[test]
    fn recording_replaces_the_answers_and_keeps_all_else() {
        let script =
            parse("# Why.\ncase one\nGET /a\n  @quiet\n> 500\n> old\n\nGET /b\ncase two\nGET /c\n> 404\n").unwrap();
        let answers = vec![vec!["200".to_owned()], vec!["201".to_owned()]];
        let text = script.rewritten([(&script.cases[0], &answers)]);
        assert_eq!(text, "# Why.\ncase one\nGET /a\n  @quiet\n> 200\n\nGET /b\n> 201\ncase two\nGET /c\n> 404\n");
        assert_eq!(parse(&text).unwrap().cases[0].recorded(), answers);
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let error = parse("case one\n\nGET /a\n  @shoe spec\n").unwrap_err();
        assert_eq!(format!("{error:#}"), "in topic.parity: line 3: unknown directive `@shoe`");
    }
}
