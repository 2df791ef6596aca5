//! The type that a request's body must have, and decoding into it.

use coracle_kinds::{Kind, Rules};
use coracle_object::text::quote;
use coracle_object::{List, Status, Str, Value, split_api_version};
use coracle_schema::{Shape, kind_shape, zero};

use crate::{Body, Request};

/// The resource's own type, or that of a subresource such as Scale.
pub(crate) struct Form<'a> {
    pub request: &'a Request,
    pub api_version: Str,
    pub kind: &'a str,
    pub shape: &'a Shape,
    rules: &'a dyn Rules,
}

impl<'a> Form<'a> {
    pub fn of(request: &'a Request) -> Result<Form<'a>, Status> {
        static PLAIN: &Kind = &Kind::BASE;
        let (resource, (api_version, kind)) = (&request.resource, request.body_type());
        if api_version == resource.api_version && *kind == resource.info.kind {
            return Ok(Form { request, api_version, kind, shape: &resource.shape, rules: &*resource.rules });
        }
        let shape = kind_shape(&api_version, kind).ok_or_else(|| Status::internal(format!("no type for {kind}")))?;
        Ok(Form { request, api_version, kind, shape, rules: &PLAIN })
    }

    /// What a create is compared with, to find the fields that it sets.
    pub fn blank(&self) -> Value {
        let mut blank = if self.is_custom() { Value::empty_map() } else { zero(self.shape) };
        blank.set("apiVersion", &self.api_version);
        blank.set("kind", self.kind);
        blank
    }

    pub fn is_custom(&self) -> bool {
        self.request.resource.is_custom && std::ptr::eq(self.shape, &*self.request.resource.shape)
    }

    /// The body of a POST or PUT. `live` is the object that it replaces, or null.
    pub fn decode(&self, body: &Body, live: &Value) -> Result<Value, Status> {
        let mut object = body.value.clone();
        let stated = |key: &str, usual: &'a str| {
            Some(body.value[key].to_str()).filter(|text| !text.is_empty()).unwrap_or(usual.into())
        };
        let (kind, api_version) = (stated("kind", self.kind), stated("apiVersion", &self.request.resource.api_version));
        let refuse = |why: &str| {
            let version = quote(split_api_version(&api_version).1);
            Status::bad_request(format!("{kind} in version {version} cannot be handled as a {}: {why}", self.kind))
        };
        if self.is_custom() && body.value["kind"].is_zero() {
            let problem = format!("Object 'Kind' is missing in '{}'", body.value);
            return Err(Status::bad_request(format!(
                "the object provided is unrecognized (must be of type {}): {problem}",
                self.kind
            )));
        }
        let is_other_version =
            body.value["apiVersion"] != *self.api_version && (self.is_custom() || !body.value["apiVersion"].is_zero());
        if is_other_version && kind == self.kind && (self.is_custom() || kind_shape(&api_version, &kind).is_some()) {
            return Err(Status::bad_request(format!(
                "the API version in the data ({}) does not match the expected API version ({})",
                body.value["apiVersion"].str(),
                self.api_version
            )));
        }
        self.check_type(&mut object).map_err(|why| refuse(&why))?;
        object.share_with(live);
        let unknown = self.fill_sent(body, &mut object, live).map_err(|why| refuse(&why))?;
        body.report(&unknown, self.request).map_err(|why| refuse(&why))?;
        Ok(object)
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
        // A custom resource's validation reports these.
        if (api_version == self.api_version && kind == self.kind) || self.is_custom() {
            return Ok(());
        }
        Err(match kind_shape(api_version, kind) {
            Some(_) => {
                let package = self.shape.as_struct().and_then(|own| own.name.split('.').next()).unwrap_or_default();
                let version = split_api_version(api_version).1;
                format!("converting ({version}.{kind}) to ({package}.{}): unknown conversion", self.kind)
            }
            None => format!(
                "no kind {} is registered for version {} in scheme \"pkg/api/legacyscheme/scheme.go:30\"",
                quote(kind),
                quote(api_version)
            ),
        })
    }

    /// As [`Form::fill`], for what a client sent. Normalising would lose the empty list that clears managedFields, as
    /// upstream's decoding of a custom resource does.
    pub fn fill_sent(&self, body: &Body, object: &mut Value, trusted: &Value) -> Result<Vec<String>, String> {
        let clears = object.at("metadata.managedFields").as_list().is_some_and(|entries| entries.is_empty());
        let unknown = match body.is_text {
            true => self.fill(object, trusted)?,
            false => self.rules.decode(self.shape, object, trusted).map_err(|error| error.to_string())?,
        };
        if clears && !self.is_custom() && self.request.subresource.is_empty() {
            object.set_at("metadata.managedFields", List::new());
        }
        Ok(unknown)
    }

    pub fn fill_applied(&self, body: &Body, object: &mut Value, trusted: &Value) -> Result<(), String> {
        if body.is_text && !self.is_custom() {
            return self.fill(object, trusted).map(drop);
        }
        self.rules.decode_applied(self.shape, object, trusted).map_err(|error| error.to_string())
    }

    /// Normalises and defaults what came as JSON or YAML, and returns the unknown fields.
    pub fn fill(&self, object: &mut Value, trusted: &Value) -> Result<Vec<String>, String> {
        let found = self.rules.decode_text(self.shape, object, trusted).map_err(|error| error.to_string())?;
        self.request.note_empties(found.has_empties);
        Ok(found.unknown)
    }
}
