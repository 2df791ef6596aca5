//! Making the redirects and links in a proxied reply lead back through the proxy.

use std::io::Read as _;
use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use http::{Method, StatusCode};
use regex::bytes::{Captures, Regex};

use super::forward::{self, Reply};
use super::switch;
use crate::call::Call;
use crate::response::{self, Response};

/// A larger page passes as it is.
const LARGEST_PAGE: usize = 8 << 20;

/// A comment, or a start tag, with the text of a script.
static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let attributes = r#"(?:[^>"']|"[^"]*"|'[^']*')*"#;
    Regex::new(&format!(r"(?is-u)<!--.*?-->|(<script{attributes}>)(.*?</script)|(<[a-z]{attributes}>)")).ok()
});
static LINK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let names = "href|src|action|formaction|cite|background|poster|data|codebase|longdesc|usemap|manifest|icon|profile";
    Regex::new(&format!(r#"(?i-u)(\s(?:{names})\s*=\s*["']?)([^\s"'>]+)"#)).ok()
});

pub(super) struct Links<'a> {
    /// The URL's path up to `/proxy`.
    pub prefix: &'a str,
    pub own_host: &'a str,
    pub backend: &'a str,
}

pub(super) fn redirect(mut response: Response, location: &str) -> Response {
    location.parse().ok().and_then(|location| response.headers_mut().insert(LOCATION, location));
    response
}

impl Links<'_> {
    pub async fn in_reply(&self, call: &Call<'_>, reply: Reply) -> Response {
        if switch::is_asked_for(call) {
            return forward::relay(call, reply);
        }
        let header =
            |name| reply.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
        let (location, encoding) = (header(LOCATION), header(CONTENT_ENCODING));
        if let Some(location) = self.rewritten(&location) {
            return redirect(forward::relay(call, reply), &location);
        }
        let is_page = header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim() == "text/html";
        let has_body = call.head.method != Method::HEAD && reply.status() != StatusCode::SWITCHING_PROTOCOLS;
        if !is_page || !has_body || !matches!(encoding.as_str(), "" | "gzip") {
            return forward::relay(call, reply);
        }
        let (mut head, body) = reply.into_parts();
        let (mut chunks, mut page, mut failure) = (forward::chunks(call, body).fuse(), Vec::new(), None);
        while page.len() <= LARGEST_PAGE
            && failure.is_none()
            && let Some(chunk) = chunks.next().await
        {
            failure = chunk.map(|chunk| page.extend_from_slice(&chunk)).err();
        }
        let is_whole = chunks.is_done() && failure.is_none();
        if let Some(rewritten) = is_whole.then(|| self.in_page(&plain(&page, &encoding)?)).flatten() {
            [CONTENT_ENCODING, CONTENT_LENGTH].into_iter().for_each(|name| drop(head.headers.remove(name)));
            return forward::with_head(&head, response::text(200, rewritten));
        }
        let read = stream::iter([Ok(Bytes::from(page))].into_iter().chain(failure.map(Err)));
        forward::with_head(&head, response::relayed("text/html", read.chain(chunks).boxed()))
    }

    /// None for a relative link, which works as it is, and for one to another host.
    fn rewritten(&self, link: &str) -> Option<String> {
        let path = match ["//", "http://", "https://"].iter().find_map(|start| link.strip_prefix(start)) {
            Some(rest) => [self.own_host, self.backend].iter().find_map(|host| rest.strip_prefix(host))?,
            None => link,
        };
        let prefix = if path.starts_with(self.prefix) { "" } else { self.prefix };
        let origin = if path == link { String::new() } else { format!("https://{}", self.own_host) };
        path.starts_with('/').then(|| format!("{origin}{prefix}{path}"))
    }

    fn in_page(&self, page: &[u8]) -> Option<Vec<u8>> {
        let (tags, links) = (TAG.as_ref()?, LINK.as_ref()?);
        let link = |found: &Captures| match str::from_utf8(&found[2]).ok().and_then(|link| self.rewritten(link)) {
            Some(link) => [&found[1], link.as_bytes()].concat(),
            None => found[0].to_vec(),
        };
        let tag = |found: &Captures| match found.get(1).or(found.get(3)) {
            Some(tag) => [&*links.replace_all(tag.as_bytes(), &link), &found[0][tag.len()..]].concat(),
            None => found[0].to_vec(),
        };
        Some(tags.replace_all(page, tag).into_owned())
    }
}

fn plain(page: &[u8], encoding: &str) -> Option<Vec<u8>> {
    if encoding.is_empty() {
        return Some(page.to_vec());
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(page).take(LARGEST_PAGE as u64).read_to_end(&mut plain).ok()?;
    (plain.len() < LARGEST_PAGE).then_some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_links_to_the_backends_own_root_are_rewritten() {
        let links = Links { prefix: "/p", own_host: "api:6443", backend: "10.0.0.1:80" };
        let page = r#"<a href="/a"><img SRC=b><a href='http://10.0.0.1:80/c'><a href="//other/d"> src="/e" <script src=/f>'<a href="/g">'</script>"#;
        let wanted = r#"<a href="/p/a"><img SRC=b><a href='https://api:6443/p/c'><a href="//other/d"> src="/e" <script src=/p/f>'<a href="/g">'</script>"#;
        assert_eq!(String::from_utf8(links.in_page(page.as_bytes()).unwrap()).unwrap(), wanted);
    }
}
