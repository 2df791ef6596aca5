//! A client that gets new credentials once the old ones have expired, or the server has refused them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::{Request, Response, StatusCode};
use kube::client::Body;
use tokio::sync::Mutex;
use tokio::time::Instant;
use tower::{BoxError, service_fn};

use super::credentials::Credentials;
use super::kubeconfig::Settings;
use super::transport;

struct Renewing {
    settings: Settings,
    login: Mutex<Arc<Login>>,
}

/// A client with one set of credentials.
struct Login {
    client: kube::Client,
    expiry: Option<Instant>,
    was_refused: AtomicBool,
}

pub async fn client(settings: Settings) -> Result<kube::Client, BoxError> {
    let (login, namespace) = (Mutex::new(Login::new(&settings).await?), settings.namespace.clone());
    let renewing = Arc::new(Renewing { settings, login });
    Ok(kube::Client::new(service_fn(move |request| renewing.clone().send(request)), namespace))
}

impl Login {
    async fn new(settings: &Settings) -> Result<Arc<Login>, BoxError> {
        let credentials = Credentials::of(settings).await?;
        let expiry = credentials.lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime));
        let client = transport::client(settings, credentials)?;
        Ok(Arc::new(Login { client, expiry, was_refused: AtomicBool::new(false) }))
    }

    fn is_stale(&self) -> bool {
        self.was_refused.load(Ordering::Relaxed) || self.expiry.is_some_and(|expiry| expiry <= Instant::now())
    }
}

impl Renewing {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let login = self.current().await?;
        let response = login.client.send(request).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            login.was_refused.store(true, Ordering::Relaxed);
        }
        Ok(response)
    }

    /// The lock makes one renewal serve all the requests that wait for it.
    async fn current(&self) -> Result<Arc<Login>, BoxError> {
        let mut login = self.login.lock().await;
        if login.is_stale() {
            *login = Login::new(&self.settings).await?;
        }
        Ok(login.clone())
    }
}
