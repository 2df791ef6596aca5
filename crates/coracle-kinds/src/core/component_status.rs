//! ComponentStatus, which is only ever read.

use coracle_object::Value;

use crate::Kind;
use crate::table::{Column, NAME};

pub(crate) static KIND: Kind = Kind {
    api_version: "v1",
    name: "ComponentStatus",
    columns: &[
        NAME,
        Column::string("Status", "Whether the component is healthy.", |component, _| {
            if health(component, "status") == "True" { "Healthy" } else { "Unhealthy" }.into()
        }),
        Column::string("Message", "What its health check said.", |component, _| health(component, "message").into()),
        Column::string("Error", "Why its health check failed.", |component, _| health(component, "error").into()),
    ],
    ..Kind::BASE
};

fn health<'a>(component: &'a Value, field: &str) -> &'a str {
    component["conditions"][0][field].str()
}
