//! `net/url`, which accepts and refuses other things than the WHATWG parser does.

use coracle_object::text::quote;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

/// The parts as they were written, but for the scheme, which is in lower case, and the host, which is decoded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Url {
    pub scheme: String,
    pub user: Option<String>,
    /// With its port.
    pub host: String,
    pub path: String,
    /// What follows the scheme, when that does not start with a slash.
    pub opaque: String,
    pub query: String,
    pub fragment: String,
}

impl Url {
    /// `url.Parse`.
    pub fn parse(text: &str) -> Result<Url, String> {
        let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = read(before, false).map_err(|problem| format!("parse {}: {problem}", quote(before)))?;
        decode(fragment).map_err(|problem| format!("parse {}: {problem}", quote(text)))?;
        Ok(Url { fragment: fragment.into(), ..url })
    }

    /// `url.ParseRequestURI`: an absolute URL or an absolute path.
    pub fn parse_request(text: &str) -> Result<Url, String> {
        read(text, true).map_err(|problem| format!("parse {}: {problem}", quote(text)))
    }

    /// An IPv6 address loses its brackets.
    pub fn hostname_and_port(&self) -> (&str, &str) {
        let split = self.host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        let (name, port) = split.unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    pub fn escaped_path(&self) -> String {
        if self.path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:@/[]%".contains(&byte)) {
            return self.path.clone();
        }
        utf8_percent_encode(&decode(&self.path).unwrap_or_default(), ESCAPED_IN_PATH).to_string()
    }

    /// Pairs that are malformed are left out.
    pub fn query_pairs(&self) -> impl Iterator<Item = (String, String)> {
        self.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')).filter_map(|pair| {
            let pair = pair.replace('+', " ");
            let (key, value) = pair.split_once('=').unwrap_or((&pair, ""));
            decode(key).ok().zip(decode(value).ok())
        })
    }
}

fn decode(text: &str) -> Result<String, String> {
    for (at, _) in text.match_indices('%') {
        let escape = &text[at..text.ceil_char_boundary(at + 3)];
        if escape.bytes().filter(u8::is_ascii_hexdigit).count() != 2 {
            return Err(format!("invalid URL escape {}", quote(escape)));
        }
    }
    Ok(percent_decode_str(text).decode_utf8_lossy().into_owned())
}

fn read(text: &str, request: bool) -> Result<Url, String> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut url = Url { scheme: scheme.to_ascii_lowercase(), query: query.into(), ..Url::default() };
    let rooted = rest.starts_with('/') || text == "*";
    match text {
        _ if text.contains(|c: char| c.is_ascii_control()) => {
            return Err("net/url: invalid control character in URL".into());
        }
        "" if request => return Err("empty url".into()),
        _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
        _ if rooted => {}
        _ if !scheme.is_empty() => return Ok(Url { opaque: rest.into(), ..url }),
        _ if request => return Err("invalid URI for request".into()),
        _ if rest.split('/').next().is_some_and(|segment| segment.contains(':')) => {
            return Err("first path segment in URL cannot contain colon".into());
        }
        _ => {}
    }
    let mut path = rest;
    if let Some(after) =
        rest.strip_prefix("//").filter(|after| !scheme.is_empty() || !(request || after.starts_with('/')))
    {
        let authority;
        (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
        let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        url.host = read_host(host)?;
        if user
            .is_some_and(|user| !user.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&b)))
        {
            return Err("net/url: invalid userinfo".into());
        }
        url.user = user.map(|user| decode(user).map(|_| user.into())).transpose()?;
    }
    decode(path).map(|_| Url { path: path.into(), ..url })
}

fn read_host(host: &str) -> Result<String, String> {
    let port = match host.starts_with('[') {
        true => host.rsplit_once(']').ok_or("missing ']' in host")?.1,
        false => host.rfind(':').map_or("", |colon| &host[colon..]),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(format!("invalid port {} after host", quote(port)));
    }
    match host.chars().find(|c| " \\^`{|}#?".contains(*c)) {
        Some(invalid) => Err(format!("invalid character {} in host name", quote(&invalid.to_string()))),
        None => decode(host),
    }
}
