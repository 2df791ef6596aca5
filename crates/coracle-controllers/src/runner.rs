//! The only part with I/O: feeds the engine, sends its actions through the API, and sleeps for it.

mod backlog;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use coracle_api::{Api, Catalog, DeleteOptions, Patch, Reply, Request};
use coracle_object::{Status, User, Value};
use coracle_ownership::DeleteRequest;
use coracle_store::Premise;
use futures_util::FutureExt;
use rustc_hash::FxHashMap;
use tokio::task::JoinSet;

use self::backlog::Backlog;
use crate::Config;
use crate::engine::{Action, Commit, Done, Engine, Kind, Kinds, Task, Verb};
use crate::nodes::groups::Member;
use crate::nodes::simulated;
use crate::steering::{Helm, Idle, Question};
use coracle_object::resources::{NODES, SERVICE_ACCOUNTS};

/// Runs the controllers until the future is dropped. They count as busy from this call, before it is first polled.
pub fn run(api: Arc<Api>, config: Config) -> impl Future<Output = ()> {
    let helm = Helm::take(config.steering.clone());
    async move {
        // Before the helm is dropped, so that nobody is told that all is idle.
        if let Err(panic) = AssertUnwindSafe(drive(api, &config, &helm)).catch_unwind().await {
            config.steering.report_panic("every controller", &*panic);
        }
    }
}

async fn drive(api: Arc<Api>, config: &Config, helm: &Helm) {
    let (snapshot, mut feed) = api.store().subscribe();
    let objects = snapshot.into_iter().filter_map(|change| commit(change).into_item()).collect();
    let mut engine = Engine::new(config, objects, api.store().revision(), &*api.catalog(), api.now());
    let (mut running, mut users) = (JoinSet::new(), FxHashMap::default());
    let (mut backlog, mut questions) = (Backlog::default(), Vec::new());
    loop {
        for task in engine.poll(&*api.catalog(), api.now()) {
            let user = users.entry(task.spec.account).or_insert_with(|| Arc::new(task.spec.user()));
            running.spawn(Premise::inherited_by(carry_out(api.clone(), user.clone(), task)));
        }
        let next_wake = engine.next_wake().into_iter().chain(backlog.next_due()).min();
        for question in std::mem::take(&mut questions) {
            match question {
                Question::WhenIdle(answer) if running.is_empty() && next_wake.is_none_or(|time| time > api.now()) => {
                    let _ = answer.send(Idle { next_wake, is_behind: backlog.has_news() });
                }
                Question::WhenIdle(ref answer) if answer.is_closed() => {}
                Question::WhenIdle(_) => questions.push(question),
                Question::WhatIsLeft(horizon, answer) => {
                    let behind = backlog.has_news().then(|| "a controller-lag fault holds changes back".to_owned());
                    let _ = answer.send(behind.into_iter().chain(engine.unfinished(horizon)).collect());
                }
            }
        }
        let (mut change, mut finished) = (None, None);
        let alarm = next_wake.map_or_else(|| std::future::pending().boxed(), |time| api.clock().sleep_until(time));
        tokio::select! {
            next = feed.recv() => change = next,
            Some(next) = running.join_next() => finished = Some(next),
            () = alarm => {}
            () = helm.rung() => {}
        }
        // The feed is read last, so that it holds every write that came before a question or an outcome.
        questions.extend(helm.questions());
        let finished: Vec<_> = finished.into_iter().chain(std::iter::from_fn(|| running.try_join_next())).collect();
        // Whatever has piled up is taken in together, so that a key is planned once for all of it.
        let (waiting, catalog, now) = (feed.len(), api.catalog(), api.now());
        let changes = change.into_iter().chain(std::iter::from_fn(|| feed.try_recv().ok()).take(waiting));
        backlog.receive(changes, helm.lag(), now);
        while let Some(change) = backlog.pop_due(now) {
            engine.apply(commit(change), &*catalog, now);
        }
        for (task, done) in finished.into_iter().flatten() {
            engine.complete(task, done);
        }
    }
}

