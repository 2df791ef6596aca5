//! URLs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ONE;
use crate::cost::Cost;
use crate::eval::Outcome;
use crate::go;
use crate::value::Dict;
use crate::value::Val::{self, Text, Url};

functions! {
    "url(string) URL", Cost::Rewrite, [Text(text)] => {
        let parsed = go::Url::parse_request(text).and_then(|_| go::Url::parse(text));
        Url(Arc::new(parsed.map_err(|problem| format!("URL parse error during conversion from string: {problem}"))?))
    };
    "isURL(string) bool", ONE, [Text(text)] => go::Url::parse_request(text).is_ok();
    "URL.getScheme() string", Cost::UrlPart(1), [Url(url)] => url.scheme.as_str();
    "URL.getHost() string", Cost::UrlPart(1), [Url(url)] => url.host.as_str();
    "URL.getHostname() string", Cost::UrlPart(1), [Url(url)] => url.hostname_and_port().0;
    "URL.getPort() string", Cost::UrlPart(1), [Url(url)] => url.hostname_and_port().1;
    "URL.getEscapedPath() string", Cost::UrlPart(3), [Url(url)] => url.escaped_path();
    "URL.getQuery() map<string,list<string>>", Cost::UrlPart(1), [Url(url)] => query(url)?;
}

fn query(url: &go::Url) -> Outcome {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in url.query_pairs() {
        values.entry(key).or_default().push(value);
    }
    Dict::built(values.into_iter().map(|(key, values)| (key.into(), values.into_iter().collect())), false).map(Val::Map)
}
