//! Query parameters, and the options that they spell.

use std::borrow::Cow;
use std::time::Duration;

use coracle_api::{ListOptions, WriteOptions};
use coracle_object::text::quote;
use coracle_object::time::SignedDuration;
use coracle_object::{Status, Value, value};

pub(crate) struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Query<'a> {
    pub fn parse(text: &'a str) -> Query<'a> {
        Query(form_urlencoded::parse(text.as_bytes()).collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// Anything is true but `false` and `0`.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|text| text != "0" && !text.eq_ignore_ascii_case("false"))
    }

    pub fn number(&self, name: &str) -> Result<Option<i64>, Status> {
        let parse = |text: &str| {
            text.parse()
                .map_err(|_| Status::bad_request(format!("strconv.ParseInt: parsing {}: invalid syntax", quote(text))))
        };
        self.get(name).map(parse).transpose()
    }

    /// How long a watch may last.
    pub fn timeout(&self) -> Result<Option<Duration>, Status> {
        let general = match self.text("timeout") {
            "" | "0" => SignedDuration::ZERO,
            text => text.parse().map_err(|_| {
                Status::bad_request(format!(
                    "invalid timeout specified in the request URL - time: invalid duration {}",
                    quote(text)
                ))
            })?,
        };
        let asked = self.number("timeoutSeconds")?.map_or(general, SignedDuration::from_secs);
        Ok(asked.try_into().ok().filter(|_| asked.is_positive()))
    }

    pub fn list_options(&self) -> Result<ListOptions, Status> {
        Ok(ListOptions {
            labels: self.text("labelSelector").parse().map_err(Status::bad_request)?,
            fields: self.text("fieldSelector").parse().map_err(Status::bad_request)?,
            resource_version: self.text("resourceVersion").into(),
            resource_version_match: self.text("resourceVersionMatch").into(),
            limit: self.number("limit")?.unwrap_or_default(),
            continue_token: self.text("continue").into(),
            bookmarks: self.flag("allowWatchBookmarks").unwrap_or_default(),
            send_initial_events: self.flag("sendInitialEvents"),
            shard_selector: self.text("shardSelector").into(),
        })
    }

    pub fn write_options(&self, kind: &str, is_apply: bool) -> Result<WriteOptions, Status> {
        if self.0.is_empty() && !is_apply {
            return Ok(WriteOptions::default());
        }
        let options = value!({
            "dryRun": self.all("dryRun").collect::<Value>(),
            "fieldManager": self.get("fieldManager"),
            "fieldValidation": self.get("fieldValidation"),
            "force": self.flag("force").filter(|_| kind == "PatchOptions"),
        });
        WriteOptions::parse(kind, &options, is_apply)
    }

    /// The options of a delete that has no body.
    pub fn delete_options(&self) -> Result<Value, Status> {
        Ok(value!({
            "dryRun": self.all("dryRun").collect::<Value>(),
            "gracePeriodSeconds": self.number("gracePeriodSeconds")?,
            "orphanDependents": self.flag("orphanDependents"),
            "propagationPolicy": self.get("propagationPolicy"),
            "preconditions": { "uid": self.get("uid") },
        }))
    }
}