/// Whether the simulated nodes can take Pods, and the `default` ServiceAccount is there for them if it is to be.
pub fn is_ready(api: &Api, config: &Config) -> bool {
    let has_started = |member: Member| {
        api.stored(&NODES, "", &member.name()).is_some_and(|node| simulated::is_in_place(&node.value, member))
    };
    config.node_groups.members(config.nodes).into_iter().rev().all(has_started)
        && (!config.controllers.runs("service-accounts")
            || api.stored(&SERVICE_ACCOUNTS, "default", "default").is_some())
}

fn commit(change: coracle_store::Change) -> Commit {
    let coracle_store::Change { resource, key, revision, new, .. } = change;
    Commit { resource, key, revision, object: new.map(|object| object.value.clone()) }
}

impl Kinds for Catalog {
    fn serves(&self, resource: &coracle_object::GroupResource) -> bool {
        self.preferred(resource).is_some()
    }

    fn resolve(&self, api_version: &str, kind: &str) -> Option<Kind> {
        // Upstream's collector knows each kind in lower case too.
        let in_lower_case = || {
            let mut served = self.resources().iter().filter(|resource| resource.api_version == api_version);
            served.find(|resource| resource.info.kind.to_lowercase() == kind).cloned()
        };
        let resource = self.for_kind(api_version, kind).or_else(in_lower_case)?;
        Some(Kind { resource: resource.stored_name().clone(), namespaced: resource.info.namespaced })
    }

    fn type_warnings(&self, policy: &Value) -> Vec<Value> {
        coracle_api::type_warnings(self, policy)
    }
}

async fn carry_out(api: Arc<Api>, user: Arc<User>, task: Task) -> (Task, Done) {
    let sent = AssertUnwindSafe(send(&api, user, task.spec.field_manager, &task.action)).catch_unwind().await;
    let result = sent.unwrap_or_else(|_| Err(Status::internal("the request panicked")));
    let revision = match &result {
        Ok(reply) => reply.revision,
        // A write that timed out may have been committed all the same.
        Err(refusal) if refusal.code >= 500 => api.store().revision(),
        Err(_) => 0,
    };
    let name = |reply: Reply| reply.object.value["metadata"]["name"].as_str().unwrap_or(task.action.key.name()).into();
    let done = Done { outcome: result.map(name), revision, now: api.now() };
    (task, done)
}

async fn send(api: &Api, user: Arc<User>, manager: &str, action: &Action) -> Result<Reply, Status> {
    let Action { resource, key, subresource, uid, revision, verb, .. } = action;
    let served = api.catalog().preferred(resource).ok_or_else(|| Status::not_found(resource, key.name()))?;
    let name = if matches!(verb, Verb::Create(_)) && subresource.is_empty() { "" } else { key.name() };
    let request = Request::new(user, served, key.namespace(), name).through(subresource).managed_by(manager);
    let request = request.deaf_to_warnings();
    let version = revision.map(|revision| revision.to_string());
    let guarded = |body: &Value| {
        let mut body = body.clone();
        body.set_at("metadata.uid", uid.as_ref());
        body.set_at("metadata.resourceVersion", version.as_ref());
        body
    };
    match verb {
        Verb::Create(object) => api.create(&request, object.clone()).await,
        Verb::Update(object) => api.update(&request, guarded(object)).await,
        Verb::Patch(patch) => api.patch(&request, &Patch::Merge(guarded(patch).into())).await,
        &Verb::Delete { propagation, grace_seconds } => {
            let options = DeleteOptions {
                request: DeleteRequest { propagation, grace_seconds, orphan_dependents: None },
                uid: uid.clone(),
                resource_version: version.map(Into::into),
            };
            api.delete(&request, &options).await
        }
        Verb::Ask(inquiry) => {
            inquiry.resolve(
                Box::pin(crate::outside::answer(api, request.user.clone(), manager, key, &inquiry.question)).await,
            );
            Ok(Reply { code: 200, revision: 0, object: coracle_store::Object::unstored(Value::Null) })
        }
        Verb::Confirm => {
            api.catch_up().await?;
            let object = api.get(&request).await?;
            action.confirmed_by(&object.value).map(|()| Reply { code: 200, revision: 0, object })
        }
    }
}
