//! A run's own network, and the processes in it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use coracle::{Cluster, internals};
use coracle_sandbox::{Command, Container, Input, Isolation, Layout, Network, Process, Sandbox, Signal, relay};
use futures_util::FutureExt as _;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::log::Log;
use super::observer::STORY_USER;
use crate::setup::Options;

pub const OPERATOR_USER: &str = "operator";

pub struct Machine {
    pub log: Arc<Mutex<Log>>,
    relays: Vec<JoinSet<()>>,
    network: Arc<Network>,
    pub sandbox: Sandbox,
    /// It has a kubeconfig for each user.
    folder: TempDir,
    has_command: bool,
}

/// Dropping it kills it.
pub struct Child {
    process: Process,
    container: Container,
    readers: JoinSet<()>,
}

impl Machine {
    pub async fn new(options: &Options) -> io::Result<Machine> {
        let has_command = !options.command.is_empty();
        let isolation = if options.helper.is_some() && has_command { Isolation::Auto } else { Isolation::None };
        let sandbox = Sandbox::start(options.helper.as_deref(), isolation).await?;
        let (network, folder) = (sandbox.network(&[]).await?, tempfile::tempdir_in(sandbox.folder())?);
        Ok(Machine { log: Arc::default(), relays: Vec::new(), network, sandbox, folder, has_command })
    }

    /// Turns a route to a port of this machine into one that leads to that port of the operator's network.
    pub async fn relayed(&mut self, route: &str) -> io::Result<String> {
        let Some((service, address)) = route.split_once('=') else { return Ok(route.to_owned()) };
        let address = address.replace("localhost", "127.0.0.1").parse::<SocketAddr>().ok();
        let Some(address) = address.filter(|address| address.ip().is_loopback() && self.has_command) else {
            return Ok(route.to_owned());
        };
        let (listener, network) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, self.network.clone());
        let (route, mut relays) = (format!("{service}={}", listener.local_addr()?), JoinSet::new());
        relays.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((accepted, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                let network = network.clone();
                connections.spawn(relay(accepted, async move {
                    match network.connect(address.port()).await {
                        // The route may be to another program than the operator.
                        Err(_) => TcpStream::connect(address).await,
                        connected => connected,
                    }
                }));
            }
        });
        self.relays.push(relays);
        Ok(route)
    }

    pub async fn connect(&mut self, cluster: &Cluster) -> io::Result<()> {
        let address = cluster.url().trim_start_matches("https://").parse().map_err(io::Error::other)?;
        self.relays.push(self.network.forward_to_host(address).await?);
        for user in [OPERATOR_USER, STORY_USER] {
            let kubeconfig = internals::kubeconfig_for(cluster, user).map_err(io::Error::other)?;
            std::fs::write(self.folder.path().join(user), kubeconfig)?;
        }
        Ok(())
    }

    pub async fn spawn(&self, words: &[String], user: &str, options: &Options) -> io::Result<Child> {
        let mut variables = options.variables.clone();
        let path = |name: &str| self.folder.path().join(name).display().to_string();
        variables.insert("KUBECONFIG".into(), path(user));
        variables.insert("KUBECACHEDIR".into(), path("cache"));
        // What a killed process had in its buffer would be lost.
        variables.insert("PYTHONUNBUFFERED".into(), "1".into());
        let command =
            Command { words: words.to_vec(), variables, directory: std::env::current_dir()?, input: Input::None };
        let container = self.sandbox.container(&self.network, &Layout::default()).await?;
        let (process, pipes) = container.spawn(&command).await?;
        let mut readers = JoinSet::new();
        readers.spawn(copy(pipes.stdout, self.log.clone()));
        if let Some(stderr) = pipes.stderr {
            readers.spawn(copy(stderr, self.log.clone()));
        }
        Ok(Child { process, container, readers })
    }
}

async fn copy(mut pipe: impl AsyncRead + Unpin, log: Arc<Mutex<Log>>) {
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        log.lock().push(&buffer[..length]);
    }
}

impl Child {
    pub fn exit_code(&self) -> Option<i32> {
        self.process.wait().now_or_never()
    }

    /// Returns when it and its children have let go of their pipes, and so of their ports.
    pub async fn kill(self) {
        self.process.signal(Signal::KILL);
        self.container.close();
        self.process.wait().await;
        drop(self.process);
        let _ = tokio::time::timeout(Duration::from_secs(5), self.readers.join_all()).await;
    }
}
