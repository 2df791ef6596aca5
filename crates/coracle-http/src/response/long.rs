//! A body of any size, made only as fast as the client takes it.

use std::io::{self, Write as _};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_object::Status;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::timeout;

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

/// The chunks are made by a task of their own, since nothing polls a body that its client does not read.
/// Unless the last one has been made, the stream ends in an error, so that half a body cannot pass for a whole.
fn send(mut chunks: Chunks, seat: Option<Arc<Seat>>) -> stream::BoxStream<'static, io::Result<Bytes>> {
    let (sender, receiver) = mpsc::channel(2);
    tokio::spawn(async move {
        let _seat = seat;
        while !chunks.is_done
            && let Ok(Ok(room)) = timeout(LONGEST_STALL, sender.reserve()).await
            && let Ok(chunk) = chunks.next_chunk().inspect_err(|error| tracing::error!(%error, "cannot finish a reply"))
        {
            room.send((chunk, chunks.is_done));
        }
    });
    let body = stream::unfold(Some(receiver), async |receiver| {
        let mut receiver = receiver?;
        Some(match receiver.recv().await {
            Some((chunk, is_last)) => (Ok(chunk), (!is_last).then_some(receiver)),
            None => (Err(io::Error::other("the reply was cut off")), None),
        })
    });
    body.filter(|chunk| std::future::ready(!chunk.as_ref().is_ok_and(Bytes::is_empty))).boxed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_client_that_stalls_is_cut_off_and_what_it_had_not_taken_is_let_go() {
        let objects = Arc::new(());
        let held = objects.clone();
        let pieces = std::iter::repeat_with(move || Ok(vec![0; Arc::strong_count(&held) << 20].into()));
        let body = send(Chunks { pieces: Box::new(pieces), rest: Bytes::new(), gzip: None, is_done: false }, None);
        tokio::time::sleep(LONGEST_STALL / 2).await;
        assert_eq!(Arc::strong_count(&objects), 2);
        tokio::time::sleep(LONGEST_STALL).await;
        assert_eq!(Arc::strong_count(&objects), 1);
        let sent: Vec<_> = body.map(|chunk| chunk.ok().map(|chunk| chunk.len())).collect().await;
        assert_eq!(sent, [Some(CHUNK_BYTES), Some(CHUNK_BYTES), None]);
    }
}
