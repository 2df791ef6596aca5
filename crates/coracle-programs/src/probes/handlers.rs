//! What a probe or a hook does, and a kubelet's words for how it fails.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use coracle_kubelet::{port_number, probe_command};
use coracle_object::Value;
use coracle_object::text::quote;
use coracle_sandbox::{Input, Process};
use tokio::net::TcpStream;
use tokio::net::unix::pipe::Receiver;

use super::{http, seconds};
use crate::Run;
use crate::place::Place;
use crate::pod::addresses;
use crate::run::next_output;

/// Of a command's output, in an Event.
const LONGEST_OUTPUT: usize = 10 << 10;

pub enum Failure {
    Failed(String),
    /// A server answered, and not well.
    Answered(String),
    UnknownPort,
}

/// The port of an `httpGet`, a `tcpSocket` or a `grpc`.
pub struct Target<'a> {
    pub run: &'a Run,
    place: &'a Place,
    pub address: SocketAddr,
    /// A `host` is taken to mean the Pod's loopback, so that no object can aim a probe elsewhere.
    is_loopback: bool,
}

impl<'a> Target<'a> {
    fn of(run: &'a Run, place: &'a Place, action: &Value) -> Result<Target<'a>, Failure> {
        let port = port_number(&place.spec, &action["port"]).ok_or(Failure::UnknownPort)?;
        let own = addresses(&run.object).into_iter().next().filter(|_| action["host"].is_zero());
        let address = SocketAddr::new(own.unwrap_or(Ipv4Addr::LOCALHOST.into()), port);
        Ok(Target { run, place, address, is_loopback: own.is_none() })
    }

    pub async fn connect(&self) -> Result<TcpStream, String> {
        let connected = match self.is_loopback {
            true => self.place.network.connect(self.address.port()).await,
            false => self.run.node.sandbox.connect(self.address).await,
        };
        connected.map_err(|error| match error.kind() {
            io::ErrorKind::ConnectionRefused => format!("dial tcp {}: connect: connection refused", self.address),
            _ => format!("dial tcp {}: {error}", self.address),
        })
    }
}

pub async fn call(run: &Run, place: &Place, handler: &Value) -> Result<(), Failure> {
    if let Some(action) = handler.get("httpGet") {
        http::get(&Target::of(run, place, action)?, action).await
    } else if let Some(action) = handler.get("tcpSocket") {
        Target::of(run, place, action)?.connect().await.map(drop).map_err(Failure::Failed)
    } else if let Some(action) = handler.get("grpc") {
        http::check_grpc_health(&Target::of(run, place, action)?, action["service"].str()).await
    } else if let Some(action) = handler.get("exec") {
        let is_probe = handler["periodSeconds"].is_set();
        let as_written = || action["command"].strings().map(str::to_owned).collect();
        execute(place, if is_probe { probe_command(&place.spec, action) } else { as_written() }).await
    } else {
        tokio::time::sleep(seconds(&handler["sleep"]["seconds"])).await;
        Ok(())
    }
}

pub fn timed_out(run: &Run, place: &Place, probe: &Value, limit: Duration) -> Failure {
    let action = probe.get("httpGet").or(probe.get("tcpSocket")).unwrap_or(&probe["grpc"]);
    Failure::Failed(match Target::of(run, place, action) {
        Ok(target) if probe["httpGet"].is_set() => format!(
            "Get {}: context deadline exceeded (Client.Timeout exceeded while awaiting headers)",
            quote(&http::url(&target, action))
        ),
        Ok(target) if action.is_set() => format!("dial tcp {}: i/o timeout", target.address),
        _ => {
            let command = probe["exec"]["command"].strings().collect::<Vec<_>>().join(" ");
            format!("command timed out: {} timed out after {}s", quote(&command), limit.as_secs())
        }
    })
}

async fn execute(place: &Place, words: Vec<String>) -> Result<(), Failure> {
    let command = place.command(words, Input::None);
    let unstarted =
        |error| Failure::Failed(format!("exec: {:?}: {error}", command.words.first().map_or("", String::as_str)));
    let (process, pipes) = place.container.spawn(&command).await.map_err(unstarted)?;
    let (stdout, stderr) = tokio::join!(read(Some(pipes.stdout), &process), read(pipes.stderr, &process));
    match process.wait().await {
        0 => Ok(()),
        _ => Err(Failure::Failed(String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned())),
    }
}

async fn read(pipe: Option<Receiver>, process: &Process) -> Vec<u8> {
    let mut output = Vec::new();
    let Some(mut pipe) = pipe else { return output };
    while let Some(bytes) = next_output(&mut pipe, process.wait()).await {
        output.extend(bytes.iter().take(LONGEST_OUTPUT - output.len()));
    }
    output
}
