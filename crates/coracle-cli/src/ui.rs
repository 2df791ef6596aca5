//! `coracle ui`.

use std::convert::Infallible;
use std::error::Error;
use std::io::Write as _;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use coracle_explain::Source;
use coracle_ui::Page;
use tokio::signal::unix::{SignalKind, signal};

use crate::connection::{Remote, Subject};
use crate::open_files;

/// For all but watches: the browser's connections, lists, dry runs and the process's own files.
const SPARE_FILES: usize = 96;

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
    subject: Subject,
}

impl Ui {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        tokio::select! {
            failure = self.serve() => failure.map(|never| match never {}),
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    }

    async fn serve(&self) -> Result<Infallible, Box<dyn Error>> {
        open_files::raise_limit();
        let most_watches = open_files::limit().saturating_sub(SPARE_FILES);
        let remote = self.subject.open().await?;
        let url = remote.url.clone();
        let source = discover(remote).await?;
        let unbound = |error| format!("cannot listen on port {}: {error}; choose another with --port", self.port);
        let page = Page::bind(self.port).await.map_err(unbound)?;
        // The kubeconfig may have gone over to another server meanwhile, which this page is not about.
        let reopen = async || {
            let remote = self.subject.open().await.ok().filter(|remote| remote.url == url)?;
            discover(remote).await.ok()
        };
        let namespace = self.namespace.clone().unwrap_or_default();
        let (live, following) = source.follow(&namespace, most_watches, reopen).await;
        // A reader that has gone away is no reason to stop.
        let _ = writeln!(std::io::stdout(), "{}", page.link());
        let _ = writeln!(std::io::stderr(), "Open that link in a browser. It works once. Ctrl-C stops the page.");
        tokio::select! {
            failure = tokio::spawn(page.serve(live, url.clone(), namespace.clone())) => Ok(failure?),
            never = following => Ok(never),
        }
    }
}

async fn discover(remote: Remote) -> Result<Source, Box<dyn Error>> {
    Ok(remote.discover().await?.with_flags(remote.flags_for_any_shell))
}
