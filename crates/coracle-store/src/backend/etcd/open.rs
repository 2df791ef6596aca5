//! Starting on a prefix: claiming it if it is empty, and loading it.

use std::sync::Arc;
use std::time::Duration;

use coracle_object::Entropy;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::compaction;
use super::follow::Follower;
use super::layout::{Label, Layout, Paths};
use super::link::Link;
use super::member::{Address, Member, OLDEST};
use super::messages::{Compare, Operation, RangeReply, Txn};
use super::search::Search;
use super::{Etcd, EtcdConfig, EtcdError, PATIENCE, Shared};
use crate::replica::Replica;
use crate::{Codec, CommitError, Proposal, Store, Topic};

const CONCURRENT_REWRITES: usize = 64;

/// A prefix of an etcd that has answered.
pub struct EtcdPrefix {
    addresses: Vec<Address>,
    compaction_interval: Duration,
    pub(super) paths: Paths,
    pub(super) member: Arc<Member>,
    /// The latest reading of the label.
    read: RangeReply,
}

impl EtcdPrefix {
    /// Waits a little for an etcd that is still starting, and writes nothing.
    pub async fn connect(config: &EtcdConfig) -> Result<EtcdPrefix, EtcdError> {
        let addresses = config.endpoints.iter().map(|url| Address::new(url, config)).collect::<Result<Vec<_>, _>>()?;
        let paths = Paths(config.prefix.trim_end_matches('/').to_owned());
        let search = Search::new(&addresses, &paths, None);
        let found = tokio::time::timeout(PATIENCE, search.find()).await;
        let (member, read) = found.map_err(|_| EtcdError::Unreachable(search.problems()))?;
        if member.release().is_some_and(|release| release < OLDEST) {
            let version = member.version.clone().unwrap_or_default();
            return Err(EtcdError::TooOld { url: member.url.clone(), version });
        }
        if !config.compaction_interval.is_zero() && !compaction::is_permitted(&member).await {
            return Err(EtcdError::MayNotCompact);
        }
        let prefix = EtcdPrefix { addresses, compaction_interval: config.compaction_interval, paths, member, read };
        prefix.label()?;
        Ok(prefix)
    }

    /// Whether a cluster lives here, which then has keys already.
    pub fn has_cluster(&self) -> bool {
        matches!(self.label(), Ok(Some((Label { is_restoring: false, .. }, _))))
    }

    pub fn is_restoring(&self) -> bool {
        matches!(self.label(), Ok(Some((Label { is_restoring: true, .. }, _))))
    }

    /// With the revision in etcd at which it was written.
    pub(super) fn label(&self) -> Result<Option<(Label, u64)>, EtcdError> {
        self.read.kvs.first().map(|stored| Ok((Label::parse(&stored.value)?, stored.mod_revision))).transpose()
    }

    pub(super) async fn read_label(&mut self) -> Result<(), EtcdError> {
        self.read = self.member.get(self.paths.label(), 0).await?;
        Ok(())
    }

    /// Joins the cluster here, or founds one. `keys` is a fingerprint of what all its servers must share.
    pub async fn open(
        mut self,
        keys: &str,
        codec: Codec,
        topics: &'static [&'static Topic],
        entropy: &Entropy,
    ) -> Result<Store, EtcdError> {
        if self.label()?.is_none() {
            let label = Label { id: entropy.uid(), keys: keys.into(), revision_offset: 0, is_restoring: false };
            let success = vec![Operation::put(self.paths.label(), label.to_bytes())];
            // Of servers that start together one wins, and the others read its label.
            self.member.txn(Txn { compare: vec![Compare::is_empty(self.paths.everything())], success }).await?;
        }
        self.read_label().await?;
        let (label, labelled_at) = match self.label()?.ok_or(EtcdError::Foreign)? {
            (label, _) if label.is_restoring => return Err(EtcdError::Restoring),
            (label, _) if label.keys != keys => return Err(EtcdError::OtherKeys),
            found => found,
        };
        let EtcdPrefix { addresses, compaction_interval, paths, member, read } = self;
        let (barriers, askers) = tokio::sync::mpsc::unbounded_channel();
        let shared = Arc::new(Shared {
            layout: Layout { paths, label, codec },
            replica: Arc::new(Replica::new(Replica::EMPTY_REVISION)),
            link: Link::new(member.clone()),
            progress: Default::default(),
            barriers,
            topics,
            in_flight: Mutex::default(),
            outdated: Mutex::new(Some(Default::default())),
            failure: Default::default(),
        });
        let [first, latest] = [labelled_at, read.header.revision].map(|revision| shared.layout.in_store(revision));
        shared.load_with_history(&member, first, latest).await.map_err(EtcdError::failed)?;

        let mut tasks = JoinSet::new();
        tasks.spawn(
            Follower { shared: shared.clone(), addresses, cluster: read.header.cluster_id, has_gap: false }.run(member),
        );
        tasks.spawn(shared.clone().serve_barriers(askers));
        if !compaction_interval.is_zero() {
            tasks.spawn(shared.clone().keep_compacting(compaction_interval));
        }
        shared.rewrite_outdated().await.map_err(EtcdError::failed)?;
        let replica = shared.replica.clone();
        Ok(Store::new(Etcd { shared, tasks: Mutex::new(tasks) }, replica))
    }
}

impl Shared {
    /// Puts what is under an old encryption key under the current one.
    async fn rewrite_outdated(&self) -> Result<(), CommitError> {
        let outdated = self.outdated.lock().take().unwrap_or_default();
        let rewrite = |((resource, key), revision)| async move {
            let collection = self.replica.collection(&resource);
            let Some(object) = collection.get(&key).filter(|object| object.revision == revision) else { return Ok(()) };
            let proposal = Proposal { collection, key, expected: Some(revision), value: Some(object.value.clone()) };
            match self.commit(proposal, Vec::new(), None).await {
                Ok(_) | Err(CommitError::Stale) => Ok(()),
                Err(error) => Err(error),
            }
        };
        let rewrites: Vec<_> = outdated.into_iter().map(rewrite).collect();
        stream::iter(rewrites).buffer_unordered(CONCURRENT_REWRITES).try_collect().await
    }
}
