//! `/healthz`, `/livez` and `/readyz`, and each check under them.

use std::fmt::Write as _;

use crate::response::{self, Response};
use crate::server::Call;

pub(crate) fn serve(call: &Call, endpoint: &str, only: Option<&str>) -> Response {
    // Storage goes by upstream's name, which probes exclude it by.
    let checks = [("ping", None), ("etcd", call.server.api.store().failure())];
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
