//! `exec` runs a command of the host beside the container's program, and `attach` joins that program's own streams.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_object::{Value, json, value};
use coracle_sandbox::{Input, Process, Signal};
use hyper::StatusCode;
use rustc_hash::FxHashMap;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc::{Receiver, UnboundedReceiver};

use super::session::{Offer, Output, Purpose, Stream, upgrade};
use super::{Query, Request, Response, text};
use crate::Run;
use crate::place::{Place, input_of};
use crate::run::next_output;

const PROTOCOLS: [&str; 3] = ["v4.channel.k8s.io", "v3.channel.k8s.io", "v2.channel.k8s.io"];
const OPENING_TIME: Duration = Duration::from_secs(30);

/// Those that the client asked for.
struct Streams {
    stdin: Option<Receiver<Bytes>>,
    resize: Option<Receiver<Bytes>>,
    stdout: Option<Output>,
    stderr: Option<Output>,
}

pub fn serve(request: Request, query: &Query, run: Arc<Run>, place: Arc<Place>, attaches: bool) -> Response {
    let [stdin, stdout, stderr, tty] = ["input", "output", "error", "tty"].map(|name| query.is_on(name));
    if !(stdin || stdout || stderr) {
        return text(StatusCode::BAD_REQUEST, "you must specify at least 1 of stdin, stdout, stderr");
    }
    // In the order of a WebSocket's channels.
    let kinds = [("stdin", stdin), ("stdout", stdout), ("stderr", stderr && !tty), ("error", true), ("resize", tty)];
    let purpose = |(kind, is_used): (&str, bool)| is_used.then(|| Purpose { kind: kind.into(), ..Purpose::default() });
    let offer = Offer { protocols: &PROTOCOLS, channels: kinds.map(purpose).into() };
    let words: Vec<_> = query.all("command").map(str::to_owned).collect();
    let input = input_of(tty, stdin);
    upgrade(request, offer, async move |protocol, opened| {
        let is_expected =
            |(kind, is_used): &&(&str, bool)| *is_used && (*kind != "resize" || !protocol.starts_with("v2"));
        let expected = kinds.iter().filter(is_expected).count();
        let Ok(Some((mut streams, outcome))) = tokio::time::timeout(OPENING_TIME, gather(opened, expected)).await
        else {
            return;
        };
        let status = match attaches {
            true => attach(&run, &place, &mut streams).await,
            false => execute(&run, &place, words, input, &mut streams).await,
        };
        for output in streams.stdout.iter().chain(&streams.stderr) {
            output.end().await;
        }
        if protocol.starts_with("v4") {
            outcome.send(json::to_vec(&status)).await;
        } else if let Some(message) = status["message"].as_str() {
            outcome.send(message.to_owned()).await;
        }
        outcome.end().await;
    })
}

/// With the stream that takes the outcome.
async fn gather(mut opened: UnboundedReceiver<Stream>, expected: usize) -> Option<(Streams, Output)> {
    let mut all = FxHashMap::default();
    while all.len() < expected {
        let stream = opened.recv().await?;
        all.insert(stream.purpose.kind.clone(), stream);
    }
    let [stdin, resize] = ["stdin", "resize"].map(|kind| all.remove(kind).map(|stream| stream.input));
    let [stdout, stderr, outcome] = ["stdout", "stderr", "error"].map(|kind| all.remove(kind).map(|it| it.output));
    Some((Streams { stdin, resize, stdout, stderr }, outcome?))
}

fn success() -> Value {
    value!({ "metadata": {}, "status": "Success" })
}

