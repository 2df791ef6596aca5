//! The one watch of the prefix, which applies each transaction to memory.

use std::convert::Infallible;

use bytes::Bytes;
use coracle_object::Value;
use futures_util::{StreamExt as _, stream};

use super::layout::Place;
use super::member::Member;
use super::messages::{Empty, Event, Operation, Txn, WatchReply, WatchRequest, WatchStart};
use super::{Shared, Trouble};

impl Shared {
    pub async fn watch(&self, member: &Member) -> Result<Infallible, Trouble> {
        // Several releases drop a delete that is both a watch's first revision and the one last compacted. So a watch
        // that has something to catch up on starts a revision early, and is told of the compaction instead.
        let is_current = self.latest_of(member).await? == self.replica.revision();
        let start_revision = self.layout.in_etcd(self.replica.revision()) + u64::from(is_current);
        let (key, range_end) = self.layout.paths.everything();
        let start = WatchRequest { create: Some(WatchStart { key, range_end, start_revision }), progress: None };
        let (ask, mut asked) = tokio::sync::mpsc::channel(1);
        let mut replies =
            member.watch(stream::iter([start]).chain(stream::poll_fn(move |cx| asked.poll_recv(cx)))).await?;
        let read = async {
            loop {
                let reply = replies.message().await?;
                self.take_in(reply.ok_or_else(|| Trouble::Member("it ended the watch".to_owned()))?)?;
            }
        };
        // The watch hears nothing of revisions that keys outside the prefix make.
        let prompt = async {
            loop {
                if member.reports_progress() {
                    self.progress.wanted.notified().await;
                    let _ = ask.try_send(WatchRequest { create: None, progress: Some(Empty {}) });
                } else {
                    self.progress.overdue.notified().await;
                    let touch = Operation::put(self.layout.paths.topic("progress"), Bytes::new());
                    let _ = member.txn(Txn { compare: Vec::new(), success: vec![touch] }).await;
                }
            }
        };
        tokio::select! {
            ended = read => ended,
            ended = prompt => ended,
        }
    }

    fn take_in(&self, reply: WatchReply) -> Result<(), Trouble> {
        if reply.compact_revision != 0 {
            return Err(Trouble::Gap("it has compacted changes that this server had not seen".to_owned()));
        }
        if reply.canceled {
            return Err(Trouble::Member(format!("it canceled the watch: {}", reply.cancel_reason)));
        }
        let applied = reply
            .events
            .chunk_by(|one, next| one.kv.mod_revision == next.kv.mod_revision)
            .try_for_each(|transaction| self.apply(transaction));
        if reply.events.is_empty() && !reply.created {
            self.replica.skip_to(self.layout.in_store(reply.header.revision));
        }
        self.progress.wake_up_to(self.replica.revision());
        applied
    }

    fn apply(&self, transaction: &[Event]) -> Result<(), Trouble> {
        let revision = self.layout.in_store(transaction[0].kv.mod_revision);
        if revision <= self.replica.revision() {
            return Ok(());
        }
        let mut changed = None;
        for event in transaction {
            match self.layout.paths.place(&event.kv.key) {
                Place::Topic(name) => self.progress.move_topic(name, revision),
                Place::Object(resource, key) if changed.is_none() => changed = Some((resource, key, event)),
                // A watcher resumes after a revision, so it could not be told of half of one.
                Place::Object(..) | Place::Label => {
                    return Err(Trouble::Gap("another program has changed the cluster's keys".to_owned()));
                }
                Place::Unknown => {}
            }
        }
        let Some((resource, key, event)) = changed else {
            self.replica.skip_to(revision);
            return Ok(());
        };
        let collection = self.replica.collection(&resource);
        let own = self.in_flight.lock().get(&event.kv.value).cloned();
        let value = if event.is_delete || own.is_some() {
            own
        } else {
            let previous = collection.get(&key);
            Some(self.decode(&resource, &key, &event.kv, previous.as_ref().map_or(Value::null(), |old| &old.value))?)
        };
        self.replica.publisher().publish(&collection, key, value, revision);
        Ok(())
    }
}
