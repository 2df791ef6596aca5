//! A body of any size, made only as fast as the client takes it.

use std::io::{self, Write as _};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_object::Status;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::{Response, gzipped, perhaps_compressed, relayed, takes_gzip};
use crate::call::Call;
use crate::limits::Seat;

const CHUNK_BYTES: usize = 48 << 10;
/// A body up to this size is sent whole, with its length.
const MOST_WHOLE_BYTES: usize = 512 << 10;
/// What is yet to be sent keeps old objects alive, so a client that takes nothing for this long is cut off.
const LONGEST_STALL: Duration = Duration::from_secs(60);

/// The parts of a body, of any size, each of which is made when it is asked for.
pub type Pieces = Box<dyn Iterator<Item = Result<Bytes, Status>> + Send>;

pub(crate) fn of_pieces(call: &Call, content_type: &'static str, mut pieces: Pieces) -> Result<Response, Status> {
    let (mut first, mut length) = (Vec::<Bytes>::new(), 0);
    while length <= MOST_WHOLE_BYTES {
        let Some(piece) = pieces.next().transpose()? else {
            return Ok(perhaps_compressed(call, 200, content_type, first.concat().into()));
        };
        length += piece.len();
        first.push(piece);
    }
    let chunks = Chunks {
        pieces: Box::new(first.into_iter().map(Ok).chain(pieces)),
        rest: Bytes::new(),
        gzip: takes_gzip(call).then(|| GzEncoder::new(Vec::new(), Compression::fast())),
        is_done: false,
    };
    let response = relayed(content_type, send(chunks, call.seat.clone()));
    Ok(if takes_gzip(call) { gzipped(response) } else { response })
}

/// Pieces, joined or cut to one size, and perhaps compressed.
struct Chunks {
    pieces: Pieces,
    /// What is left of the latest piece.
    rest: Bytes,
    gzip: Option<GzEncoder<Vec<u8>>>,
    is_done: bool,
}

impl Chunks {
    /// It may be empty.
    fn next_chunk(&mut self) -> io::Result<Bytes> {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        while chunk.len() < CHUNK_BYTES && !self.is_done {
            if self.rest.is_empty() {
                let next = self.pieces.next().transpose().map_err(|failure| io::Error::other(failure.to_string()))?;
                self.is_done = next.is_none();
                self.rest = next.unwrap_or_default();
            }
            let taken = self.rest.len().min(CHUNK_BYTES - chunk.len());
            chunk.extend_from_slice(&self.rest.split_to(taken));
        }
        let Some(gzip) = &mut self.gzip else { return Ok(chunk.into()) };
        gzip.write_all(&chunk)?;
        if self.is_done {
            gzip.try_finish()?;
        }
        Ok(std::mem::take(gzip.get_mut()).into())
    }
}

/// A body that has been sent in part.
struct Unsent {
    chunks: Chunks,
    /// When the client last took some of it.
    since: Instant,
    _seat: Option<Arc<Seat>>,
}

/// Unless the last chunk has been made, the stream ends in an error, so that half a body cannot pass for a whole.
fn send(chunks: Chunks, seat: Option<Arc<Seat>>) -> stream::BoxStream<'static, io::Result<Bytes>> {
    let unsent = Arc::new(Mutex::new(Some(Unsent { chunks, since: Instant::now(), _seat: seat })));
    // Nothing polls a body that its client does not read. Dropping the set ends this task.
    let mut watchdog = JoinSet::new();
    watchdog.spawn(drop_if_stalled(unsent.clone()));
    let body = stream::try_unfold(Some((unsent, watchdog)), async |state| {
        let Some((unsent, _)) = &state else { return Ok(None) };
        // Compressed chunks may be empty, many in a row.
        tokio::task::coop::consume_budget().await;
        let (chunk, is_last) = next_chunk(unsent)?;
        Ok(Some((chunk, state.filter(|_| !is_last))))
    });
    body.try_filter(|chunk| std::future::ready(!chunk.is_empty())).boxed()
}

/// With whether it is the last.
fn next_chunk(unsent: &Mutex<Option<Unsent>>) -> io::Result<(Bytes, bool)> {
    let mut unsent = unsent.lock();
    let Unsent { chunks, since, .. } = unsent.as_mut().ok_or_else(|| io::Error::other("the reply was cut off"))?;
    *since = Instant::now();
    let chunk = chunks.next_chunk().inspect_err(|error| tracing::error!(%error, "cannot finish a reply"))?;
    Ok((chunk, chunks.is_done))
}

async fn drop_if_stalled(unsent: Arc<Mutex<Option<Unsent>>>) {
    let deadline = || unsent.lock().as_ref().map(|unsent| unsent.since + LONGEST_STALL);
    while let Some(deadline) = deadline().filter(|deadline| *deadline > Instant::now()) {
        sleep_until(deadline).await;
    }
    unsent.lock().take();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_client_that_stalls_is_cut_off_and_what_it_had_not_taken_is_let_go() {
        let objects = Arc::new(());
        let held = objects.clone();
        let pieces = std::iter::repeat_with(move || Ok(vec![0; Arc::strong_count(&held) << 20].into()));
        let mut body = send(Chunks { pieces: Box::new(pieces), rest: Bytes::new(), gzip: None, is_done: false }, None);
        for _ in 0..3 {
            tokio::time::sleep(LONGEST_STALL * 3 / 4).await;
            assert_eq!(body.next().await.unwrap().unwrap().len(), CHUNK_BYTES);
        }
        assert_eq!(Arc::strong_count(&objects), 2);
        tokio::time::sleep(LONGEST_STALL * 5 / 4).await;
        assert_eq!(Arc::strong_count(&objects), 1);
        assert!(body.next().await.unwrap().is_err() && body.next().await.is_none());
    }
}
