//! A Markdown page's fenced blocks, each with the marks in the comments right above it.

use std::fs;

use anyhow::{Context, Result, bail, ensure};

use crate::shell;

const SHELLS: [&str; 5] = ["", "sh", "bash", "shell", "zsh"];
const PROMPT: &str = "$ ";

pub struct Page {
    pub name: String,
    pub blocks: Vec<Block>,
    /// All that is outside the blocks.
    pub prose: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Quick,
    Slow,
}

#[derive(Default, PartialEq)]
pub struct Block {
    pub line: usize,
    language: String,
    pub text: String,
    is_left_out: bool,
    is_slow: bool,
    pub file: Option<String>,
    pub given: Vec<String>,
    pub then: Vec<String>,
}

impl Block {
    /// What a reader types: all of a shell block, and of any other the lines after a prompt.
    pub fn script(&self) -> String {
        let typed = |line| if self.is_shell() { Some(line) } else { str::strip_prefix(line, PROMPT) };
        self.text.split_inclusive('\n').filter_map(typed).collect()
    }

    pub fn shown_output(&self) -> impl Iterator<Item = &str> {
        let is_transcript = self.text.starts_with(PROMPT);
        self.text.lines().filter(move |line| is_transcript && !line.starts_with(PROMPT))
    }

    /// None for a block that is not run.
    pub fn pace(&self) -> Option<Pace> {
        let has_commands = !self.script().is_empty() || !self.then.is_empty();
        (has_commands && !self.is_left_out).then_some(if self.is_slow { Pace::Slow } else { Pace::Quick })
    }

    fn is_shell(&self) -> bool {
        SHELLS.contains(&self.language.as_str()) && !self.text.starts_with(PROMPT)
    }

    fn mark(&mut self, mark: &str) -> Result<()> {
        match mark.split_once(": ") {
            Some(("not run", _reason)) => self.is_left_out = true,
            Some(("slow", _reason)) => self.is_slow = true,
            Some(("file", name)) => self.file = Some(name.to_owned()),
            Some(("given", commands)) => self.given.push(commands.to_owned()),
            Some(("then", commands)) => self.then.push(commands.to_owned()),
            _ => bail!("`{mark}` is no mark; write `not run: WHY`, `slow: WHY`, `file: NAME`, `given: …` or `then: …`"),
        }
        Ok(())
    }
}

impl Page {
    pub fn all() -> Result<Vec<Page>> {
        let mut names = vec!["README.md".to_owned(), "CONTRIBUTING.md".to_owned()];
        for entry in fs::read_dir(shell::root().join("docs"))? {
            names.push(format!("docs/{}", entry?.file_name().display()));
        }
        names.sort();
        names.iter().filter(|name| name.ends_with(".md")).map(|name| Page::parse(name, &shell::read(name)?)).collect()
    }

    pub fn parse(name: &str, text: &str) -> Result<Page> {
        let mut page = Page { name: name.to_owned(), blocks: Vec::new(), prose: String::new() };
        let (mut lines, mut next) = (text.lines().zip(1..), Block::default());
        while let Some((line, number)) = lines.next() {
            let (bare, place) = (line.trim(), format!("{name}:{number}"));
            if let Some(mark) = bare.strip_prefix("<!-- ").and_then(|rest| rest.strip_suffix(" -->")) {
                next.mark(mark).context(place)?;
            } else if let Some(language) = bare.strip_prefix("```") {
                let indent = &line[..line.len() - line.trim_start().len()];
                let inside = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```");
                let text = inside.map(|line| line.strip_prefix(indent).unwrap_or(line).to_owned() + "\n").collect();
                page.blocks.push(Block {
                    line: number,
                    language: language.to_owned(),
                    text,
                    ..std::mem::take(&mut next)
                });
            } else {
                ensure!(next == Block::default(), "{place}: a mark must stand right above its block");
                page.prose += &format!("{line} ");
            }
        }
        Ok(page)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_with_commands_is_run_unless_a_mark_says_why_not() {
        let text =
            "```sh\na\n```\n<!-- not run: needs root -->\n```sh\nb\n```\n  ```text\n  $ c\n  d\n  ```\n```yaml\ne\n```";
        let blocks = Page::parse("page", text).unwrap().blocks;
        let paces: Vec<_> = blocks.iter().map(Block::pace).collect();
        assert_eq!(paces, [Some(Pace::Quick), None, Some(Pace::Quick), None]);
        assert_eq!((blocks[2].script().as_str(), blocks[2].shown_output().next()), ("c\n", Some("d")));
    }

    #[test]
    fn a_mark_without_a_reason_or_without_a_block_is_refused() {
        assert!(Page::parse("page", "<!-- not run -->\n```sh\na\n```").is_err());
        assert!(Page::parse("page", "<!-- not run: slow -->\ntext\n```sh\na\n```").is_err());
    }
}
