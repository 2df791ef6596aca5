//! The parts of a URL as Go reads them: it takes relative references and odd hosts that stricter parsers refuse.

use coracle_object::text::quote;

#[derive(Default)]
pub(super) struct Url<'a> {
    pub scheme: String,
    pub user: Option<&'a str>,
    pub host: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    pub fn parse(text: &'a str) -> Result<Url<'a>, String> {
        let (located, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Url::without_fragment(located).map_err(|problem| format!("parse {}: {problem}", quote(located)))?;
        escapes(fragment).map_err(|problem| format!("parse {}: {problem}", quote(text)))?;
        Ok(Url { fragment, ..url })
    }

    fn without_fragment(text: &'a str) -> Result<Url<'a>, String> {
        refuse(text.bytes().any(|byte| byte.is_ascii_control()), "net/url: invalid control character in URL")?;
        refuse(text.starts_with(':'), "missing protocol scheme")?;
        let is_scheme = |word: &str| word.starts_with(|c: char| c.is_ascii_alphabetic()) && made_of(word, "+-.");
        let (scheme, rest) = text.split_once(':').filter(|(word, _)| is_scheme(word)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Url { scheme: scheme.to_lowercase(), query, ..Url::default() };
        if !scheme.is_empty() && !rest.starts_with('/') {
            return Ok(url);
        }
        refuse(
            rest.split('/').take(1).any(|first| first.contains(':')),
            "first path segment in URL cannot contain colon",
        )?;
        let (authority, path) =
            rest.strip_prefix("//").map_or(("", rest), |rest| rest.split_once('/').unwrap_or((rest, "")));
        (url.user, url.host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        host(url.host)?;
        refuse(!made_of(url.user.unwrap_or_default(), "-._:~!$&'()*+,;=%@"), "net/url: invalid userinfo")?;
        escapes(path).map(|()| url)
    }
}

fn refuse(wrong: bool, problem: &str) -> Result<(), String> {
    if wrong { Err(problem.to_owned()) } else { Ok(()) }
}

fn made_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn host(host: &str) -> Result<(), String> {
    let port = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.rsplit_once(']').ok_or("missing ']' in host")?.1,
        None => host.rfind(':').map_or("", |colon| &host[colon..]),
    };
    let numeric = port.strip_prefix(':').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    refuse(!port.is_empty() && !numeric, &format!("invalid port {} after host", quote(port)))?;
    match host.matches([' ', '\\', '^', '`', '{', '|', '}']).next() {
        Some(odd) => Err(format!("invalid character {} in host name", quote(odd))),
        None => escapes(host),
    }
}

fn escapes(text: &str) -> Result<(), String> {
    let mut escapes = text.match_indices('%').map(|(start, _)| &text[start..text.ceil_char_boundary(start + 3)]);
    let broken = escapes.find(|escape| escape.bytes().filter(u8::is_ascii_hexdigit).count() != 2);
    broken.map_or(Ok(()), |escape| Err(format!("invalid URL escape {}", quote(escape))))
}
