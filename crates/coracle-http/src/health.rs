//! `/healthz`, `/livez` and `/readyz`, and each check under them.

use std::fmt::Write as _;
use std::time::Duration;

use coracle_store::Store;

use crate::call::Call;
use crate::response::{self, Response};

/// As long as upstream waits for etcd in a check.
pub(crate) const STORAGE_TIME: Duration = Duration::from_secs(2);

/// Gives the problem, if there is one.
pub type HealthCheck = Box<dyn Fn() -> Option<String> + Send + Sync>;

/// A restart does not bring etcd back, so its absence is no concern of `/livez`.
async fn storage_problem(store: &Store, endpoint: &str) -> Option<String> {
    if endpoint == "livez" {
        return store.failure();
    }
    if let Some(problem) = store.failure().or_else(|| store.outage()) {
        return Some(problem);
    }
    let caught_up = tokio::time::timeout(STORAGE_TIME, store.catch_up()).await;
    caught_up.map_or(Some("etcd does not answer".to_owned()), |outcome| outcome.err().map(|error| error.to_string()))
}

pub(crate) async fn serve(call: &Call<'_>, endpoint: &str, only: Option<&str>) -> Response {
    // Storage goes by upstream's name, which probes exclude it by.
    let mut checks = vec![("ping", None), ("etcd", storage_problem(call.server.api.store(), endpoint).await)];
    checks.extend(call.server.health_checks.iter().map(|(name, check)| (*name, check())));
    if let Some(name) = only {
        return match checks.into_iter().find(|(known, _)| *known == name) {
            None => response::no_such_page(),
            Some((_, None)) => response::text(200, "ok"),
            Some((_, Some(failure))) => response::text(500, format!("internal server error: {failure}\n")),
        };
    }
    let (mut report, mut failed) = (String::new(), false);
    for (name, failure) in checks {
        let _ = match failure {
            _ if call.query.all("exclude").any(|excluded| excluded == name) => {
                writeln!(report, "[+]{name} excluded: ok")
            }
            None => writeln!(report, "[+]{name} ok"),
            Some(_) => {
                failed = true;
                writeln!(report, "[-]{name} failed: reason withheld")
            }
        };
    }
    match (failed, call.query.get("verbose")) {
        (true, _) => response::text(500, format!("{report}{endpoint} check failed\n")),
        (false, Some(_)) => response::text(200, format!("{report}{endpoint} check passed\n")),
        (false, None) => response::text(200, "ok"),
    }
}
