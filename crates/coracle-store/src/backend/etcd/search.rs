//! Finding a member that has a quorum behind it. All are tried side by side, so that those which hang cost no time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt as _;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::PATIENCE;
use super::layout::Paths;
use super::member::{Address, Member, explain};
use super::messages::RangeReply;

/// How much later each member is tried than the one before it.
const STAGGER: Duration = Duration::from_millis(100);
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

pub(super) struct Search<'a> {
    addresses: &'a [Address],
    paths: &'a Paths,
    /// The etcd cluster that the member must belong to.
    cluster: Option<u64>,
    problems: Mutex<BTreeMap<&'a str, String>>,
}

impl<'a> Search<'a> {
    pub fn new(addresses: &'a [Address], paths: &'a Paths, cluster: Option<u64>) -> Search<'a> {
        let problems = addresses.iter().map(|address| (address.url.as_str(), "no answer".to_owned()));
        Search { addresses, paths, cluster, problems: Mutex::new(problems.collect()) }
    }

    /// Goes on until it has a member, which it returns with its reading of the label.
    pub async fn find(&self) -> (Arc<Member>, RangeReply) {
        let mut tries = FuturesUnordered::new();
        for (place, address) in (0..).zip(self.addresses) {
            tries.push(self.insist(address, STAGGER * place));
        }
        match tries.next().await {
            Some(found) => found,
            None => std::future::pending().await,
        }
    }

    /// What was last wrong with each.
    pub fn problems(&self) -> String {
        self.problems.lock().iter().map(|(url, problem)| format!("{url}: {problem}")).collect::<Vec<_>>().join(", ")
    }

    async fn insist(&self, address: &'a Address, delay: Duration) -> (Arc<Member>, RangeReply) {
        sleep(delay).await;
        loop {
            let problem = match timeout(PATIENCE, self.greet(address)).await {
                Ok(Ok(found)) => return found,
                Ok(Err(problem)) => problem,
                Err(_) => "no answer".to_owned(),
            };
            self.problems.lock().insert(&address.url, problem);
            sleep(BETWEEN_TRIES).await;
        }
    }

    async fn greet(&self, address: &Address) -> Result<(Arc<Member>, RangeReply), String> {
        let member = address.connect().await?;
        let label = member.get(self.paths.label(), 0).await.map_err(|refusal| explain(&refusal))?;
        if self.cluster.is_some_and(|id| id != label.header.cluster_id) {
            return Err("it is in another etcd cluster than this server started on".to_owned());
        }
        Ok((Arc::new(member), label))
    }
}
