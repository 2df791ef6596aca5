//! Sending `count` of a job's `requests` in turn, `streams` at a time on each of its `connections`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::Result;
use coracle_object::Value;
use tokio::task::JoinSet;

use crate::connection::{Connection, prepare};

pub async fn run(job: &Value) -> Result<Value> {
    let [count, connections, streams] = ["count", "connections", "streams"].map(|key| job[key].int() as usize);
    let requests: Arc<[_]> = job["requests"].items().iter().map(|each| prepare(job, each)).collect::<Result<_>>()?;
    let connections = Connection::open_many(job, connections).await?;
    let (next, began, mut senders) = (Arc::new(AtomicUsize::new(0)), Instant::now(), JoinSet::new());
    for mut connection in connections.into_iter().flat_map(|connection| std::iter::repeat_n(connection, streams)) {
        let (next, requests) = (next.clone(), requests.clone());
        senders.spawn(async move {
            let mut times = Vec::new();
            while let Some(number) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|number| *number < count) {
                let sent = Instant::now();
                connection.send(&requests[number % requests.len()]).await?;
                times.push(sent.elapsed());
            }
            Ok(times)
        });
    }
    let times = senders.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(crate::timing(began.elapsed(), count, times.concat()))
}
