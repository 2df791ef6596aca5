//! Sending an HTTP/2 connection's frames in batches.
//!
//! hyper flushes after each response, and a TLS record and a system call for each cost more than answering a GET does.

use std::io;

use futures_util::FutureExt as _;
use tokio::io::{AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _, DuplexStream};

/// What rustls encrypts at once.
const BATCH_BYTES: usize = 64 << 10;
/// An idle connection waits with no more room than this.
const FIRST_BYTES: usize = 512;

/// The stream to give to hyper, and the work of sending what it writes, which ends after that stream does.
pub(crate) fn batching<S: AsyncRead + AsyncWrite>(
    stream: S,
) -> (impl AsyncRead + AsyncWrite + Unpin, impl Future<Output = io::Result<()>>) {
    let (incoming, outgoing) = tokio::io::split(stream);
    let (written, unsent) = tokio::io::duplex(BATCH_BYTES);
    (tokio::io::join(incoming, written), send(unsent, outgoing))
}

async fn send(mut unsent: DuplexStream, mut outgoing: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut first = [0; FIRST_BYTES];
    while let count @ 1.. = unsent.read(&mut first).await? {
        let mut batch = Vec::with_capacity(BATCH_BYTES);
        batch.extend_from_slice(&first[..count]);
        unsent.read_buf(&mut batch).now_or_never().transpose()?;
        outgoing.write_all(&batch).await?;
        outgoing.flush().await?;
    }
    outgoing.shutdown().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn everything_written_arrives_in_order_before_the_end() {
        let (near, mut far) = tokio::io::duplex(1000);
        let (mut stream, sending) = batching(near);
        let sent: Vec<u8> = (0..5 * BATCH_BYTES).map(|index| (index % 251) as u8).collect();
        let (mut received, parts) = (Vec::new(), sent.chunks(777));
        let writing = async move {
            for part in parts {
                stream.write_all(part).await.unwrap();
            }
        };
        let ((), outcome, _) = tokio::join!(writing, sending, far.read_to_end(&mut received));
        assert!(outcome.is_ok() && received == sent);
    }
}
