//! Objects and lists as bytes, in the format and view that the client asked for.

mod list;
pub(crate) mod status;

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use coracle_api::table::{Include, Table, metadata_only};
use coracle_api::{Api, Resource};
use coracle_object::time::Timestamp;
use coracle_object::{Status, Value, json, value, yaml};
use coracle_schema::protobuf;
use coracle_store::{Encoding, Object};

use crate::accept::{Format, Offer, View};

const TYPE_KEYS: [&str; 2] = ["kind", "apiVersion"];

/// Writes `{"kind":…,"apiVersion":…,`. They come first so that a list can cut them off a cached item.
fn open_with_type(out: &mut Vec<u8>, object: &Value) {
    out.push(b'{');
    for key in TYPE_KEYS.into_iter().filter(|key| object[*key].is_set()) {
        write_entry(out, key, &object[key]);
    }
}

fn write_entry(out: &mut Vec<u8>, key: &str, value: &Value) {
    json::write_entry(out, key, value);
    out.push(b',');
}

fn close(out: &mut Vec<u8>, bracket: &[u8]) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(bracket);
}

/// Ends with a newline, as upstream's does.
pub(crate) fn to_json(object: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(4096);
    open_with_type(&mut out, object);
    for (key, value) in object.map().iter().filter(|(key, _)| !TYPE_KEYS.contains(&key.as_str())) {
        write_entry(&mut out, key, value);
    }
    close(&mut out, b"}\n");
    out
}

fn cached_json(api: &Api, object: &Object) -> Bytes {
    let Ok(bytes) = api.store().encoded::<Infallible>(object, Encoding::Json, |value| Ok(to_json(value)));
    bytes
}

fn to_protobuf(object: &Value) -> Result<Vec<u8>, Status> {
    protobuf::encode(object).map_err(not_acceptable)
}

fn not_acceptable(error: protobuf::ProtobufError) -> Status {
    Status::new(406, "NotAcceptable", error)
}

pub(crate) fn value(value: &Value, offer: Offer) -> Result<Bytes, Status> {
    Ok(match offer.format {
        Format::Json if status::is_status(value) => {
            let mut text = status::to_json(value, offer.pretty);
            text.extend((!offer.pretty).then_some(b'\n'));
            text.into()
        }
        Format::Json if offer.pretty => json::to_pretty_vec(value).into(),
        Format::Json => to_json(value).into(),
        Format::Yaml => yaml::to_string(value).into(),
        Format::Protobuf => to_protobuf(value)?.into(),
    })
}

/// How one request wants its objects.
pub(crate) struct Encoder {
    pub api: Arc<Api>,
    pub resource: Arc<Resource>,
    pub offer: Offer,
    pub include: Include,
}

impl Encoder {
    /// The reply to a write: nobody else is likely to ask for the same bytes, so they are not cached.
    pub fn written(&self, object: &Arc<Object>) -> Result<Bytes, Status> {
        if status::is_status(&object.value) || self.offer.view == View::Whole {
            value(&object.value, self.offer)
        } else {
            self.object(object, true)
        }
    }

    pub fn object(&self, object: &Arc<Object>, with_columns: bool) -> Result<Bytes, Status> {
        let Offer { format, view, view_version, pretty } = self.offer;
        match (view, format) {
            (View::Table, _) => {
                let metadata = value!({ "resourceVersion": object.value.at("metadata.resourceVersion") });
                let table = self.table(self.api.now());
                let mut shown = table.without_rows(Some(object), metadata, with_columns);
                shown.set("rows", value!([table.row(&object.value)]));
                value(&shown, self.offer)
            }
            (View::Metadata, _) => value(&metadata_only(&object.value, view_version), self.offer),
            (View::MetadataList, _) => {
                Err(self.wrong_view("PartialObjectMetadataList", "not a list", &self.resource.info.kind))
            }
            (_, Format::Json) if !pretty => Ok(cached_json(&self.api, object)),
            (_, Format::Protobuf) => self.api.store().encoded(object, Encoding::Protobuf, to_protobuf),
            _ => value(&object.value, self.offer),
        }
    }

    fn table(&self, now: Timestamp) -> Table<'_> {
        Table { resource: &self.resource, api_version: self.offer.view_version, include: self.include, now }
    }

    fn wrong_view(&self, view: &str, what: &str, kind: &str) -> Status {
        let package = self.resource.info.group.split('.').next().filter(|name| !name.is_empty()).unwrap_or("core");
        Status::new(
            406,
            "NotAcceptable",
            format!("you requested {view}, but the requested object is {what} (*{package}.{kind})"),
        )
    }
}
