//! Reading everything under the prefix into memory.

use std::time::Duration;

use bytes::Bytes;
use coracle_object::{GroupResource, Key, Value};
use tokio::time::timeout;
use tonic::Code;

use super::layout::Place;
use super::member::Member;
use super::messages::{KeyValue, Range};
use super::{Shared, Trouble};
use crate::{Entry, Object, Snapshot};

const PAGE_KEYS: u64 = 512;
/// How many revisions a starting server goes back, so that watches and lists that began elsewhere can go on here.
/// etcd replays about 10,000 a second.
const HISTORY: u64 = 5000;
const HISTORY_TIME: Duration = Duration::from_secs(10);

impl Shared {
    /// Fills memory up to `latest`, with as much recent history after `first` as can be had.
    pub async fn load_with_history(&self, member: &Member, first: u64, latest: u64) -> Result<(), Trouble> {
        let start = self.oldest_held(member, first.max(latest.saturating_sub(HISTORY)), latest).await?;
        if start < latest && self.load(member, start).await.is_ok() {
            let replay = async {
                tokio::select! {
                    _ = self.watch(member) => {}
                    _ = self.reach(latest) => {}
                }
            };
            if timeout(HISTORY_TIME, replay).await.is_ok() && self.replica.revision() >= latest {
                return Ok(());
            }
        }
        // The past may be under an encryption key that has since been dropped.
        self.reload(member).await
    }

    /// The first revision from `oldest` on that has not been compacted.
    async fn oldest_held(&self, member: &Member, mut oldest: u64, mut held: u64) -> Result<u64, Trouble> {
        let mut guess = oldest;
        while oldest < held {
            match member.get(self.layout.paths.label(), self.layout.in_etcd(guess)).await {
                Ok(_) => held = guess,
                Err(refusal) if refusal.code() == Code::OutOfRange => oldest = guess + 1,
                Err(refusal) => return Err(refusal.into()),
            }
            guess = oldest.midpoint(held);
        }
        Ok(held)
    }

    pub async fn reload(&self, member: &Member) -> Result<(), Trouble> {
        self.load(member, self.latest_of(member).await?).await
    }

    async fn load(&self, member: &Member, revision: u64) -> Result<(), Trouble> {
        let (mut next, range_end) = self.layout.paths.objects();
        let (mut entries, in_etcd) = (Vec::<Entry>::new(), self.layout.in_etcd(revision));
        loop {
            let range = Range { key: next, range_end: range_end.clone(), limit: PAGE_KEYS, revision: in_etcd };
            let page = member.range(range).await?;
            for stored in &page.kvs {
                let Place::Object(resource, key) = self.layout.paths.place(&stored.key) else { continue };
                // Replicas sort next to each other, so this restores the sharing that they had when written.
                let neighbour = entries.last().map_or(Value::null(), |entry| &entry.object.value);
                let value = self.decode(&resource, &key, stored, neighbour)?;
                let object = Object::at_revision(value, self.layout.in_store(stored.mod_revision));
                entries.push(Entry { resource, key, object });
            }
            let Some(last) = page.kvs.last().filter(|_| page.more) else { break };
            next = Bytes::from([&last.key[..], b"\0"].concat());
        }
        // First, so that nothing that was decided before the gap, or on a part of what fills it, is written.
        self.progress.move_all_topics(revision);
        self.replica.reset(&Snapshot { revision, entries: entries.into() });
        self.progress.wake_up_to(revision);
        Ok(())
    }

    /// The value shares what it can with `similar`.
    pub fn decode(
        &self,
        resource: &GroupResource,
        key: &Key,
        stored: &KeyValue,
        similar: &Value,
    ) -> Result<Value, Trouble> {
        let (mut value, is_outdated) = self.layout.decode(resource, key, &stored.value).map_err(Trouble::Gap)?;
        if is_outdated && let Some(outdated) = &mut *self.outdated.lock() {
            outdated.insert((resource.clone(), key.clone()), self.layout.in_store(stored.mod_revision));
        }
        value.share_with(similar);
        Ok(value)
    }
}
