//! One request: whether it may come in, and what it gets.

use bytes::Bytes;
use coracle_explain::Propagation;
use coracle_object::value;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderValue, LOCATION, REFERRER_POLICY, SET_COOKIE,
    X_CONTENT_TYPE_OPTIONS,
};
use http::request::Parts;
use http::{Method, StatusCode};
use http_body_util::Full;

use crate::answers::Answers;
use crate::authentication::Authenticator;

type Response = http::Response<Full<Bytes>>;

const TEXT: &str = "text/plain; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: &[(&str, &str, &str)] = &[
    ("", "text/html; charset=utf-8", include_str!("../page/index.html")),
    ("style.css", "text/css; charset=utf-8", include_str!("../page/style.css")),
    ("icon.svg", "image/svg+xml", include_str!("../page/icon.svg")),
    ("main.js", SCRIPT, include_str!("../page/main.js")),
    ("dom.js", SCRIPT, include_str!("../page/dom.js")),
    ("address.js", SCRIPT, include_str!("../page/address.js")),
    ("search.js", SCRIPT, include_str!("../page/search.js")),
    ("tabs.js", SCRIPT, include_str!("../page/tabs.js")),
    ("layout.js", SCRIPT, include_str!("../page/layout.js")),
    ("canvas.js", SCRIPT, include_str!("../page/canvas.js")),
    ("panel.js", SCRIPT, include_str!("../page/panel.js")),
];
/// Trusted Types make it an error to hand the browser any text as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const KEEP_OUT: &str =
    "This page needs the link that `coracle ui` printed, which works once. Run it again for a new one.\n";

fn response(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, "no-store"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response.headers_mut().extend(headers.map(|(name, text)| (name, HeaderValue::from_static(text))));
    response
}

pub(crate) async fn answer(authenticator: &Authenticator, answers: &Answers, head: &Parts) -> Response {
    let parameter = |name: &str| {
        let mut pairs = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, text)| text.into_owned()).unwrap_or_default()
    };
    if head.method != Method::GET {
        return response(StatusCode::METHOD_NOT_ALLOWED, TEXT, "This page only reads.\n");
    }
    if !authenticator.is_addressed(head) {
        return response(StatusCode::FORBIDDEN, TEXT, KEEP_OUT);
    }
    let Some(path) = head.uri.path().strip_prefix(&authenticator.home).filter(|_| authenticator.knows(head)) else {
        let Some(cookie) = authenticator.open(&parameter("token")) else {
            return response(StatusCode::FORBIDDEN, TEXT, KEEP_OUT);
        };
        let mut welcome = response(StatusCode::SEE_OTHER, TEXT, "");
        for (name, text) in [(SET_COOKIE, &cookie), (LOCATION, &authenticator.home)] {
            welcome.headers_mut().extend(text.parse().map(|text| (name, text)));
        }
        return welcome;
    };
    let answer = match path {
        "graph" => Ok(answers.graph(&parameter("after")).await),
        "why" => answers.why(&parameter("uid")).await,
        "fields" => answers.fields(&parameter("uid")).await,
        "preview" => {
            // kubectl and `coracle delete` always name a policy, so a kind's own default never applies.
            let policy = Propagation::named(&parameter("policy")).unwrap_or(Propagation::Background);
            answers.preview(&parameter("uid"), policy).await
        }
        _ => {
            return match FILES.iter().find(|(name, ..)| *name == path) {
                Some((_, content_type, text)) => response(StatusCode::OK, content_type, *text),
                None => response(StatusCode::NOT_FOUND, TEXT, "There is no such page.\n"),
            };
        }
    };
    let document = answer.unwrap_or_else(|problem| value!({ "problem": problem.to_string() }));
    response(StatusCode::OK, "application/json", document.to_string())
}
