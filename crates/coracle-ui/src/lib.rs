//! The page of `coracle ui`: a live, read-only owner graph. Its files are in `page/`, and need no build step.
//!
//! Start at `routes.rs`, which serves each request. What the page shows is worked out by `coracle-explain`.
//!
//! This crate is a part of Coracle and has no stable interface of its own.

mod answers;
mod authentication;
mod graph;
mod routes;

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use coracle_explain::Live;
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::watch::Receiver;
use tokio::task::JoinSet;

use crate::answers::Answers;
use crate::authentication::Authenticator;

pub struct Page {
    listener: TcpListener,
    authenticator: Authenticator,
}

impl Page {
    /// Listens on loopback. Port 0 picks a free one.
    pub async fn bind(port: u16) -> io::Result<Page> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Page { authenticator: Authenticator::new(listener.local_addr()?)?, listener })
    }

    /// It lets one browser in.
    pub fn link(&self) -> String {
        self.authenticator.link()
    }

    /// `title` names the cluster, and `namespace` is the one that is followed, or empty for all.
    pub async fn serve(self, live: Receiver<Live>, title: String, namespace: String) -> Infallible {
        let shared = Arc::new((self.authenticator, Answers::new(live, title, &namespace)));
        let mut tasks = JoinSet::new();
        loop {
            let Ok((stream, _)) = self.listener.accept().await else {
                // Usually there are no file descriptors left, which takes time to mend.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let shared = shared.clone();
            let service = service_fn(move |request: http::Request<_>| {
                let (shared, (head, _)) = (shared.clone(), request.into_parts());
                async move { Ok::<_, Infallible>(routes::answer(&shared.0, &shared.1, &head).await) }
            });
            let connection = Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service);
            tasks.spawn(async { drop(connection.await) });
            while tasks.try_join_next().is_some() {}
        }
    }
}
