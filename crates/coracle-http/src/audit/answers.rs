//! A response's body for the audit log: the view that the client asked for, but always as JSON.

use std::sync::Arc;

use coracle_api::Listing;
use coracle_object::json;
use coracle_store::Object;

use crate::accept::{Format, Offer};
use crate::call::Call;
use crate::encode::Encoder;

pub(crate) fn object(call: &Call, encoder: &Encoder, object: &Arc<Object>) {
    let Some(trail) = &call.audit else { return };
    if object.value["kind"] == "Status" && object.value["apiVersion"] == "v1" {
        return trail.answered_with_status(&object.value);
    }
    trail.answered(|| json::from_slice(&in_json(encoder).written(object).ok()?).ok());
}

pub(crate) fn list(call: &Call, encoder: &Encoder, listing: &Listing) {
    let Some(trail) = &call.audit else { return };
    trail.answered(|| {
        let copy = Listing { objects: listing.objects.clone(), metadata: listing.metadata.clone() };
        let pieces: Vec<_> = in_json(encoder).list(copy).ok()?.collect::<Result<_, _>>().ok()?;
        json::from_slice(&pieces.concat()).ok()
    });
}

fn in_json(encoder: &Encoder) -> Encoder {
    let offer = Offer { format: Format::Json, pretty: false, ..encoder.offer };
    Encoder { api: encoder.api.clone(), resource: encoder.resource.clone(), offer, include: encoder.include }
}
