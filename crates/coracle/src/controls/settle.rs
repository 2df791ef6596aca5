//! Waiting until a cluster has come to rest.

mod tally;
mod writes;

use std::time::Duration;

use coracle_http::ControlRequest;
use coracle_object::time::{Timestamp, after};
use coracle_object::{Status, Value, span, value};
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use self::writes::Writes;
use super::{Controls, body, refused};
use crate::{Cluster, Error};

const USUAL_QUIET_TIME: Duration = Duration::from_millis(250);
/// Beyond the quiet time.
const USUAL_PATIENCE: Duration = Duration::from_secs(30);
/// A controller's wake-up that is this near counts as work in hand.
const NEAR: Duration = Duration::from_secs(1);
/// How often to ask again while the controllers wait for a wake-up, which may be moved or called off.
const GLANCE: Duration = Duration::from_millis(25);

/// How [`Cluster::settle_with`] waits.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Settle {
    quiet_time: Option<Duration>,
    timeout: Option<Duration>,
}

impl Settle {
    /// What [`Cluster::settle`] uses.
    pub fn new() -> Settle {
        Settle::default()
    }

    /// For how long nothing may be written; 250 ms unless set. It has to outlast your operator's longest pause.
    pub fn quiet_time(self, quiet_time: Duration) -> Settle {
        Settle { quiet_time: Some(quiet_time), ..self }
    }

    /// When to give up; unless set, 30 s more than the quiet time.
    pub fn timeout(self, timeout: Duration) -> Settle {
        Settle { timeout: Some(timeout), ..self }
    }
}

impl Cluster {
    /// Returns when every built-in controller is idle, with no wake-up in the next second, and nothing but
    /// heartbeats has been written for 250 ms. On a timeout, the error names what keeps changing and who writes it.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// let cluster = coracle::Cluster::builder().start().await?;
    /// // Create or delete something, and then, before looking at what came of it:
    /// cluster.settle().await?;
    /// # Ok(())
    /// # }
    /// ```
    pub async fn settle(&self) -> Result<(), Error> {
        self.settle_with(Settle::new()).await
    }

    /// As [`Cluster::settle`], with a quiet time or a timeout of your own.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// # let cluster = coracle::Cluster::builder().start().await?;
    /// cluster.settle_with(coracle::Settle::new().quiet_time(Duration::from_millis(20))).await?;
    /// # Ok(())
    /// # }
    /// ```
    pub async fn settle_with(&self, options: Settle) -> Result<(), Error> {
        self.controls.settle(options).await.map_err(|status| match status.reason.as_str() {
            "Timeout" => Error::Unsettled { report: status.to_string() },
            _ => refused(status),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a JSON object")]
struct SettleBody {
    quiet_time: Option<body::Span>,
    timeout: Option<body::Span>,
}

pub(super) async fn serve(controls: &Controls, request: ControlRequest<'_>) -> Result<Value, Status> {
    if (request.method, request.rest) != ("POST", "") {
        return Err(request.unsupported());
    }
    let SettleBody { quiet_time, timeout } = body::read(&request)?;
    controls.settle(Settle { quiet_time: quiet_time.map(|span| span.0), timeout: timeout.map(|span| span.0) }).await?;
    Ok(value!({ "resourceVersion": controls.api.store().revision().to_string() }))
}

impl Controls {
    async fn settle(&self, options: Settle) -> Result<(), Status> {
        let quiet_time = options.quiet_time.unwrap_or(USUAL_QUIET_TIME);
        let patience = options.timeout.unwrap_or(quiet_time.saturating_add(USUAL_PATIENCE));
        let [quiet, limit] = [quiet_time, patience].map(span::format);
        if patience <= quiet_time {
            return Err(Status::bad_request(format!(
                "a timeout of {limit} leaves no room for a quiet time of {quiet}; lengthen the one or shorten the other"
            )));
        }
        let mut writes = Writes::follow(&self.api);
        let settling = async {
            loop {
                tokio::select! {
                    biased;
                    () = writes.next() => {}
                    () = self.come_to_rest(quiet_time) => if !writes.take_waiting() { return },
                }
            }
        };
        self.check_controllers()?;
        let is_settled = timeout(patience, settling).await.is_ok();
        self.check_controllers()?;
        if is_settled {
            return Ok(());
        }
        let mut reasons = writes.describe();
        reasons.extend(timeout(NEAR, self.steering.unfinished(after(self.api.now(), NEAR))).await.unwrap_or_default());
        if reasons.is_empty() {
            reasons.push(format!("the controllers were busy until less than {quiet} ago; give it a longer timeout"));
        }
        let reasons: String =
            reasons.iter().map(|reason| format!("\n  {}", reason.replace(char::is_control, " "))).collect();
        Err(Status::new(408, "Timeout", format!("the cluster did not settle within {limit}:{reasons}")))
    }

    /// Begins afresh after each write.
    async fn come_to_rest(&self, quiet_time: Duration) {
        sleep(quiet_time).await;
        // The horizon stays put, or timers that write nothing could follow one another for ever.
        let mut horizon = None::<Timestamp>;
        loop {
            let idle = self.steering.idle().await;
            if idle.is_behind {
                horizon = None;
            } else {
                let horizon = *horizon.get_or_insert_with(|| after(self.api.now(), NEAR));
                if idle.next_wake.is_none_or(|wake| wake > horizon) {
                    return;
                }
            }
            sleep(GLANCE).await;
        }
    }
}
