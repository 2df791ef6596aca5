//! The calls of `coracle` and `cargo xtask` that the docs spell out, put to those programs' own parsers.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::page::Page;
use crate::cluster::Coracle;
use crate::shell;

const XTASK: &str = "cargo xtask ";
const PROGRAMS: [&str; 3] = ["coracle ", "cargo run -- ", XTASK];

pub struct Call {
    page: String,
    program: &'static str,
    arguments: Vec<String>,
}

impl Call {
    /// With `--help` at its end, a program checks every subcommand, flag and value before it, and does nothing.
    pub fn parse(&self, coracle: &Coracle) -> Result<()> {
        let program = if self.program == XTASK { std::env::current_exe()? } else { coracle.path().to_owned() };
        let help = shell::output(Command::new(program).args(&self.arguments).arg("--help").env_clear());
        let is_help = help.context(self.page.clone())?.contains("Usage:");
        ensure!(is_help, "{}: `{}{}` took --help for a value", self.page, self.program, self.arguments.join(" "));
        Ok(())
    }
}

pub fn calls_in(pages: &[Page]) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for page in pages {
        let scripts = page.blocks.iter().map(|block| block.script().replace("\\\n", " "));
        let spans = page.prose.split('`').skip(1).step_by(2).map(str::to_owned);
        for text in scripts.chain(spans) {
            for command in text.split(['\n', '(', ')', '&', '>', '|']).map(str::trim) {
                let called = |program| Some((program, command.strip_prefix(program)?));
                let Some((program, rest)) = PROGRAMS.into_iter().find_map(called) else { continue };
                let arguments = arguments(rest).with_context(|| format!("{}: cannot split `{command}`", page.name))?;
                calls.push(Call { page: page.name.clone(), program, arguments });
            }
        }
    }
    Ok(calls)
}

/// Those before another program's, or before a placeholder such as `FILE` or `[ID]` and its flag.
fn arguments(text: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(text.split(" -- ").next()?)?;
    let is_placeholder = |word: &String| {
        word.starts_with(|c: char| c.is_uppercase() || c == '[' || c == '…') && !word.contains(char::is_lowercase)
    };
    if let Some(first) = words.iter().position(is_placeholder) {
        words.truncate(first);
        words.pop_if(|last| last.starts_with('-'));
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_found_in_prose_and_in_blocks_without_the_shells_syntax_or_placeholders() {
        let text = "`coracle up --from FILE` or `cargo xtask record [FILTER]`\n\
                    ```sh\nA=$(coracle envtest 'a b') go test\ncoracle run \\\n --nodes 1 -- sh\ncoracle ui # x\n```";
        let calls = calls_in(&[Page::parse("page", text).unwrap()]).unwrap();
        let found: Vec<_> = calls.iter().map(|call| call.arguments.join(",")).collect();
        assert_eq!(found, ["envtest,a b", "run,--nodes,1", "ui", "up", "record"]);
    }
}
