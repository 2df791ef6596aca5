//! Objects and lists as bytes, in the format and view that the client asked for.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use coracle_api::table::{Include, Table, metadata_only};
use coracle_api::{Api, Listing, Resource};
use coracle_object::{Status, Value, json, value, yaml};
use coracle_schema::protobuf;
use coracle_store::{Encoding, Object};

use crate::accept::{Format, Offer, View};

const CHUNK_BYTES: usize = 48 << 10;
const TYPE_KEYS: [&str; 2] = ["kind", "apiVersion"];

/// Writes `{"kind":…,"apiVersion":…,`. They come first so that a list can cut them off a cached item.
fn open_with_type(out: &mut Vec<u8>, object: &Value) {
    out.push(b'{');
    for key in TYPE_KEYS.into_iter().filter(|key| object[*key].is_set()) {
        write_entry(out, key, &object[key]);
    }
}

fn write_entry(out: &mut Vec<u8>, key: &str, value: &Value) {
    json::write_str(out, key);
    out.push(b':');
    json::write(out, value);
    out.push(b',');
}

fn close(out: &mut Vec<u8>, bracket: &[u8]) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(bracket);
}

/// Ends with a newline, as upstream's does.
fn to_json(object: &Value) -> Vec<u8> {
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
        let is_status = object.value["kind"] == "Status" && object.value["apiVersion"] == "v1";
        if is_status || self.offer.view == View::Whole {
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
                value(&self.table().of(std::slice::from_ref(object), metadata, with_columns), self.offer)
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

    pub fn list(&self, listing: Listing) -> Result<Bytes, Status> {
        if self.lists_in_chunks() {
            return Ok(self.json_chunks(listing).collect::<Vec<_>>().concat().into());
        }
        let Listing { objects, metadata } = listing;
        let (resource, Offer { format, view, view_version, .. }) = (&self.resource, self.offer);
        let list = match view {
            View::Table => self.table().of(&objects, metadata, true),
            View::Metadata => return Err(self.wrong_view("PartialObjectMetadata", "a list", &resource.info.list_kind)),
            View::MetadataList => {
                let items: Value = objects.iter().map(|object| metadata_only(&object.value, view_version)).collect();
                let mut list =
                    value!({ "kind": "PartialObjectMetadataList", "apiVersion": view_version, "metadata": metadata });
                list["items"] = Some(items).filter(|items| !items.is_zero()).into();
                list
            }
            _ => {
                let mut list = self.without_items(metadata);
                if format == Format::Protobuf {
                    let items =
                        objects.iter().map(|object| self.object(object, false)).collect::<Result<Vec<_>, _>>()?;
                    return protobuf::encode_list(&list, &items).map(Bytes::from).map_err(not_acceptable);
                }
                let mut items: Value = objects.iter().map(|object| &object.value).collect();
                if !resource.is_custom {
                    items.edit_items(|item| item.map_mut().retain(|key, _| !TYPE_KEYS.contains(&key.as_str())));
                }
                list.set("items", items);
                list
            }
        };
        value(&list, self.offer)
    }

    pub fn lists_in_chunks(&self) -> bool {
        self.offer == Offer::JSON
    }

    /// Joins the items' cached bytes as they are sent. Those of a built-in list have no kind of their own.
    pub fn json_chunks(&self, Listing { objects, metadata }: Listing) -> impl Iterator<Item = Bytes> + use<> {
        let (mut skipped, api, list) = (Vec::new(), self.api.clone(), self.without_items(metadata));
        let first = objects.first().filter(|_| !self.resource.is_custom);
        open_with_type(&mut skipped, first.map_or(Value::null(), |first| &first.value));
        let mut head = Vec::new();
        open_with_type(&mut head, &list);
        write_entry(&mut head, "metadata", &list["metadata"]);
        head.extend_from_slice(b"\"items\":[");

        let (mut objects, mut next) = (objects.into_iter(), Some(head));
        std::iter::from_fn(move || {
            let mut out = next.take()?;
            while out.len() < CHUNK_BYTES
                && let Some(object) = objects.next()
            {
                let item = cached_json(&api, &object);
                out.push(b'{');
                out.extend_from_slice(item.get(skipped.len()..item.len() - 1).unwrap_or(b"}"));
                out.push(b',');
            }
            match objects.len() {
                0 => close(&mut out, b"]}\n"),
                _ => next = Some(Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 4)),
            }
            Some(out.into())
        })
    }

    fn without_items(&self, mut metadata: Value) -> Value {
        if self.resource.is_custom {
            metadata.set_default("continue", "");
        }
        value!({ "kind": &self.resource.info.list_kind, "apiVersion": &self.resource.api_version, "metadata": metadata })
    }

    fn table(&self) -> Table<'_> {
        Table {
            resource: &self.resource,
            api_version: self.offer.view_version,
            include: self.include,
            now: self.api.now(),
        }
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
