//! Where a redirect leads, as Go's client has it.

use coracle_object::text::quote;
use coracle_schema::go::Url;
use hyper::header::LOCATION;
use hyper::{Method, Response};

/// The next request's method and location, if the reply is one to follow.
pub(super) fn of<T>(response: &Response<T>, method: Method) -> Option<(Method, String)> {
    let method = match response.status().as_u16() {
        301..=303 => Method::GET,
        307 | 308 => method,
        _ => return None,
    };
    let location = response.headers().get(LOCATION).filter(|location| !location.is_empty())?;
    Some((method, String::from_utf8_lossy(location.as_bytes()).into_owned()))
}

/// A location in the light of the URL that gave it, by section 5.2 of RFC 3986.
pub(super) fn resolve(base: &Url, location: &str) -> Result<Url, String> {
    let unreadable = |why| format!("failed to parse Location header {}: {why}", quote(location));
    let mut url = Url::parse(location).map_err(unreadable)?;
    if url.scheme.is_empty() && url.host.is_empty() {
        url.host.clone_from(&base.host);
        if url.path.is_empty() && url.query.is_empty() {
            url.query.clone_from(&base.query);
        }
        if url.path.is_empty() {
            url.path.clone_from(&base.path);
        } else if !url.path.starts_with('/') {
            let folder = base.path.rsplit_once('/').map_or("", |(folder, _)| folder);
            url.path = format!("{folder}/{}", url.path);
        }
    }
    if url.scheme.is_empty() {
        url.scheme.clone_from(&base.scheme);
    }
    url.path = without_dots(&url.escaped_path());
    Ok(url)
}

/// Keeps a slash at the end, which is often all that a redirect adds.
fn without_dots(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        segments.push("");
    }
    format!("/{}", segments.join("/"))
}

/// The path and the query.
pub(super) fn target(url: &Url) -> String {
    if url.query.is_empty() { url.path.clone() } else { format!("{}?{}", url.path, url.query) }
}

pub(super) fn spelt(url: &Url) -> String {
    format!("{}://{}{}", url.scheme, url.host, target(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_takes_what_it_lacks_from_the_request() {
        let base = Url::parse("https://a:1/b/c?q").unwrap();
        for (location, whole) in [
            ("d/", "https://a:1/b/d/"),
            ("../../d?r", "https://a:1/d?r"),
            ("/d/e/..", "https://a:1/d/"),
            ("?r", "https://a:1/b/c?r"),
            ("#f", "https://a:1/b/c?q"),
            ("//z", "https://z/"),
            ("http://z/d e", "http://z/d%20e"),
        ] {
            assert_eq!(spelt(&resolve(&base, location).unwrap()), whole);
        }
    }
}
