//! `portforward`: each connection is a pair of streams, `data` and `error`, that leads to the Pod's loopback.

use std::io;
use std::sync::Arc;

use coracle_object::Key;
use coracle_sandbox::Network;
use rustc_hash::FxHashMap;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;

use super::session::{Offer, Purpose, Stream, upgrade};
use super::{Query, Request, Response};

/// A WebSocket's channel has one byte for its number.
const MOST_PORTS: usize = 128;
/// Of pairs that lack their second stream.
const MOST_HALVES: usize = 1000;

pub fn serve(request: Request, query: &Query, pod: Key, network: Arc<Network>) -> Response {
    let ports = query.all("port").flat_map(|list| list.split(',')).filter_map(|port| port.parse().ok());
    let pair = |(index, port): (usize, u16)| {
        ["data", "error"].map(|kind| Some(Purpose { kind: kind.into(), port, request: index.to_string() }))
    };
    let channels = ports.take(MOST_PORTS).enumerate().flat_map(pair).collect();
    let offer = Offer { protocols: &["portforward.k8s.io"], channels };
    upgrade(request, offer, move |_, opened| forward_all(opened, pod, network))
}

async fn forward_all(mut opened: UnboundedReceiver<Stream>, pod: Key, network: Arc<Network>) {
    let (mut halves, mut connections) = (FxHashMap::<String, Stream>::default(), JoinSet::new());
    while halves.len() < MOST_HALVES
        && let Some(stream) = opened.recv().await
    {
        let Some(other) = halves.remove(&stream.purpose.request) else {
            halves.insert(stream.purpose.request.clone(), stream);
            continue;
        };
        let (data, error) = if stream.purpose.kind == "data" { (stream, other) } else { (other, stream) };
        while connections.try_join_next().is_some() {}
        connections.spawn(forward(data, error, pod.clone(), network.clone()));
    }
    connections.join_all().await;
}

async fn forward(mut data: Stream, error: Stream, pod: Key, network: Arc<Network>) {
    let port = data.purpose.port;
    if let Err(problem) = join(&mut data, &network).await {
        let problem = match problem.kind() {
            io::ErrorKind::ConnectionRefused => format!("dial tcp4 127.0.0.1:{port}: connect: connection refused"),
            _ => problem.to_string(),
        };
        error.output.send(format!("error forwarding port {port} to pod {pod}: {problem}")).await;
    }
    data.output.end().await;
    error.output.end().await;
}

/// Until the program ends its side.
async fn join(data: &mut Stream, network: &Network) -> io::Result<()> {
    let mut socket = network.connect(data.purpose.port).await?;
    socket.set_nodelay(true)?;
    let (mut reader, mut writer) = socket.split();
    let sending = async {
        while let Some(bytes) = data.input.recv().await {
            _ = writer.write_all(&bytes).await;
        }
        _ = writer.shutdown().await;
        std::future::pending::<()>().await;
    };
    let receiving = async {
        loop {
            let mut bytes = Vec::with_capacity(32 << 10);
            // A client takes an error as the end of all its connections, so a reset is only the end of this one.
            if reader.read_buf(&mut bytes).await.unwrap_or(0) == 0 || !data.output.send(bytes).await {
                return;
            }
        }
    };
    tokio::select! {
        () = sending => {}
        () = receiving => {}
    }
    Ok(())
}
