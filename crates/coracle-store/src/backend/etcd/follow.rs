//! Failover: keeping the watch on a member that is well.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::member::{Address, Member};
use super::search::Search;
use super::{PATIENCE, Shared, Trouble};

const PROBE_EVERY: Duration = Duration::from_millis(500);
/// After this, a member is left for any that answers sooner. When all are slow, nothing is gained by moving.
const SLOW: Duration = Duration::from_secs(1);
const SILENT: Duration = Duration::from_secs(5);
const BETWEEN_FAILURES: Duration = Duration::from_secs(1);

pub(super) struct Follower {
    pub shared: Arc<Shared>,
    pub addresses: Vec<Address>,
    pub cluster: u64,
    pub has_gap: bool,
}

impl Follower {
    pub async fn run(mut self, mut member: Arc<Member>) {
        loop {
            let began = Instant::now();
            // Whichever is in use goes last, and so is the last choice if it fails.
            self.addresses.sort_by_key(|address| address.url == member.url);
            let Err(trouble) = self.follow(&member).await;
            let why = format!("{}: {trouble}", member.url);
            if let Trouble::Replaced(_) = trouble {
                tracing::error!(%why, "refusing requests until a restart");
                return self.shared.link.close(self.shared.failure.get_or_init(|| why).clone());
            }
            tracing::warn!(%why, "lost touch with etcd");
            self.shared.link.lose(why);
            self.has_gap |= matches!(trouble, Trouble::Gap(_));
            sleep_until(began + BETWEEN_FAILURES).await;
            member = self.find_member().await;
        }
    }

    async fn find_member(&self) -> Arc<Member> {
        let search = Search::new(&self.addresses, &self.shared.layout.paths, Some(self.cluster));
        let mut finding = pin!(search.find());
        loop {
            match timeout(SLOW, &mut finding).await {
                Ok((member, _)) => return member,
                Err(_) => self.shared.link.lose(format!("no etcd member answers: {}", search.problems())),
            }
        }
    }

    async fn follow(&mut self, member: &Arc<Member>) -> Result<Infallible, Trouble> {
        if self.has_gap {
            self.shared.reload(member).await?;
            self.has_gap = false;
        } else {
            self.probe(member).await?;
        }
        self.shared.link.restore(member.clone());
        tracing::info!(member = member.url, "following etcd");
        tokio::select! {
            ended = self.shared.watch(member) => ended,
            ended = self.keep_probing(member) => ended,
            ended = self.notice_stall(member) => ended,
        }
    }

    async fn probe(&self, member: &Member) -> Result<u64, Trouble> {
        let another_answers = async {
            sleep(SLOW).await;
            let others = self.addresses.split_last().map_or(&[][..], |(_, others)| others);
            Search::new(others, &self.shared.layout.paths, Some(self.cluster)).find().await
        };
        tokio::select! {
            biased;
            latest = self.shared.latest_of(member) => latest,
            _ = timeout(SILENT, another_answers) => Err(Trouble::Member("it does not answer in time".to_owned())),
        }
    }

    /// A member that is paused or cut off keeps its connections open, and only a quorum read tells soon.
    async fn keep_probing(&self, member: &Member) -> Result<Infallible, Trouble> {
        loop {
            sleep(PROBE_EVERY).await;
            self.probe(member).await?;
        }
    }

    /// It also keeps an idle replica ahead of compactions.
    async fn notice_stall(&self, member: &Member) -> Result<Infallible, Trouble> {
        let shared = &self.shared;
        loop {
            sleep(PATIENCE).await;
            let (latest, before) = (shared.latest_of(member).await?, shared.replica.revision());
            if shared.reach(latest).await.is_err() && shared.replica.revision() == before {
                return Err(Trouble::Member("its watch has stalled".to_owned()));
            }
        }
    }
}
