//! The commands in the README, `CONTRIBUTING.md` and `docs/`. `docs/development.md` describes the marks that steer this.

mod mentions;
mod page;
mod terminal;

use anyhow::{Context, Result, ensure};

use self::page::{Block, Pace, Page};
use self::terminal::Terminal;
use crate::cluster::Coracle;
use crate::parallel;

pub fn their_shell_blocks_run(coracle: &Coracle) -> Result<()> {
    run_blocks(coracle, Pace::Quick, 3)
}

/// One at a time, since they compile, and listen on the ports that the docs name.
pub fn their_slow_blocks_run(coracle: &Coracle) -> Result<()> {
    run_blocks(coracle, Pace::Slow, 1)
}

/// Also those in running text, and in blocks that are not run.
pub fn every_command_that_they_name_exists(coracle: &Coracle) -> Result<()> {
    let pages = Page::all()?;
    let calls = mentions::calls_in(&pages)?;
    all_succeed(parallel::map(2, &calls, |call| call.parse(coracle)))
}

fn run_blocks(coracle: &Coracle, pace: Pace, threads: usize) -> Result<()> {
    let (pages, terminal) = (Page::all()?, Terminal::new(coracle)?);
    let blocks = pages.iter().flat_map(|page| page.blocks.iter().map(move |block| (page, block)));
    let chosen: Vec<_> = blocks.filter(|(_, block)| block.pace() == Some(pace)).collect();
    let run = |(page, block): &(&Page, &Block)| {
        let outcome = terminal.run(page, block).and_then(|printed| check_output(block, &printed));
        outcome.with_context(|| format!("{}:{}", page.name, block.line))
    };
    all_succeed(parallel::map(threads, &chosen, run))
}

/// Names and ages differ from run to run, so a transcript is held to its first line, without the figures.
fn check_output(block: &Block, printed: &str) -> Result<()> {
    let letters = |line: &str| line.replace(|c: char| !c.is_alphabetic(), "");
    let Some(shown) = block.shown_output().find(|line| !letters(line).is_empty()) else { return Ok(()) };
    ensure!(printed.lines().any(|line| letters(line) == letters(shown)), "it did not print `{shown}`:\n{printed}");
    Ok(())
}

fn all_succeed(outcomes: Vec<Result<()>>) -> Result<()> {
    let count = outcomes.len();
    ensure!(count > 0, "no commands were found in the docs");
    let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{} of {count} failed:\n\n{}", failures.len(), failures.join("\n\n"));
    Ok(())
}
