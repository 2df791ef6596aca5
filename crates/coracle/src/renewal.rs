//! The serving certificate and the kubeconfig file last a year, and are replaced while a third of that is left.

use std::sync::Arc;

use coracle_auth::{Authority, MASTERS, ServingCertificate, YEAR};
use coracle_object::Value;
use coracle_object::time::{Clock, Timestamp, add_seconds};

use crate::Error;
use crate::kubeconfig::{self, KubeconfigFile};

const RENEWAL_SECONDS: i64 = YEAR / 3 * 2;
const RETRY_SECONDS: i64 = 3600;

pub(crate) struct Renewal {
    pub authority: Arc<Authority>,
    /// `None` if the user brought one.
    pub serving: Option<Arc<ServingCertificate>>,
    pub issued: Timestamp,
    pub names: Vec<String>,
    pub url: String,
    pub server_roots: String,
    pub kubeconfig_file: Option<Arc<KubeconfigFile>>,
}

impl Renewal {
    /// Only a file can be renewed, so a kubeconfig that has none lasts as long as the authority.
    pub fn kubeconfig(&self, now: Timestamp) -> Result<Value, Error> {
        let seconds = if self.kubeconfig_file.is_some() { YEAR } else { 10 * YEAR };
        let administrator =
            self.authority.issue_for_user_lasting("admin", MASTERS, seconds, now).map_err(Error::start)?;
        Ok(kubeconfig::new(&self.url, &self.server_roots, &administrator))
    }

    /// `serving` is `None` for a certificate that the user brought.
    pub async fn run(self, clock: Arc<dyn Clock>) {
        let mut due = add_seconds(self.issued, RENEWAL_SECONDS);
        loop {
            clock.sleep_until(due).await;
            let now = clock.now();
            let outcome = self.renew(now.max(clock.real_now()));
            match &outcome {
                Ok(()) => tracing::info!("renewed the server's certificates"),
                Err(error) => tracing::warn!(%error, "cannot renew the server's certificates; trying again in an hour"),
            }
            due = add_seconds(now, if outcome.is_ok() { RENEWAL_SECONDS } else { RETRY_SECONDS });
        }
    }

    fn renew(&self, now: Timestamp) -> Result<(), Error> {
        if let Some(serving) = &self.serving {
            let renewed = self.authority.issue_for_server(self.names.clone(), now);
            renewed.and_then(|own| serving.replace(&own)).map_err(Error::start)?;
        }
        self.kubeconfig_file.as_deref().map_or(Ok(()), |file| file.renew(&self.kubeconfig(now)?))
    }
}
