//! Puts sequences to both servers, step by step.

use anyhow::Result;
use coracle_object::{Value, value};
use coracle_parity::{Client, Mask, Reply, Request};
use coracle_patch::merge_patch;

use super::lab::Lab;
use super::observe::{self, Observation};
use super::step::{Step, Verb};
use super::subject::{Fields, Subject};
use crate::differ::compare::ask;
use crate::differ::difference::Difference;
use crate::differ::trial;

#[derive(Default)]
pub struct Outcome {
    /// The first difference in behaviour, or else the first in wording, with the index of its step.
    pub difference: Option<(usize, Difference)>,
    pub steps: usize,
    pub accepted: usize,
    pub reviews: usize,
}

impl Outcome {
    pub fn differs_in_behaviour(&self) -> bool {
        self.difference.as_ref().is_some_and(|(_, difference)| !difference.is_wording)
    }
}

/// Changing a definition is slow, so the sequences that do it wait for one another, and it is changed once for all.
pub fn batch(lab: &Lab, subject: &Subject, sequences: &[&[Step]]) -> Result<Vec<Outcome>> {
    let mut players: Vec<Player> = sequences.iter().map(|steps| Player::new(lab, subject, steps)).collect();
    let mut waiting = Vec::new();
    for player in &mut players {
        if player.play_on()? {
            waiting.push(player);
        } else {
            player.clean_up()?;
        }
    }
    if !waiting.is_empty() {
        lab.redefine(subject, &subject.later_versions)?;
        waiting.iter_mut().try_for_each(|player| player.play_on().map(drop))?;
        lab.redefine(subject, subject.definition.at("spec.versions"))?;
        waiting.iter().try_for_each(|player| player.clean_up())?;
    }
    Ok(players.into_iter().map(|player| player.outcome).collect())
}

struct Player<'a> {
    lab: &'a Lab,
    subject: &'a Subject,
    steps: std::iter::Enumerate<std::slice::Iter<'a, Step>>,
    name: String,
    mask: Mask,
    /// The newest resourceVersion that each server has shown.
    latest: [u64; 2],
    outcome: Outcome,
}

impl<'a> Player<'a> {
    fn new(lab: &'a Lab, subject: &'a Subject, steps: &'a [Step]) -> Player<'a> {
        let name = lab.fresh_name();
        let mut mask = Mask::sparing(steps.iter().map(|step| step.body.to_string()).collect());
        mask.alias(&name, "$name".to_owned());
        Player {
            lab,
            subject,
            steps: steps.iter().enumerate(),
            name,
            mask,
            latest: [0; 2],
            outcome: Outcome::default(),
        }
    }

    fn fill(&self, text: &str) -> String {
        trial::fill(&text.replace("$name", &self.name), &self.subject.namespace)
    }

    /// Tells whether it has stopped for the definition to be changed.
    fn play_on(&mut self) -> Result<bool> {
        while let Some((index, step)) = self.steps.next() {
            if step.verb == Verb::Redefine {
                return Ok(true);
            }
            let difference = match (self.observe(0, step)?, self.observe(1, step)?) {
                (_, None) => Some(Difference::unanswered()),
                // Upstream's handler has panicked, and nobody knows what it has stored.
                (None, _) => break,
                (Some(upstream), Some(coracle)) => {
                    self.outcome.steps += 1;
                    self.outcome.accepted += usize::from(upstream.reply.is_success());
                    self.outcome.reviews += upstream.reviews.len();
                    observe::difference([&upstream, &coracle], &self.mask)
                }
            };
            match difference {
                Some(difference) if difference.is_wording => {
                    self.outcome.difference.get_or_insert((index, difference));
                }
                Some(difference) => {
                    self.outcome.difference = Some((index, difference));
                    break;
                }
                None => {}
            }
        }
        Ok(false)
    }

    fn observe(&mut self, server: usize, step: &Step) -> Result<Option<Observation>> {
        let mut reply = self.send(self.lab.clients()[server], step)?;
        // A review's answer may be in any order.
        if let (Some(reply), Fields::BuiltIn(kind)) = (&mut reply, &self.subject.versions[step.version].fields) {
            kind.hidden
                .iter()
                .filter(|_| !self.subject.is_stored)
                .for_each(|path| reply.body.set_at(path, Value::Null));
        }
        let reviews = self.lab.webhooks.take_heard(server, &self.subject.namespace);
        Ok(reply.map(|reply| Observation::new(reply, reviews, &mut self.latest[server])))
    }

    fn send(&self, client: &Client, step: &Step) -> Result<Option<Reply>> {
        let mut body = step.body.clone();
        if matches!(step.verb, Verb::Replace | Verb::Edit) {
            let whole = Step { subresource: if step.subresource == "scale" { "scale" } else { "" }, ..step.clone() };
            let live = client.get(&self.fill(&whole.path(self.subject)))?;
            match step.verb {
                Verb::Edit if !live.is_success() => return Ok(Some(live)),
                Verb::Edit => body = merge_patch(&live.body, &body),
                _ => body.set_at("metadata.resourceVersion", live.body.at("metadata.resourceVersion")),
            }
        }
        ask(client, &step.request(self.subject, &body, |text| self.fill(text)))
    }

    /// Refusals are ignored: most mean that the object has gone.
    fn clean_up(&self) -> Result<()> {
        let path = self.fill(&format!("{}/$name", self.subject.collection(0)));
        let delete = Request::new("DELETE", format!("{path}?gracePeriodSeconds=0&propagationPolicy=Background"));
        let release = Request::new("PATCH", &path).json(&value!({ "metadata": { "finalizers": null } }));
        for client in self.lab.clients().into_iter().filter(|_| self.subject.is_stored) {
            if !client.send(&delete)?.body["metadata"]["finalizers"].is_zero() {
                client.send(&release)?;
            }
        }
        Ok(())
    }
}
