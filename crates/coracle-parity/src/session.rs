//! Runs cases against one server.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_object::{Value, value};

use crate::answer::Exchange;
use crate::condition::holds;
use crate::script::{Statement, Step};
use crate::variables::Variables;
use crate::{Case, Client, Mask, Reply, Request, wait_until};

/// The lines of each step's answer.
pub type Answers = Vec<Vec<String>>;

/// How long a server's controllers may take.
#[derive(Clone, Copy)]
pub struct Pace {
    /// To do what a case waits for.
    pub patience: Duration,
    /// To do what a case expects them not to do.
    pub steady: Duration,
}

impl Pace {
    /// Its collector learns of a new kind only every 30 seconds.
    pub const UPSTREAM: Pace = Pace { patience: Duration::from_secs(75), steady: Duration::from_millis(1500) };
    pub const CORACLE: Pace = Pace { patience: Duration::from_secs(20), steady: Duration::from_millis(150) };
}

/// A namespace of its own on a server, and what was created there. Dropping it removes them all.
pub struct Session<'a> {
    client: &'a Client,
    pace: Pace,
    namespace: String,
    variables: Variables,
    mask: Mask,
    created: Vec<String>,
    is_legacy: bool,
}

impl<'a> Session<'a> {
    /// A name that no other run has. Its length and its place in the alphabet are always the same.
    pub fn fresh_namespace() -> String {
        format!("ns{:08x}", RandomState::new().hash_one(()) as u32)
    }

    /// Returns once Pods can be created in the new namespace.
    pub fn open(client: &'a Client, pace: Pace, namespace: String) -> Result<Session<'a>> {
        let mut variables = Variables::default();
        variables.set("ns", namespace.as_str().into());
        variables.set("group", format!("{namespace}.example.com").into());
        let mut session = Session {
            client,
            pace,
            namespace,
            variables,
            mask: Mask::default(),
            created: Vec::new(),
            is_legacy: false,
        };
        let create =
            Request::new("POST", "/api/v1/namespaces").json(&value!({ "metadata": { "name": &session.namespace } }));
        session.remember(&create, &client.expect(&create)?);
        session.await_object("serviceaccounts/default")?;
        Ok(session)
    }

    fn await_object(&self, object: &str) -> Result<()> {
        let path = format!("/api/v1/namespaces/{}/{object}", self.namespace);
        let came = wait_until(self.pace.patience, || Ok(self.client.get(&path)?.is_success()))?;
        ensure!(came, "a new namespace got no {object}");
        Ok(())
    }

    /// Runs a case in a session of its own, adding to `answers` until it ends or cannot go on.
    pub fn run(client: &Client, pace: Pace, case: &Case, answers: &mut Answers) -> Result<()> {
        let mut session = Session::open(client, pace, Session::fresh_namespace())?;
        session.is_legacy = case.needs.legacy_apis;
        // Otherwise it would turn up in a list or a watch on some runs only.
        if !session.is_legacy {
            session.await_object("configmaps/kube-root-ca.crt")?;
        }
        session.mask = Mask::sparing(case.requests.clone());
        session.mask.alias(&format!("{}.example.com", session.namespace), "$group".to_owned());
        session.mask.alias(&session.namespace, "$ns".to_owned());
        if case.needs.kubelet {
            let nodes = client.get("/api/v1/nodes")?.body;
            let node = nodes["items"][0].meta().name();
            session.variables.set("node", node.into());
            session.mask.alias(node, "$node".to_owned());
        }
        for statement in &case.statements {
            let (line, done) = match statement {
                Statement::Let { line, name, value } => {
                    (line, session.variables.value(value).map(|value| session.variables.set(name, value)))
                }
                Statement::Step(step) => (&step.line, session.take(step).map(|answer| answers.push(answer))),
            };
            done.with_context(|| format!("{}:{line}", case.file.display()))?;
        }
        Ok(())
    }

    fn take(&mut self, step: &Step) -> Result<Vec<String>> {
        let (request, object) = step.request(&self.variables)?;
        let mut reply = self.await_reply(step, &request)?;
        if reply.code == 201 {
            self.remember(&request, &reply.body);
        }
        if let (Some(name), Some(uid)) = (&step.save_as, reply.body["metadata"]["uid"].as_str()) {
            self.mask.alias(uid, format!("<uid of {name}>"));
        }
        let answer_to = |reply: &Reply| {
            let sent = object.as_ref().filter(|_| step.sends_object());
            Exchange { step, sent, reply, mask: &self.mask, variables: &self.variables }.answer()
        };
        let mut answer = answer_to(&reply)?;
        if step.steady
            && wait_until(self.pace.steady, || {
                reply = self.send(step, &request)?;
                Ok(answer_to(&reply)? != answer)
            })?
        {
            answer.push("but then:".to_owned());
            answer.extend(answer_to(&reply)?);
        }
        if let Some(name) = &step.save_as {
            self.variables.set(name, reply.body);
        }
        Ok(answer)
    }

    fn await_reply(&self, step: &Step, request: &Request) -> Result<Reply> {
        let (mut last, mut unmet) = (None, None);
        wait_until(self.pace.patience, || {
            let reply = last.insert(self.send(step, request)?);
            for condition in &step.until {
                if !holds(condition, reply, &self.variables)? {
                    unmet = Some(condition);
                    return Ok(false);
                }
            }
            unmet = None;
            Ok(true)
        })?;
        let reply = last.context("no request was sent")?;
        match unmet {
            Some(unmet) => anyhow::bail!(
                "`{unmet}` never held; the last reply was {} {:.2000}",
                reply.code,
                reply.body.to_string()
            ),
            None => Ok(reply),
        }
    }

    fn send(&self, step: &Step, request: &Request) -> Result<Reply> {
        let events = step.events.unwrap_or(usize::MAX);
        let reply = if step.is_watch() { self.client.watch(request, events) } else { self.client.send(request) }?;
        Ok(if self.is_legacy { reply.in_any_release() } else { reply })
    }

    fn remember(&mut self, request: &Request, created: &Value) {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        if created["metadata"]["uid"].is_set() && !query.contains("dryRun=") {
            let name = created["metadata"]["name"].str();
            self.created.push(if request.method == "POST" { format!("{path}/{name}") } else { path.to_owned() });
        }
    }
}

/// A namespace that cannot finish deleting would keep a long-lived server's controllers busy for ever.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        let release = value!({ "metadata": { "finalizers": null } });
        for path in self.created.iter().rev() {
            // Failures are ignored: most mean that the object has gone.
            if path.strip_prefix("/api/v1/namespaces/").is_some_and(|name| !name.contains('/')) {
                let _ = self.client.send(&Request::new("DELETE", format!("{path}/pods?gracePeriodSeconds=0")));
            }
            let deleted = self.client.send(&Request::new("DELETE", format!("{path}?propagationPolicy=Background")));
            let is_ours = |finalizer: &str| !finalizer.contains("k8s.io");
            if deleted.is_ok_and(|reply| reply.body["metadata"]["finalizers"].strings().any(is_ours)) {
                let _ = self.client.send(&Request::new("PATCH", path).json(&release));
            }
        }
    }
}
