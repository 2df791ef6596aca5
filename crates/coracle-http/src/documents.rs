//! The URLs that are no resource: discovery, version and health.

use std::collections::BTreeSet;

use bytes::Bytes;
use coracle_api::{Catalog, discovery};
use coracle_object::{Status, Value, value};
use coracle_release::{Gate, Release};
use http::Method;

use crate::accept::{Format, Offer, View};
use crate::call::Call;
use crate::response::{self, Response};
use crate::{encode, health, openapi, refusals, zpages};

pub(crate) async fn serve(call: &Call<'_>, path: &str) -> Result<Response, Status> {
    let catalog = call.server.api.catalog();
    let parts: Vec<_> = path.trim_matches('/').split('/').collect();
    let mut kept_json = None;
    let mut resource_list = |group, version| {
        let (list, json) = discovery::resource_list_once(&catalog, group, version, as_kept_json)?;
        kept_json = Some(json);
        Some(list)
    };
    let found = match parts.as_slice() {
        [endpoint @ ("healthz" | "livez" | "readyz")] => return Ok(health::serve(call, endpoint, None).await),
        [endpoint @ ("healthz" | "livez" | "readyz"), check] => {
            return Ok(health::serve(call, endpoint, Some(check)).await);
        }
        ["openapi", rest @ ..] => {
            return Ok(openapi::serve(call, catalog.openapi(call.server.descriptions), rest).await);
        }
        [""] => Some(index(&catalog)),
        [".well-known", "openid-configuration"] => {
            Some(call.server.api.authenticator().issuer_configuration(&call.server.address))
        }
        ["openid", "v1", "jwks"] => {
            return Ok(response::whole(
                200,
                "application/jwk-set+json",
                call.server.api.authenticator().issuer_keys().to_string(),
            ));
        }
        ["metrics"] => return Ok(call.server.metrics.serve(&call.server.api, &call.server.limits)),
        ["statusz"] if call.server.api.release().has(Gate::ComponentStatusz) => return Ok(zpages::status(call.server)),
        ["flagz"] if call.server.api.release().has(Gate::ComponentFlagz) => return Ok(zpages::flags(&call.server.api)),
        ["version"] => Some(version(call.server.api.release())),
        [root @ ("api" | "apis")] if let Some(response) = aggregated(call, *root == "api").await? => {
            return Ok(response);
        }
        ["api"] => Some(discovery::core_versions(&call.server.address)),
        ["apis"] => Some(discovery::group_list(&call.server.api)),
        ["api", version] => Some(resource_list("", version).ok_or_else(refusals::no_such_resource)?),
        ["apis", group] => discovery::group(&call.server.api, group),
        ["apis", group, version] => match resource_list(group, version) {
            None if catalog.is_built_in_group(group) => return Err(refusals::no_such_resource()),
            found => found,
        },
        _ => None,
    };
    let Some(document) = found else { return refusals::unknown_path(call) };
    if !matches!(call.head.method, Method::GET | Method::HEAD) {
        return Err(refusals::wrong_method());
    }
    let is_typed = document["apiVersion"].is_set();
    let suits = |offer: &Offer| offer.view == View::Whole && (is_typed || offer.format != Format::Protobuf);
    let offer = Offer::all(&call.head.headers).into_iter().find(suits).unwrap_or(Offer::JSON);
    match (Offer { pretty: call.is_read_by_a_person(), ..offer }, kept_json) {
        (Offer::JSON, Some(json)) => Ok(response::whole(200, Format::Json.media_type(), json)),
        (offer, _) => response::document(&document, offer),
    }
}

fn as_kept_json(document: &Value) -> Bytes {
    Bytes::copy_from_slice(&encode::to_json(document))
}

async fn aggregated(call: &Call<'_>, core: bool) -> Result<Option<Response>, Status> {
    let best = Offer::all(&call.head.headers).into_iter().find(|offer| offer.format == Format::Json);
    let Some(offer) = best.filter(|offer| offer.view == View::AggregatedDiscovery) else { return Ok(None) };
    let bytes = match offer.pretty {
        true => encode::value(&discovery::aggregated(&call.server.api, core).await, offer)?,
        false => discovery::aggregated_once(&call.server.api, core, as_kept_json).await,
    };
    Ok(Some(response::perhaps_compressed(
        call,
        200,
        "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
        bytes,
    )))
}

fn index(catalog: &Catalog) -> Value {
    let fixed = [
        "/api",
        "/api/v1",
        "/apis",
        "/apis/",
        "/healthz",
        "/livez",
        "/readyz",
        "/openapi/v2",
        "/openapi/v3",
        "/version",
    ];
    let named = catalog.resources().iter().filter(|resource| !resource.info.group.is_empty());
    let groups =
        named.flat_map(|resource| [&resource.info.group, &resource.api_version]).map(|name| format!("/apis/{name}"));
    let paths: BTreeSet<_> = groups.chain(fixed.map(str::to_owned)).collect();
    value!({ "paths": Value::from_iter(paths) })
}

/// Clients insist on every field. A `+` suffix, unlike a `-` one, satisfies a chart's `kubeVersion`.
fn version(release: &Release) -> Value {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let minor = release.version().minor();
    let if_shown = |number: u8| release.has(Gate::EmulationVersionInfo).then(|| number.to_string());
    value!({
        "major": "1",
        "minor": minor.to_string(),
        "emulationMajor": if_shown(1),
        "emulationMinor": if_shown(minor),
        "minCompatibilityMajor": if_shown(1),
        "minCompatibilityMinor": if_shown(minor - 1),
        "gitVersion": release.version().git_version(),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "1970-01-01T00:00:00Z",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{}/{architecture}", std::env::consts::OS.replace("macos", "darwin")),
    })
}
