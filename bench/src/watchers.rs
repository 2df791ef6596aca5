//! Making a job's `updates` one after another, until each of its `watchers` has had an event for each.

use std::time::Instant;

use anyhow::{Context, Result};
use coracle_object::Value;
use http_body_util::BodyExt as _;
use hyper::body::Incoming;
use tokio::task::JoinSet;

use crate::connection::{Connection, prepare};

/// Upstream allows 100 streams on a connection.
const PER_CONNECTION: usize = 50;

pub async fn run(job: &Value) -> Result<Value> {
    let (watch, watchers) = (prepare(job, &job["watch"])?, job["watchers"].int() as usize);
    let updates = job["updates"].items().iter().map(|each| prepare(job, each)).collect::<Result<Vec<_>>>()?;
    let is_protobuf = job.at("watch.headers.accept").str().contains("protobuf");
    let mut readers = JoinSet::new();
    for mut connection in Connection::open_many(job, watchers / PER_CONNECTION).await? {
        for _ in 0..PER_CONNECTION {
            readers.spawn(arrivals(connection.begin(&watch).await?, updates.len(), is_protobuf));
        }
    }
    let (mut writer, mut sent) = (Connection::open(job).await?, Vec::new());
    for update in &updates {
        sent.push(Instant::now());
        writer.send(update).await?;
    }
    let arrivals = readers.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    let delays = arrivals.iter().flat_map(|times| times.iter().zip(&sent).map(|(came, sent)| *came - *sent));
    Ok(crate::timing(sent[0].elapsed(), updates.len(), delays.collect()))
}

async fn arrivals(mut stream: Incoming, count: usize, is_protobuf: bool) -> Result<Vec<Instant>> {
    let (mut times, mut frames) = (Vec::with_capacity(count), Frames::default());
    while times.len() < count {
        let data = stream.frame().await.context("a watch ended early")??.into_data().unwrap_or_default();
        let ended = if is_protobuf { frames.ending_in(&data) } else { lines_ending_in(&data) };
        times.resize(times.len() + ended, Instant::now());
    }
    Ok(times)
}

fn lines_ending_in(data: &[u8]) -> usize {
    // Counting in bytes lets the compiler use whole vectors.
    let in_part = |part: &[u8]| part.iter().map(|byte| u8::from(*byte == b'\n')).sum::<u8>();
    data.chunks(128).map(|part| usize::from(in_part(part))).sum()
}

/// Each has four bytes of length before it.
#[derive(Default)]
struct Frames {
    length: Vec<u8>,
    left: usize,
}

impl Frames {
    fn ending_in(&mut self, mut data: &[u8]) -> usize {
        let mut ended = 0;
        while !data.is_empty() {
            if self.left > 0 {
                let taken = self.left.min(data.len());
                (self.left, data) = (self.left - taken, &data[taken..]);
                ended += usize::from(self.left == 0);
                continue;
            }
            self.length.extend(data.split_off_first());
            if let Some(length) = self.length.first_chunk() {
                self.left = u32::from_be_bytes(*length) as usize;
                self.length.clear();
            }
        }
        ended
    }
}
