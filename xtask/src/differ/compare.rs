//! Puts a trial to both servers, and names the first way in which their answers differ.

use std::time::Duration;

use anyhow::Result;
use coracle_object::{Value, json};
use coracle_parity::{Client, Mask, Reply, Request, wait_until};

use super::difference::{self, Answer, Difference};
use super::kinds::{Kind, Seed};
use super::trial::{Trial, fill};

const PATIENCE: Duration = Duration::from_secs(15);

pub struct Servers<'a> {
    pub upstream: &'a Client,
    pub coracle: Option<&'a Client>,
    /// It has the same name on both.
    pub namespace: String,
}

pub struct Verdict {
    /// Why upstream refused, if it did.
    pub refusal: Option<String>,
    pub difference: Option<Difference>,
}

/// Seeds that really exist, until this is dropped.
pub struct Stored<'a>(Vec<(&'a Client, String)>);

impl<'a> Servers<'a> {
    pub fn clients(&self) -> impl Iterator<Item = &'a Client> + use<'a> {
        std::iter::once(self.upstream).chain(self.coracle)
    }

    pub fn store<'s>(&self, kind: &Kind, seeds: impl IntoIterator<Item = &'s Seed>) -> Result<Stored<'a>> {
        let mut stored = Stored(Vec::new());
        for seed in seeds.into_iter().filter(|seed| seed.is_stored()) {
            let object = json::from_slice(fill(&seed.object.to_string(), &self.namespace).as_bytes())?;
            let request = Request::new("POST", fill(&kind.collection(), &self.namespace)).json(&object);
            for client in self.clients() {
                let reply = client.send(&request)?;
                if reply.is_success() {
                    stored.0.push((client, fill(&kind.path_of(seed), &self.namespace)));
                } else {
                    eprintln!("a seed of {} was refused: {}", kind.name, reply.body["message"]);
                }
            }
        }
        // An update is judged against the stored status, so both sides must have theirs first.
        for (client, path) in stored.0.iter().filter(|_| !kind.awaited.is_empty()) {
            wait_until(PATIENCE, || Ok(client.get(path)?.body["status"].to_string().contains(&kind.awaited)))?;
        }
        Ok(stored)
    }

    /// There is no verdict on the few objects that make upstream's handler panic, as long as Coracle answers.
    pub fn judge(&self, trial: &Trial) -> Result<Option<Verdict>> {
        let request = trial.request(&self.namespace);
        let reply = ask(self.upstream, &request)?;
        let refusal = reply.as_ref().filter(|reply| !reply.is_success()).map(|reply| difference::gist(&reply.body));
        let Some(coracle) = self.coracle else { return Ok(reply.map(|_| Verdict { refusal, difference: None })) };
        let Some(ours) = ask(coracle, &request)? else {
            return Ok(Some(Verdict { refusal, difference: Some(Difference::unanswered()) }));
        };
        let Some(reply) = reply else { return Ok(None) };

        let mut mask = Mask::sparing(trial.object.to_string());
        mask.alias(&self.namespace, "$ns".to_owned());
        // The mask knows a generated suffix only after a hyphen.
        let prefix = trial.object["metadata"]["generateName"].str();
        for name in [&reply, &ours].map(|it| it.body.meta().name()) {
            if trial.object.meta().name().is_empty() && name.len() == prefix.len() + 5 && name.starts_with(prefix) {
                mask.alias(name, format!("{prefix}<generated>"));
            }
        }
        let answer = |reply: &Reply| Answer::new(reply, &mask, &trial.kind.hidden);
        let (expected, found) = (answer(&reply), answer(&ours));
        let mut difference = difference::between(&expected, &found, &Value::Null, &Value::Null);
        // What controllers wrote before the update is no fault of the update.
        if difference.is_some() && trial.update.is_some() && refusal.is_none() {
            let path = fill(&trial.kind.path_of(trial.seed), &self.namespace);
            let stored = |client: &Client| client.get(&path).map(|reply| answer(&reply).body);
            difference = difference::between(&expected, &found, &stored(self.upstream)?, &stored(coracle)?);
        }
        Ok(Some(Verdict { refusal, difference }))
    }
}

/// `None` if the server dropped this request and still answers others.
pub fn ask(client: &Client, request: &Request) -> Result<Option<Reply>> {
    client.send(request).map(Some).or_else(|_| client.get("/version").map(|_| None))
}

impl Drop for Stored<'_> {
    fn drop(&mut self) {
        // A name is free again only once controllers have taken their finalizers off.
        for (client, path) in &self.0 {
            let _ = client
                .send(&Request::new("DELETE", format!("{path}?propagationPolicy=Background&gracePeriodSeconds=0")));
        }
        for (client, path) in &self.0 {
            let _ = wait_until(PATIENCE, || Ok(!client.get(path)?.is_success()));
        }
    }
}
