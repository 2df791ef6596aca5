//! Turns a step into the request that it describes.

use anyhow::{Context, Result};
use coracle_object::{Value, json, text};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::Step;
use super::step::Encoding;
use crate::variables::Variables;
use crate::{Request, path};

const NOT_IN_A_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'#');

/// Ends a watch whose events never come.
const WATCH_SECONDS: u32 = 20;

impl Step {
    /// The request, and its body as a tree if it was written as one.
    pub fn request(&self, variables: &Variables) -> Result<(Request, Option<Value>)> {
        let mut request = Request::new(if self.is_watch() { "GET" } else { &self.method }, self.url(variables)?);
        request.anonymous = self.anonymous;
        let mut object = None;
        request.body = match self.encoding {
            Encoding::Raw => Some(variables.text(&self.body)?.into_bytes()),
            Encoding::Base64 => {
                let joined: String = self.body.split_whitespace().collect();
                Some(text::from_base64(&joined).context("the body is not base64")?)
            }
            Encoding::Json if self.body.is_empty() && self.edits.is_empty() => None,
            Encoding::Json => Some(json::to_vec(object.insert(self.object(variables)?))),
        };
        if request.body.is_some() && !self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("Content-Type")) {
            request = request.header("Content-Type", self.media_type);
        }
        for (name, value) in &self.headers {
            request.headers.push((name.clone(), variables.text(value)?));
        }
        Ok((request, object))
    }

    fn object(&self, variables: &Variables) -> Result<Value> {
        let mut object = variables.value(&self.body)?;
        for (at, value) in &self.edits {
            let at = path::segments(&variables.text(at)?);
            match value {
                Some(value) => path::set(&mut object, &at, &variables.value(value)?),
                None => path::remove(&mut object, &at),
            }
        }
        Ok(object)
    }

    /// `v1/pods` and `apps/v1/deployments` are short for their paths in the case's namespace.
    fn url(&self, variables: &Variables) -> Result<String> {
        let mut url = variables.text(&match self.path.splitn(3, '/').collect::<Vec<_>>()[..] {
            ["", ..] => self.path.clone(),
            ["v1", ..] => format!("/api/v1/namespaces/$ns{}", &self.path[2..]),
            [group, version, rest] => format!("/apis/{group}/{version}/namespaces/$ns/{rest}"),
            _ => anyhow::bail!("a path starts with `/`, `v1/` or `GROUP/VERSION/`"),
        })?;
        if self.is_watch() {
            url += if url.contains('?') { "&watch=true" } else { "?watch=true" };
            if !url.contains("timeoutSeconds=") {
                url += &format!("&timeoutSeconds={}", if self.events.is_some() { WATCH_SECONDS } else { 1 });
            }
        }
        Ok(utf8_percent_encode(&url, NOT_IN_A_URL).to_string())
    }
}
