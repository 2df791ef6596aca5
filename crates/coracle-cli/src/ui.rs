//! `coracle ui`.

use std::error::Error;
use std::io::Write as _;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use coracle_ui::Page;
use tokio::signal::unix::{SignalKind, signal};

use crate::connection::Connection;

/// Serve a live, read-only page with the cluster's owner graph, until Ctrl-C
#[derive(Args)]
#[command(after_help = "Examples:\n  coracle ui\n  coracle ui -n shop --port 8001")]
pub struct Ui {
    /// The port to listen on, on loopback; 0 picks a free one
    #[arg(long, default_value_t = 0, value_name = "N")]
    port: u16,

    /// Follow only this namespace, and what is cluster-scoped
    #[arg(short, long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,

    /// Follow all namespaces, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    #[command(flatten)]
    connection: Connection,
}

impl Ui {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let remote = self.connection.open().await?;
        let source = remote.discover().await?.with_flags(remote.flags_for_any_shell);
        let unbound = |error| format!("cannot listen on port {}: {error}; choose another with --port", self.port);
        let page = Page::bind(self.port).await.map_err(unbound)?;
        // A reader that has gone away is no reason to stop.
        let _ = writeln!(std::io::stdout(), "{}", page.link());
        let _ = writeln!(std::io::stderr(), "Open that link in a browser. It works once. Ctrl-C stops the page.");
        let namespace = self.namespace.filter(|_| !self.all_namespaces).unwrap_or_default();
        tokio::select! {
            never = page.serve(source, remote.url, &namespace) => match never {},
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    }
}
