//! `/openapi/v2` and `/openapi/v3`, with the caching that kubectl relies on.

use coracle_object::json;
use coracle_object::time::add_seconds;
use coracle_openapi::{Document, Documents};
use http::header::{ACCEPT, CACHE_CONTROL, ETAG, EXPIRES, IF_NONE_MATCH, LOCATION, VARY};
use http::{HeaderName, HeaderValue};

use crate::call::Call;
use crate::response::{self, Response};

const JSON: &str = "application/json";
const V2_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
/// What clients send, though `@` is not allowed in a media type.
const V2_PROTOBUF_OLD_NAME: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";
const YEAR_SECONDS: i64 = 365 * 24 * 60 * 60;

/// `path` is what follows `/openapi/`.
pub(crate) async fn serve(call: &Call<'_>, documents: &Documents, path: &[&str]) -> Response {
    match path {
        ["v2"] => match negotiate(call.header(ACCEPT), &[JSON, V2_PROTOBUF, V2_PROTOBUF_OLD_NAME]) {
            Some(JSON) => unless_cached(call, JSON, documents.v2_json()),
            Some(_) => unless_cached(call, V2_PROTOBUF, documents.v2_protobuf()),
            None => empty(406),
        },
        ["v3"] => {
            let mut index = documents.index();
            call.server.api.aggregator().openapi().await.iter().for_each(|(path, link)| index["paths"].set(path, link));
            response::whole(200, JSON, json::to_vec(&index))
        }
        ["v3", rest @ ..] => v3(call, documents, &rest.join("/")),
        _ => response::no_such_page(),
    }
}

fn v3(call: &Call, documents: &Documents, path: &str) -> Response {
    let Some(document) = documents.v3(path) else { return empty(404) };
    if negotiate(call.header(ACCEPT), &[JSON]).is_none() {
        return empty(406);
    }
    match call.query.text("hash") {
        "" => unless_cached(call, JSON, document),
        hash if *hash == *document.hash => {
            let expiry = add_seconds(call.server.api.now(), YEAR_SECONDS).strftime("%a, %d %b %Y %H:%M:%S GMT");
            let response = with(unless_cached(call, JSON, document), CACHE_CONTROL, "public, immutable");
            with(response, EXPIRES, &expiry.to_string())
        }
        _ => with(empty(301), LOCATION, &format!("/openapi/v3/{path}?hash={}", document.hash)),
    }
}

/// The first of `offered` that the client's best clause takes.
fn negotiate(accept: &str, offered: &[&'static str]) -> Option<&'static str> {
    let taken = accept.split(',').filter_map(|clause| {
        let mut parts = clause.split(';').map(str::trim);
        let wanted = parts.next()?;
        let is_wildcard = matches!(wanted, "" | "*" | "*/*" | "application/*");
        let quality = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0f32);
        Some((quality, is_wildcard, *offered.iter().find(|offer| is_wildcard || **offer == wanted)?))
    });
    taken.min_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))).map(|(_, _, media_type)| media_type)
}

fn unless_cached(call: &Call, media_type: &'static str, document: Document) -> Response {
    let tag = format!("\"{}\"", document.hash);
    let is_cached = call.header(IF_NONE_MATCH).split(',').any(|known| known.trim().trim_start_matches("W/") == tag);
    let response = if is_cached { empty(304) } else { response::whole(200, media_type, document.body) };
    with(with(response, ETAG, &tag), VARY, "Accept")
}

fn empty(code: u16) -> Response {
    response::whole(code, "text/plain; charset=utf-8", "")
}

fn with(mut response: Response, name: HeaderName, value: &str) -> Response {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_clause_that_can_be_met_decides() {
        let choose = |accept: &str| negotiate(accept, &[JSON, V2_PROTOBUF]);
        assert_eq!(choose(""), Some(JSON));
        assert_eq!(choose(&format!("text/html, */*, {V2_PROTOBUF}")), Some(V2_PROTOBUF));
        assert_eq!(choose(&format!("{V2_PROTOBUF};q=0.5, {JSON}")), Some(JSON));
        assert_eq!(choose("text/html"), None);
    }
}
