//! Failover: keeping the watch on a member that is well.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::member::{Address, Member};
use super::{PATIENCE, Shared, Trouble, link};

const PROBE_EVERY: Duration = Duration::from_millis(500);
const PROBE_TIME: Duration = Duration::from_secs(2);
const BETWEEN_FAILURES: Duration = Duration::from_secs(1);

impl Shared {
    pub async fn follow(self: Arc<Self>, mut member: Arc<Member>, mut addresses: Vec<Address>, cluster: u64) {
        let mut has_gap = false;
        loop {
            let began = Instant::now();
            let Err(trouble) = self.follow_on(&member, &mut has_gap).await;
            let why = format!("{}: {trouble}", member.url);
            if let Trouble::Replaced(_) = trouble {
                tracing::error!(%why, "refusing requests until a restart");
                return self.link.close(self.failure.get_or_init(|| why).clone());
            }
            tracing::warn!(%why, "lost touch with etcd");
            self.link.lose(why);
            sleep_until(began + BETWEEN_FAILURES).await;
            has_gap |= matches!(trouble, Trouble::Gap(_));
            addresses.sort_by_key(|address| address.url == member.url);
            member = loop {
                match link::choose(&addresses, &self.layout.paths, Some(cluster), BETWEEN_FAILURES).await {
                    Ok((member, _)) => break member,
                    Err(error) => self.link.lose(error.to_string()),
                }
                sleep(PROBE_EVERY / 5).await;
            };
        }
    }

    async fn follow_on(&self, member: &Arc<Member>, has_gap: &mut bool) -> Result<Infallible, Trouble> {
        if *has_gap {
            self.reload(member).await?;
            *has_gap = false;
        } else {
            self.probe(member).await?;
        }
        self.link.restore(member.clone());
        tracing::info!(member = member.url, "following etcd");
        tokio::select! {
            ended = self.watch(member) => ended,
            ended = self.keep_probing(member) => ended,
            ended = self.notice_stall(member) => ended,
        }
    }

    async fn probe(&self, member: &Member) -> Result<u64, Trouble> {
        let late = |_| Trouble::Member(format!("no answer in {} s", PROBE_TIME.as_secs()));
        timeout(PROBE_TIME, self.latest_of(member)).await.map_err(late)?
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
        loop {
            sleep(PATIENCE).await;
            let (latest, before) = (self.probe(member).await?, self.replica.revision());
            if self.reach(latest).await.is_err() && self.replica.revision() == before {
                return Err(Trouble::Member("its watch has stalled".to_owned()));
            }
        }
    }
}
