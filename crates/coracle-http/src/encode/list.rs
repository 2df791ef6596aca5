//! A list as pieces that are encoded one item at a time, so that no format needs the whole of it in memory.

use std::borrow::Cow;
use std::iter::once;
use std::sync::Arc;

use bytes::Bytes;
use coracle_api::Listing;
use coracle_api::table::metadata_only;
use coracle_object::time::Timestamp;
use coracle_object::{Status, Value, json, value, yaml};
use coracle_schema::protobuf::ListFrame;
use coracle_store::Object;

use super::{Encoder, TYPE_KEYS, cached_json, not_acceptable, open_with_type, to_protobuf, write_entry};
use crate::accept::{Format, View};
use crate::response::Pieces;

/// Protobuf states its length first. Items beyond this are measured, dropped and encoded again.
const MOST_KEPT_BYTES: usize = 1 << 20;

/// A list that is yet to be encoded.
struct List {
    encoder: Encoder,
    /// All but the items.
    shell: Value,
    /// Where the items go.
    key: &'static str,
    /// One time for the ages in all of a table's rows.
    now: Timestamp,
}

impl Encoder {
    pub fn list(self, Listing { mut objects, mut metadata }: Listing) -> Result<Pieces, Status> {
        let (resource, offer, now) = (&self.resource, self.offer, self.api.now());
        let (shell, key) = match offer.view {
            View::Metadata => return Err(self.wrong_view("PartialObjectMetadata", "a list", &resource.info.list_kind)),
            View::Table => {
                self.table(now).sort(&mut objects);
                (self.table(now).without_rows(objects.first(), metadata, true), "rows")
            }
            View::MetadataList => {
                let kind = "PartialObjectMetadataList";
                (value!({ "kind": kind, "apiVersion": offer.view_version, "metadata": metadata }), "items")
            }
            _ => {
                if resource.is_custom {
                    metadata.set_default("continue", "");
                }
                let (kind, api_version) = (&resource.info.list_kind, &resource.api_version);
                (value!({ "kind": kind, "apiVersion": api_version, "metadata": metadata }), "items")
            }
        };
        let list = List { encoder: self, shell, key, now };
        match offer.format {
            Format::Protobuf => list.protobuf(objects),
            _ if objects.is_empty() && (offer.view != View::Whole || offer.pretty || offer.format == Format::Yaml) => {
                list.empty()
            }
            Format::Yaml => Ok(list.yaml(objects)),
            Format::Json if offer.pretty => Ok(list.pretty_json(objects)),
            Format::Json => Ok(list.json(objects)),
        }
    }
}

fn between(
    head: impl Into<Bytes>,
    items: impl Iterator<Item = Bytes> + Send + 'static,
    tail: impl Into<Bytes>,
) -> Pieces {
    Box::new(once(head.into()).chain(items).chain(once(tail.into())).map(Ok))
}

impl List {
    /// The items of a built-in list have no kind of their own.
    fn item(&self, object: &Object) -> Value {
        let Encoder { offer, resource, .. } = &self.encoder;
        match offer.view {
            View::Table => self.encoder.table(self.now).row(&object.value),
            View::MetadataList => metadata_only(&object.value, offer.view_version),
            _ => {
                let mut item = object.value.clone();
                if !resource.is_custom {
                    item.map_mut().retain(|key, _| !TYPE_KEYS.contains(&key.as_str()));
                }
                item
            }
        }
    }

    fn empty(mut self) -> Result<Pieces, Status> {
        let offer = self.encoder.offer;
        self.shell[self.key] = if offer.view == View::MetadataList { Value::Null } else { value!([]) };
        Ok(Box::new(once(Ok(super::value(&self.shell, offer)?))))
    }

