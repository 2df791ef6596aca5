//! Disagreements, grouped by cause, with one small example of each.

use std::collections::BTreeSet;

use anyhow::Result;
use coracle_parity::readable;

use super::compare::{Servers, Verdict};
use super::difference::Difference;
use super::shrink::shrink;
use super::trial::Trial;

pub struct Finding<'a> {
    pub example: Trial<'a>,
    pub difference: Difference,
    count: usize,
    kinds: BTreeSet<&'a str>,
}

#[derive(Default)]
pub struct Findings<'a> {
    shown: Vec<Finding<'a>>,
    others: Vec<Finding<'a>>,
}

impl<'a> Findings<'a> {
    pub fn add(&mut self, trial: &Trial<'a>, verdict: Verdict) {
        let Some(difference) = verdict.difference else { return };
        let kind = trial.kind.resource.kind.as_str();
        let Some(known) = self.shown.iter_mut().find(|finding| finding.difference.cause == difference.cause) else {
            return self.shown.push(Finding { example: trial.clone(), difference, count: 1, kinds: [kind].into() });
        };
        known.count += 1;
        known.kinds.insert(kind);
        // A create needs nothing stored.
        if known.example.update.is_some() && trial.update.is_none() {
            (known.example, known.difference) = (trial.clone(), difference);
        }
    }

    pub fn keep_commonest(&mut self, count: usize) {
        self.shown.sort_by_key(|finding| (finding.difference.is_wording, std::cmp::Reverse(finding.count)));
        self.others = self.shown.split_off(count.min(self.shown.len()));
    }

    pub fn shrink(&mut self, servers: &Servers) -> Result<()> {
        for Finding { example, difference, .. } in &mut self.shown {
            let _stored = servers.store(example.kind, example.update.map(|_| example.seed))?;
            example.object = shrink(&example.seed.object, example.object.clone(), |object| {
                let found = servers
                    .judge(&Trial { object: object.clone(), ..example.clone() })?
                    .and_then(|verdict| verdict.difference);
                Ok(found.filter(|found| found.cause == difference.cause).map(|found| *difference = found).is_some())
            })?;
        }
        Ok(())
    }

    pub fn examples(&self) -> &[Finding<'a>] {
        &self.shown
    }

    pub fn print(&self) {
        for finding in &self.shown {
            println!("\n{}", finding.heading());
            if finding.example.update.is_some() {
                println!("given {}", readable(&finding.example.seed.object));
            }
            println!("{}", finding.example.describe());
            for (server, lines) in ["upstream", "Coracle "].iter().zip(&finding.difference.sides) {
                lines.iter().for_each(|line| println!("  {server}  {:.1500}", line.replace('\n', "\\n")));
            }
        }
        if !self.others.is_empty() {
            println!("\nother causes, which a larger --show would print in full:");
            self.others.iter().for_each(|finding| println!("{}", finding.heading()));
        }
    }
}

impl Finding<'_> {
    fn heading(&self) -> String {
        let kinds: Vec<&str> = self.kinds.iter().copied().take(4).collect();
        let more = if self.kinds.len() > kinds.len() { ", …" } else { "" };
        format!("## {} × {} ({}{more})", self.count, self.difference.cause, kinds.join(", "))
    }
}
