//! The type that a request's body must have, and decoding into it.

use std::sync::LazyLock;

use coracle_kinds::{BuiltInRules, Kind, Rules};
use coracle_object::text::{quote, unless_empty};
use coracle_object::{List, Status, Str, Value, split_api_version};
use coracle_release::Release;
use coracle_schema::Shape;

use super::{Decoder, Typed};
use crate::{Body, Request};

/// The resource's own type, or that of a subresource such as Scale.
pub(crate) struct Form<'a> {
    pub request: &'a Request,
    pub api_version: Str,
    pub kind: &'a str,
    pub shape: &'a Shape,
    pub decoder: &'static dyn Decoder,
    pub(super) rules: &'a dyn Rules,
}

impl<'a> Form<'a> {
    pub fn of(request: &'a Request) -> Result<Form<'a>, Status> {
        static PLAIN: LazyLock<BuiltInRules> = LazyLock::new(|| BuiltInRules::new(&Kind::BASE, Release::default()));
        let (resource, (api_version, kind)) = (&request.resource, request.body_type());
        if api_version == resource.api_version && *kind == resource.info.kind {
            return Ok(Form {
                request,
                api_version,
                kind,
                shape: &resource.shape,
                decoder: resource.decoder,
                rules: &*resource.rules,
            });
        }
        let shape =
            resource.types().kind(&api_version, kind).ok_or_else(|| Status::internal(format!("no type for {kind}")))?;
        Ok(Form { request, api_version, kind, shape, decoder: &Typed, rules: &*PLAIN })
    }

    /// What a create is compared with, to find the fields that it sets.
    pub fn blank(&self) -> Value {
        let mut blank = self.decoder.blank(self.shape);
        blank.set("apiVersion", &self.api_version);
        blank.set("kind", self.kind);
        blank
    }

    /// The body of a POST or PUT. `live` is the object that it replaces, or null.
    pub fn decode(&self, body: &Body, live: &Value) -> Result<Value, Status> {
        self.decoder.check_stated_type(self, &body.value)?;
        let refuse = |why: &str| {
            let (api_version, kind) = self.stated_type(&body.value);
            let version = quote(split_api_version(api_version).1);
            Status::bad_request(format!("{kind} in version {version} cannot be handled as a {}: {why}", self.kind))
        };
        let mut object = body.value.clone();
        self.check_type(&mut object).map_err(|why| refuse(&why))?;
        object.share_with(live);
        let unknown = self.fill_sent(body, &mut object, live).map_err(|why| refuse(&why))?;
        body.report(&unknown, self.request).map_err(|why| refuse(&why))?;
        Ok(object)
    }

    /// The apiVersion and kind that a body states, or else the request's.
    pub fn stated_type<'b>(&'b self, body: &'b Value) -> (&'b str, &'b str) {
        let stated = |key: &str| unless_empty(body[key].str());
        (stated("apiVersion").unwrap_or(&self.request.resource.api_version), stated("kind").unwrap_or(self.kind))
    }

    /// Admission sees a Scale as a Scale, and anything else in the hooks' version.
    pub async fn for_admission(&self, object: Value) -> Result<Value, Status> {
        let resource = &self.request.resource;
        if self.request.subresource == "scale" {
            Ok(object)
        } else {
            resource.convert(object, &resource.hook_version).await
        }
    }

    /// Fills in a missing apiVersion and kind, and refuses those of another type.
    pub fn check_type(&self, object: &mut Value) -> Result<(), String> {
        for (key, own) in [("apiVersion", self.api_version.as_str()), ("kind", self.kind)] {
            if object[key].is_null() || object[key] == "" {
                object.set(key, own);
            }
        }
        let (Some(api_version), Some(kind)) = (object["apiVersion"].as_str(), object["kind"].as_str()) else {
            return Err("apiVersion and kind must be strings".to_owned());
        };
        if api_version == self.api_version && kind == self.kind {
            return Ok(());
        }
        self.decoder.check_other_type(self, api_version, kind)
    }

    /// As [`Form::fill`], for what a client sent. Normalising would lose the empty list that clears managedFields.
    pub fn fill_sent(&self, body: &Body, object: &mut Value, trusted: &Value) -> Result<Vec<String>, String> {
        let clears = object.at("metadata.managedFields").as_list().is_some_and(|entries| entries.is_empty());
        let unknown = match body.is_text {
            true => self.fill(object, trusted)?,
            false => self.rules.decode(self.shape, object, trusted).map_err(|error| error.to_string())?,
        };
        if clears && self.decoder.keeps_empty_managed_fields() && self.request.subresource.is_empty() {
            object.set_at("metadata.managedFields", List::new());
        }
        Ok(unknown)
    }

    /// Normalises and defaults what came as JSON or YAML, and returns the unknown fields.
    pub fn fill(&self, object: &mut Value, trusted: &Value) -> Result<Vec<String>, String> {
        let found = self.rules.decode_text(self.shape, object, trusted).map_err(|error| error.to_string())?;
        self.request.note_empties(found.has_empties);
        Ok(found.unknown)
    }
}
