//! `/statusz` and `/flagz`, as text for people.

use coracle_api::Api;
use coracle_object::span;

use crate::Server;
use crate::response::{self, Response};

fn page(name: &str, lines: &[(&str, String)]) -> Response {
    let warning = "Warning: This endpoint is not meant to be machine parseable, has no formatting compatibility guarantees and is for debugging purposes only.";
    let lines: String = lines.iter().map(|(label, value)| format!("{label}: {value}\n")).collect();
    response::text(200, format!("\napiserver {name}\n{warning}\n\n{lines}"))
}

pub(crate) fn status(server: &Server) -> Response {
    let version = server.api.release().version();
    let up = server.api.clock().real_now().duration_since(server.started).unsigned_abs().as_secs();
    let lines = [
        ("Started", server.started.to_string()),
        ("Up", span::format(std::time::Duration::from_secs(up))),
        ("Binary version", version.git_version()),
        ("Emulation version", version.to_string()),
    ];
    page("statusz", &lines)
}

/// Those of kube-apiserver's flags that decide what is served, and to whom.
pub(crate) fn flags(api: &Api) -> Response {
    let settings = api.settings();
    let modes: Vec<_> = settings.authorization.iter().map(|mode| format!("{mode:?}").replace("Rbac", "RBAC")).collect();
    let lines = [
        ("anonymous-auth", settings.anonymous.to_string()),
        ("authorization-mode", modes.join(",")),
        ("feature-gates", api.release().changed_gates().collect::<Vec<_>>().join(",")),
    ];
    page("flagz", &lines)
}
