//! Which member is in use, and choosing another.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt as _;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::layout::Paths;
use super::member::{Address, Member, OLDEST};
use super::messages::RangeReply;
use super::{EtcdError, PATIENCE, member};

/// How much later each member is tried than the one before it.
const STAGGER: Duration = Duration::from_millis(100);
const GREETING_TIME: Duration = Duration::from_secs(3);
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

enum State {
    Up(Arc<Member>),
    /// Requests wait for a member until `give_up`, so that a long outage answers them at once.
    Away {
        why: String,
        give_up: Instant,
    },
    Closed(String),
}

pub(super) struct Link(watch::Sender<State>);

impl Link {
    pub fn new(member: Arc<Member>) -> Link {
        Link(watch::Sender::new(State::Up(member)))
    }

    pub fn restore(&self, member: Arc<Member>) {
        self.change(|_| State::Up(member));
    }

    pub fn lose(&self, why: String) {
        self.change(|state| match state {
            State::Away { give_up, .. } => State::Away { why, give_up: *give_up },
            _ => State::Away { why, give_up: Instant::now() + PATIENCE },
        });
    }

    pub fn close(&self, why: String) {
        self.change(|_| State::Closed(why));
    }

    fn change(&self, next: impl FnOnce(&State) -> State) {
        self.0.send_modify(|state| {
            if !matches!(state, State::Closed(_)) {
                *state = next(state);
            }
        });
    }

    pub fn outage(&self) -> Option<String> {
        match &*self.0.borrow() {
            State::Up(_) => None,
            State::Away { why, .. } | State::Closed(why) => Some(why.clone()),
        }
    }

    /// Waits out a failover.
    pub async fn member(&self) -> Result<Arc<Member>, String> {
        let mut states = self.0.subscribe();
        loop {
            let (why, give_up) = match &*states.borrow_and_update() {
                State::Up(member) => return Ok(member.clone()),
                State::Away { why, give_up } => (why.clone(), *give_up),
                State::Closed(why) => return Err(why.clone()),
            };
            let _ = timeout_at(give_up, states.changed()).await.map_err(|_| why)?;
        }
    }

    /// Waits until this member is no longer the one in use.
    pub async fn left(&self, member: &Arc<Member>) {
        let is_other = |state: &State| !matches!(state, State::Up(current) if Arc::ptr_eq(current, member));
        let _ = self.0.subscribe().wait_for(is_other).await;
    }
}

/// Finds a member that has a quorum behind it, and returns it with its reading of the label. All are tried side by
/// side, so that those which hang cost no time. `cluster` is the one that it must belong to.
pub(super) async fn choose(
    addresses: &[Address],
    paths: &Paths,
    cluster: Option<u64>,
    patience: Duration,
) -> Result<(Arc<Member>, RangeReply), EtcdError> {
    let give_up = Instant::now() + patience;
    let mut tries = FuturesUnordered::new();
    for (place, address) in (0..).zip(addresses) {
        tries.push(insist(address, paths, cluster, STAGGER * place, give_up));
    }
    let mut problems = Vec::new();
    while let Some(outcome) = tries.next().await {
        match outcome {
            Err(EtcdError::Unreachable(problem)) => problems.push(problem),
            decided => return decided,
        }
    }
    problems.sort();
    Err(EtcdError::Unreachable(problems.join("; ")))
}

async fn insist(
    address: &Address,
    paths: &Paths,
    cluster: Option<u64>,
    delay: Duration,
    give_up: Instant,
) -> Result<(Arc<Member>, RangeReply), EtcdError> {
    sleep(delay).await;
    loop {
        let greeting = async {
            let member = address.connect().await?;
            let label = member.get(paths.label(), 0).await.map_err(|refusal| member::explain(&refusal))?;
            Ok((member, label))
        };
        let problem = match timeout(GREETING_TIME, greeting).await {
            Err(_) => format!("no answer in {} s", GREETING_TIME.as_secs()),
            Ok(Err(problem)) => problem,
            Ok(Ok((member, _))) if member.release().is_some_and(|release| release < OLDEST) => {
                return Err(EtcdError::TooOld { url: member.url, version: member.version.unwrap_or_default() });
            }
            Ok(Ok((_, label))) if cluster.is_some_and(|id| id != label.header.cluster_id) => {
                "it is in another etcd cluster than this server started on".to_owned()
            }
            Ok(Ok((member, label))) => return Ok((Arc::new(member), label)),
        };
        if Instant::now() >= give_up {
            return Err(EtcdError::Unreachable(format!("{}: {problem}", address.url)));
        }
        sleep(BETWEEN_TRIES).await;
    }
}