    fn json(self, objects: Vec<Arc<Object>>) -> Pieces {
        let mut head = Vec::new();
        open_with_type(&mut head, &self.shell);
        for (key, value) in self.shell.map().iter().filter(|(key, _)| !TYPE_KEYS.contains(&key.as_str())) {
            write_entry(&mut head, key, value);
        }
        head.extend_from_slice(format!("\"{}\":[", self.key).as_bytes());

        // Whole objects are cut from their cached bytes, which begin with a brace and their type.
        let mut skipped = Vec::new();
        let typed = objects.first().filter(|_| !self.encoder.resource.is_custom);
        open_with_type(&mut skipped, typed.map_or(Value::null(), |first| &first.value));
        let items = objects.into_iter().enumerate().flat_map(move |(index, object)| {
            let opening = Bytes::from_static(if index == 0 { b"{" } else { b",{" });
            if self.encoder.offer.view != View::Whole {
                return [opening, Bytes::from(json::to_vec(&self.item(&object))).slice(1..)];
            }
            let whole = cached_json(&self.encoder.api, &object);
            let rest = skipped.len()..whole.len() - 1;
            [opening, if rest.is_empty() { Bytes::from_static(b"}") } else { whole.slice(rest) }]
        });
        between(head, items, "]}\n")
    }

    fn pretty_json(self, objects: Vec<Arc<Object>>) -> Pieces {
        let mut head = json::to_pretty_vec(&self.shell);
        head.truncate(head.len() - "\n}".len());
        head.extend_from_slice(format!(",\n  \"{}\": [", self.key).as_bytes());
        let items = objects.into_iter().enumerate().map(move |(index, object)| {
            let text = json::to_pretty_vec(&self.item(&object));
            let mut indented = Vec::from(if index == 0 { "" } else { "," });
            // A newline in a string is escaped, so each of these begins a line.
            for line in text.split(|byte| *byte == b'\n') {
                indented.extend_from_slice(b"\n    ");
                indented.extend_from_slice(line);
            }
            indented.into()
        });
        between(head, items, "\n  ]\n}")
    }

    fn yaml(self, objects: Vec<Arc<Object>>) -> Pieces {
        let entries = |comes_before: bool| -> String {
            let chosen = self.shell.map().iter().filter(|(key, _)| (key.as_str() < self.key) == comes_before);
            chosen.map(|(key, value)| yaml::to_string(&value!({ (key.as_str()): value }))).collect()
        };
        let (head, tail) = (format!("{}{}:\n", entries(true), self.key), entries(false));
        // The items of a list under a key are not indented, so each is written as a list of one.
        let items = objects.into_iter().map(move |object| yaml::to_string(&value!([self.item(&object)])).into());
        between(head, items, tail)
    }

    fn protobuf(self, objects: Vec<Arc<Object>>) -> Result<Pieces, Status> {
        let frame = ListFrame::of(&self.shell).map_err(not_acceptable)?;
        let (mut kept, mut held, mut length) = (Vec::new(), 0, 0);
        for object in &objects {
            let item = self.protobuf_item(&frame, object)?;
            length += item.len();
            // Bytes that the store has cached take no more memory here.
            held += size_of_val(&item) + if item.is_unique() { item.len() } else { 0 };
            kept.extend((held <= MOST_KEPT_BYTES).then_some(item));
        }
        let (head, tail) = frame.around(length);
        let rest = objects.into_iter().skip(kept.len()).map(move |object| self.protobuf_item(&frame, &object));
        let items = kept.into_iter().map(Ok).chain(rest);
        Ok(Box::new(once(Ok(head.into())).chain(items).chain(once(Ok(tail.into())))))
    }

    fn protobuf_item(&self, frame: &ListFrame, object: &Arc<Object>) -> Result<Bytes, Status> {
        let enveloped = match self.encoder.offer.view {
            // Every version has the same message. It may be kept, so it gives up its spare room.
            View::MetadataList => {
                to_protobuf(&metadata_only(&object.value, "meta.k8s.io/v1"))?.into_boxed_slice().into()
            }
            _ => self.encoder.object(object, false)?,
        };
        Ok(match frame.item(&enveloped).map_err(not_acceptable)? {
            Cow::Borrowed(part) => enveloped.slice_ref(part),
            Cow::Owned(item) => item.into(),
        })
    }
}
