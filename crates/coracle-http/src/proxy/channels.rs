//! Exec and attach over WebSocket `v5.channel.k8s.io`, which container runtimes need not know, translated to SPDY.
//! A message starts with its channel's number, and version 5 adds a way to close one.

use std::time::Duration;

use bytes::Bytes;
use coracle_api::Destination;
use coracle_object::{Status, Value};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::io::{AsyncWriteExt, BufReader, ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at, timeout};
use tokio_tungstenite::tungstenite::Message;

use super::spdy::{self, Frame};
use super::switch::{self, Connection};
use super::undialled;
use crate::call::Call;
use crate::encode::status;
use crate::response::Response;

const PROTOCOL: &str = "v5.channel.k8s.io";
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
/// Carries the Status, with the exit code.
const OUTCOME: u8 = 3;
const RESIZE: u8 = 4;
const CLOSE: u8 = 255;
const OPENING_TIME: Duration = Duration::from_secs(30);
/// Keeps a silent session from being taken for a dead one on the way.
const PING_EVERY: Duration = Duration::from_secs(5);

/// The kubelet's side of a session.
struct Streams {
    reader: BufReader<ReadHalf<Connection>>,
    /// The channels, in the order of their streams.
    channels: Vec<u8>,
    /// Those on which more may come.
    unfinished: Vec<u8>,
    has_outcome: bool,
    /// What came while the streams were being opened.
    early: std::collections::VecDeque<Frame>,
}

pub(super) fn are_offered(call: &Call) -> bool {
    switch::is_to_websocket(call) && switch::protocols(call).any(|name| name == PROTOCOL)
}

/// A client's streams have odd numbers.
fn stream_of(channels: &[u8], channel: u8) -> Option<u32> {
    channels.iter().position(|own| *own == channel).map(|index| index as u32 * 2 + 1)
}

fn message(channel: u8, bytes: &[u8]) -> Message {
    Message::binary([&[channel], bytes].concat())
}

pub(super) async fn serve(call: &Call<'_>, destination: &Destination, options: &Value) -> Result<Response, Status> {
    let response = switch::accept(call, PROTOCOL)?;
    let (reader, mut writer) = match spdy::dial(call, destination, "v4.channel.k8s.io").await? {
        Ok(kubelet) => tokio::io::split(kubelet),
        Err(declined) => return Ok(declined),
    };
    let opened = timeout(OPENING_TIME, Streams::open(reader, &mut writer, options)).await;
    let streams = opened.unwrap_or_else(|late| Err(late.into())).map_err(|error| undialled(error.to_string()))?;
    switch::then(call, async move |client| {
        let (channels, (pings, pinged)) = (streams.channels.clone(), mpsc::channel(16));
        // An empty message tells the client that the session has begun.
        let greeting = message(streams.unfinished.iter().copied().min().unwrap_or(OUTCOME), &[]);
        let output = stream::unfold((streams, pings), async |(mut streams, pings)| {
            Some((streams.next(&pings).await?, (streams, pings)))
        });
        let output = stream::iter([greeting]).chain(output);
        switch::converse(client, output, |input| feed(input, pinged, writer, channels)).await
    });
    Ok(response)
}

/// Reads the client to its end, even once the kubelet takes no more: output may still be on its way.
async fn feed(
    mut input: BoxStream<'static, Bytes>,
    mut pinged: mpsc::Receiver<u32>,
    mut kubelet: WriteHalf<Connection>,
    channels: Vec<u8>,
) {
    let (mut heartbeat, mut own_ping) = (interval_at(Instant::now() + PING_EVERY, PING_EVERY), u32::MAX);
    loop {
        let frames = tokio::select! {
            message = input.next() => match message.as_deref() {
                None => return,
                Some(&[CLOSE, channel]) => stream_of(&channels, channel).map(spdy::end),
                Some([channel @ (STDIN | RESIZE), bytes @ ..]) => stream_of(&channels, *channel).map(|id| spdy::data(id, bytes)),
                Some(_) => None,
            },
            Some(id) = pinged.recv() => Some(spdy::ping(id)),
            _ = heartbeat.tick() => {
                own_ping = own_ping.wrapping_add(2);
                Some(spdy::ping(own_ping))
            }
        };
        if kubelet.write_all(&frames.unwrap_or_default()).await.is_ok() {
            _ = kubelet.flush().await;
        }
    }
}

impl Streams {
    /// Waits until each is accepted, since a runtime drops data that comes before.
    async fn open(
        reader: ReadHalf<Connection>,
        writer: &mut WriteHalf<Connection>,
        options: &Value,
    ) -> std::io::Result<Streams> {
        let [stdin, stdout, stderr, tty] = ["stdin", "stdout", "stderr", "tty"].map(|name| options[name].bool());
        let kinds = [
            (OUTCOME, "error", true),
            (STDIN, "stdin", stdin),
            (STDOUT, "stdout", stdout),
            (STDERR, "stderr", stderr && !tty),
            (RESIZE, "resize", tty),
        ];
        let (channels, types): (Vec<_>, Vec<_>) =
            kinds.into_iter().filter_map(|(channel, kind, is_wanted)| is_wanted.then_some((channel, kind))).unzip();
        writer.write_all(&spdy::open(&(1..).step_by(2).zip(types).collect::<Vec<_>>())?).await?;
        writer.flush().await?;
        let (mut reader, mut early, mut accepted) = (BufReader::new(reader), std::collections::VecDeque::new(), 0);
        while accepted < channels.len() {
            match spdy::read(&mut reader).await? {
                Frame::Accepted => accepted += 1,
                _ if early.len() > 64 => return Err(std::io::Error::other("the streams were not accepted")),
                other => early.push_back(other),
            }
        }
        let unfinished = channels.iter().copied().filter(|channel| (STDOUT..=OUTCOME).contains(channel)).collect();
        Ok(Streams { reader, channels, unfinished, has_outcome: false, early })
    }

    /// The next message for the client.
    async fn next(&mut self, pings: &mpsc::Sender<u32>) -> Option<Message> {
        while !self.unfinished.is_empty() {
            let frame =
                if let Some(frame) = self.early.pop_front() { Ok(frame) } else { spdy::read(&mut self.reader).await };
            let (stream, bytes, is_last) = match frame {
                Ok(Frame::Data { stream, bytes, is_last }) => (stream, bytes, is_last),
                Ok(Frame::Reset { stream }) => (stream, Bytes::new(), true),
                Ok(Frame::Ping(id)) if id % 2 == 0 => {
                    _ = pings.try_send(id);
                    continue;
                }
                Ok(_) => continue,
                Err(_) => break,
            };
            let Some(&channel) = self.channels.get(stream as usize / 2) else { continue };
            self.unfinished.retain(|own| !is_last || *own != channel);
            if !bytes.is_empty() {
                self.has_outcome |= channel == OUTCOME;
                return Some(message(channel, &bytes));
            }
        }
        self.unfinished.clear();
        // Silence would pass for success.
        let lost = Status::internal("the connection to the kubelet ended before the command did");
        // This channel's Status says nothing of its type.
        let mut lost = lost.to_value();
        lost.map_mut().retain(|key, _| key != "kind" && key != "apiVersion");
        (!std::mem::replace(&mut self.has_outcome, true)).then(|| message(OUTCOME, &status::to_json(&lost, false)))
    }
}
