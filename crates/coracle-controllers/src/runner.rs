//! The only part with I/O: feeds the engine, sends its actions through the API, and sleeps for it.

mod aggregated;
mod backlog;
mod kinds;
mod pace;
pub(crate) mod requests;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use coracle_api::Api;
use coracle_object::resources::{API_SERVICES, NODES, SERVICE_ACCOUNTS};
use coracle_object::time::Timestamp;
use coracle_store::Premise;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::future::OptionFuture;
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;

use self::aggregated::News;
use self::backlog::Backlog;
use self::kinds::KnownKinds;
use self::pace::Pace;
use self::requests::carry_out;
use crate::Config;
use crate::engine::{Commit, Engine};
use crate::nodes::groups::Member;
use crate::nodes::simulated;
use crate::steering::{Idle, Question, SteeringReceiver};

/// Runs the controllers until the future is dropped. They count as busy from this call, before it is first polled.
pub fn run(api: Arc<Api>, config: Config) -> BoxFuture<'static, ()> {
    let steering = SteeringReceiver::take(config.steering.clone());
    Box::pin(async move {
        // Before the steering is dropped, so that nobody is told that all is idle.
        if let Err(panic) = AssertUnwindSafe(drive(api, &config, &steering)).catch_unwind().await {
            config.steering.report_panic("every controller", &*panic);
        }
    })
}

async fn drive(api: Arc<Api>, config: &Config, steering: &SteeringReceiver) {
    let (snapshot, mut feed) = api.store().subscribe();
    let objects = snapshot.into_iter().filter_map(|change| commit(change).into_item()).collect();
    let mut kinds = KnownKinds { catalog: api.catalog(), aggregated: FxHashMap::default() };
    let mut engine = Engine::new(config, objects, api.store().revision(), &kinds, api.now());
    let ((sender, mut elsewhere), api_services_changed) = (mpsc::unbounded_channel(), Arc::new(Notify::new()));
    let mut following = JoinSet::new();
    if config.controllers.runs("collector") || config.controllers.runs("resource-quotas") {
        following.spawn(aggregated::follow(api.clone(), api_services_changed.clone(), sender));
    }
    let (mut running, mut users) = (JoinSet::new(), FxHashMap::default());
    let (mut backlog, mut questions) = (Backlog::default(), Vec::new());
    let mut pace = Pace::new();
    loop {
        for task in engine.poll(&kinds, api.now()) {
            let user = users.entry(task.spec.account).or_insert_with(|| Arc::new(task.spec.user()));
            let served = kinds.served_elsewhere(&task.action.resource).cloned().map(Box::new);
            running.spawn(Premise::inherited_by(carry_out(api.clone(), user.clone(), task, served)));
        }
        let next_wake = engine.next_wake().into_iter().chain(backlog.next_due()).min();
        for question in std::mem::take(&mut questions) {
            match question {
                Question::WhenIdle(answer) if running.is_empty() && next_wake.is_none_or(|time| time > api.now()) => {
                    let is_behind = backlog.has_news();
                    // What is held back may be just what a routine look would find.
                    let next_stop = if backlog.next_due().is_some() { next_wake } else { engine.next_stop() };
                    let _ = answer.send(Idle { next_wake, next_stop, is_behind });
                }
                Question::WhenIdle(ref answer) if answer.is_closed() => {}
                Question::WhenIdle(_) => questions.push(question),
                Question::WhatIsLeft(horizon, answer) => {
                    let behind = backlog.has_news().then(|| "a controller-lag fault holds changes back".to_owned());
                    let _ = answer.send(behind.into_iter().chain(engine.unfinished(horizon)).collect());
                }
            }
        }
        let (mut change, mut finished, mut news) = (None, None, None);
        let alarm = next_wake.map_or_else(|| std::future::pending().boxed(), |time| api.clock().sleep_until(time));
        let report = OptionFuture::from(config.runtime.as_ref().map(|runtime| runtime.next_report()));
        let pause = pace.pause(running.is_empty() && questions.is_empty());
        let next_change = async {
            OptionFuture::from(pause.map(tokio::time::sleep)).await;
            feed.recv().await
        };
        tokio::select! {
            next = next_change => change = next,
            Some(next) = running.join_next() => finished = Some(next),
            Some(next) = elsewhere.recv() => news = Some(next),
            Some(report) = report => engine.hear(report),
            () = alarm => {}
            () = steering.changed() => {}
        }
        // The feed is read last, so that it holds every write that came before a question or an outcome.
        questions.extend(steering.questions());
        let finished: Vec<_> = finished.into_iter().chain(std::iter::from_fn(|| running.try_join_next())).collect();
        // Whatever has piled up is taken in together, so that a key is planned once for all of it.
        let (waiting, now) = (feed.len(), api.now());
        kinds.catalog = api.catalog();
        let changes = change.into_iter().chain(std::iter::from_fn(|| feed.try_recv().ok()).take(waiting));
        backlog.receive(changes, steering.lag(), now);
        while let Some(change) = backlog.pop_due(now) {
            if change.resource == API_SERVICES {
                api_services_changed.notify_one();
            }
            engine.apply(commit(change), &kinds, now);
        }
        let waiting = elsewhere.len();
        for news in news.into_iter().chain(std::iter::from_fn(|| elsewhere.try_recv().ok()).take(waiting)) {
            take_in(news, &mut engine, &mut kinds, now);
        }
        for (task, done) in finished.into_iter().flatten() {
            engine.complete(task, done);
        }
    }
}

fn take_in(news: News, engine: &mut Engine, kinds: &mut KnownKinds, now: Timestamp) {
    match news {
        News::Change(commit) => {
            kinds.aggregated.entry(commit.resource.clone()).or_default();
            return engine.show(commit, kinds, now);
        }
        News::Listed(served) => kinds.aggregated.insert(served.resource.clone(), Some(served)),
        News::Withdrawn(resource) => kinds.aggregated.insert(resource, None),
    };
    engine.kinds_changed(kinds, now);
}

/// Whether the simulated nodes can take Pods, and the `default` ServiceAccount is there for them if it is to be.
pub fn is_ready(api: &Api, config: &Config) -> bool {
    let has_started = |member: Member| {
        api.stored(&NODES, "", &member.name()).is_some_and(|node| simulated::is_in_place(&node.value, member))
    };
    config.node_groups.members(config.nodes).into_iter().rev().all(has_started)
        && (!config.controllers.runs("service-accounts")
            || config.original.is_some()
            || api.stored(&SERVICE_ACCOUNTS, "default", "default").is_some())
}

pub(crate) fn commit(change: coracle_store::Change) -> Commit {
    let coracle_store::Change { resource, key, revision, new, .. } = change;
    Commit { resource, key, revision, object: new.map(|object| object.value.clone()) }
}
