//! Splits a script into statements, and gathers those into cases.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Case, Statement, Step};

/// A line in the first column, the indented lines under it, and the answer under those.
pub(super) struct Block<'a> {
    /// Counted from 1.
    pub line: usize,
    pub head: &'a str,
    pub body: Vec<&'a str>,
    pub answer: Vec<String>,
}

impl Block<'_> {
    /// The index of the line that follows it.
    pub fn end(&self) -> usize {
        self.line + self.body.len() + self.answer.len()
    }
}

pub(super) fn cases(name: &str, file: &Path, lines: &[String]) -> Result<Vec<Case>> {
    // The first entry gathers what comes before any `case`, and each case starts as a copy of it.
    let mut cases = vec![Case { name: name.to_owned(), file: file.to_owned(), ..Case::default() }];
    for block in blocks(lines)? {
        add(&mut cases, &block).with_context(|| format!("line {}", block.line))?;
    }
    if cases.len() > 1 {
        cases.remove(0);
    }
    if let Some(empty) = cases.iter().find(|case| case.steps().next().is_none()) {
        bail!("{} makes no request", empty.name);
    }
    Ok(cases)
}

fn add(cases: &mut Vec<Case>, block: &Block) -> Result<()> {
    let (word, rest) = block.head.split_once(' ').unwrap_or((block.head, ""));
    if word == "case" {
        ensure!(cases[0].steps().next().is_none(), "only `cluster` and `let` may come before the first case");
        let name = format!("{}/{}", cases[0].name, rest.trim().replace([',', '\''], "").replace(' ', "_"));
        ensure!(cases.iter().all(|case| case.name != name), "an earlier case has this name");
        cases.push(Case { name, ..cases[0].clone() });
        return Ok(());
    }
    let case = cases.last_mut().context("no case")?;
    case.requests += &format!("{}\n{}\n", block.head, block.body.join("\n"));
    match word {
        "cluster" => rest.split_whitespace().try_for_each(|need| case.needs.add(need))?,
        "let" => {
            let (name, start) = rest.split_once('=').context("expected `let NAME = VALUE`")?;
            let value = format!("{}\n{}", start.trim(), block.body.join("\n"));
            case.statements.push(Statement::Let { line: block.line, name: name.trim().to_owned(), value });
        }
        _ => case.statements.push(Statement::Step(Box::new(Step::parse(block)?))),
    }
    Ok(())
}

fn blocks(lines: &[String]) -> Result<Vec<Block<'_>>> {
    let mut blocks: Vec<Block> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let open = blocks.last_mut().filter(|block| block.end() == index);
        match (line.chars().next(), open) {
            _ if line.trim().is_empty() => {}
            (Some('#'), _) => {}
            (Some('>'), Some(block)) => block.answer.push(line.get(2..).unwrap_or_default().to_owned()),
            (Some(' '), Some(block)) if block.answer.is_empty() => block.body.push(line),
            (Some('>' | ' '), _) => bail!("line {}: this must follow its request, with no line between", index + 1),
            _ => blocks.push(Block { line: index + 1, head: line, body: Vec::new(), answer: Vec::new() }),
        }
    }
    Ok(blocks)
}