async fn execute(run: &Run, place: &Place, words: Vec<String>, input: Input, streams: &mut Streams) -> Value {
    let (name, shown) = (words.first().cloned().unwrap_or_default(), words.join(" "));
    let (process, mut pipes) = match place.container.spawn(&place.command(words, input)).await {
        Ok(started) => started,
        Err(error) => {
            let cause = format!("error executing command in container: exec: {name:?}: {error}");
            return value!({
                "metadata": {},
                "status": "Failure",
                "message": format!("Internal error occurred: {cause}"),
                "reason": "InternalError",
                "details": { "causes": [{ "message": cause }] },
                "code": 500,
            });
        }
    };
    let feeding = async {
        while let Some(bytes) = next_input(&mut streams.stdin).await {
            write(&mut pipes.stdin, &bytes).await;
        }
        pipes.stdin.take();
    };
    let resizing = resize(&mut streams.resize, |columns, rows| {
        pipes.terminal.iter().for_each(|terminal| terminal.resize(columns, rows));
    });
    // Without namespaces nothing else would end it with the container.
    let outliving = async {
        run.ended().await;
        process.signal(Signal::KILL);
        pending::<()>().await;
    };
    let stdout = copy(Some(pipes.stdout), &streams.stdout, &process);
    let stderr = copy(pipes.stderr, &streams.stderr, &process);
    let code = tokio::select! {
        (code, (), ()) = async { tokio::join!(process.wait(), stdout, stderr) } => code,
        _ = async { tokio::join!(feeding, resizing, outliving) } => return Value::Null,
    };
    if code == 0 {
        return success();
    }
    value!({
        "metadata": {},
        "status": "Failure",
        "message": format!("command terminated with non-zero exit code: error executing command [{shown}], exit code {code}"),
        "reason": "NonZeroExitCode",
        "details": { "causes": [{ "reason": "ExitCode", "message": code.to_string() }] },
    })
}

async fn attach(run: &Run, place: &Place, streams: &mut Streams) -> Value {
    let mut output = run.output.subscribe();
    let has_stdin = streams.stdin.is_some();
    let feeding = async {
        while let Some(bytes) = next_input(&mut streams.stdin).await {
            write(&mut *run.stdin.lock().await, &bytes).await;
        }
        if has_stdin && place.spec["stdinOnce"].bool() {
            run.stdin.lock().await.take();
        }
    };
    let resizing = resize(&mut streams.resize, |columns, rows| {
        run.terminal.lock().iter().for_each(|terminal| terminal.resize(columns, rows));
    });
    let copying = async {
        loop {
            let piece = tokio::select! {
                biased;
                piece = output.recv() => piece,
                _ = run.ended() => return,
            };
            match piece {
                Ok((is_stderr, bytes)) => {
                    if let Some(stream) = if is_stderr { &streams.stderr } else { &streams.stdout } {
                        stream.send(bytes).await;
                    }
                }
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return,
            }
        }
    };
    tokio::select! {
        () = copying => {}
        _ = async { tokio::join!(feeding, resizing, pending::<()>()) } => {}
    }
    success()
}

async fn next_input(stream: &mut Option<Receiver<Bytes>>) -> Option<Bytes> {
    stream.as_mut()?.recv().await
}

async fn write(stdin: &mut Option<pipe::Sender>, bytes: &[u8]) {
    if let Some(stdin) = stdin {
        _ = stdin.write_all(bytes).await;
    }
}

async fn copy(pipe: Option<pipe::Receiver>, output: &Option<Output>, process: &Process) {
    let Some(mut pipe) = pipe else { return };
    while let Some(bytes) = next_output(&mut pipe, process.wait()).await {
        if let Some(output) = output {
            output.send(bytes).await;
        }
    }
}

/// Each size comes as JSON, and the latest counts.
async fn resize(sizes: &mut Option<Receiver<Bytes>>, apply: impl Fn(u16, u16)) {
    while let Some(bytes) = next_input(sizes).await {
        let last = bytes.trim_ascii().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        if let Ok(size) = json::from_slice(last) {
            let [columns, rows] = ["Width", "Height"].map(|side| size[side].int().try_into().unwrap_or_default());
            apply(columns, rows);
        }
    }
}
