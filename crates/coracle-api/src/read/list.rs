//! Lists, whole or in pages that all show one revision.

use std::sync::Arc;

use coracle_object::{Key, Status, Value, value};
use coracle_store::{Object, Scan, Store};

use super::continuation::Continuation;
use super::options::parse_revision;
use super::reach;
use super::selection::Selection;
use crate::subresource::component_status;
use crate::{ListOptions, Request};

pub struct Listing {
    pub objects: Vec<Arc<Object>>,
    /// `metav1.ListMeta`.
    pub metadata: Value,
}

pub(super) async fn list(store: &Store, request: &Request, options: &ListOptions) -> Result<Listing, Status> {
    options.check_for_list()?;
    let (resource, selection) = (&request.resource, Selection::new(request, options)?);
    if component_status::serves(resource) {
        let objects = component_status::all(store).filter(|object| selection.matches_stored(&object.value));
        return Ok(Listing { objects: objects.collect(), metadata: Value::empty_map() });
    }
    let (revision, after, limit) = position(store, options).await?;
    if let (Some(name), None) = (options.fields.pinned("metadata.name"), revision)
        && resource.info.namespaced != selection.namespace.is_empty()
        && after.is_none()
        && selection.shard.is_none()
        && !selection.needs_served()
    {
        // The revision is read first, so that a watch from it misses nothing.
        let metadata = value!({ "resourceVersion": store.revision().to_string() });
        let found = resource.collection.get(&Key::new(&selection.namespace, name));
        let mut objects: Vec<_> = found.filter(|object| selection.matches_stored(&object.value)).into_iter().collect();
        resource.serve_all(&mut objects).await?;
        let newest = objects.first().map_or(0, |object| object.revision);
        if newest <= metadata["resourceVersion"].str().parse().unwrap_or_default() {
            return Ok(Listing { objects, metadata });
        }
    }

    let count_remaining = selection.is_everything();
    let scan = Scan { namespace: &selection.namespace, after: after.as_ref(), revision, limit, count_remaining };
    let matches = |object: &Object| count_remaining || selection.matches_stored(&object.value);
    let mut page = resource.collection.page(&scan, matches).map_err(|_| expired(after.clone()))?;
    let last = page.objects.last().filter(|_| page.remaining > 0);
    let next = last.map(|last| Continuation { revision: Some(page.revision), after: last.meta().key() }.to_token());
    let remaining = Some(page.remaining).filter(|_| next.is_some() && count_remaining);
    resource.serve_all(&mut page.objects).await?;
    page.objects.retain(|object| selection.matches_served(&object.value));
    let metadata = value!({
        "resourceVersion": page.revision.to_string(),
        "continue": next,
        "remainingItemCount": remaining,
        "shardInfo": selection.shard.as_ref().map(|_| value!({ "selector": &options.shard_selector })),
    });
    Ok(Listing { objects: page.objects, metadata })
}

/// The revision to show if not the latest, the key to start after, and the size of the page.
async fn position(store: &Store, options: &ListOptions) -> Result<(Option<u64>, Option<Key>, Option<usize>), Status> {
    let limit = usize::try_from(options.limit).ok().filter(|limit| *limit > 0);
    let continuation = Some(&options.continue_token).filter(|token| !token.is_empty());
    let continuation = continuation.map(|token| Continuation::parse(token)).transpose()?;
    let asked = parse_revision(&options.resource_version);
    let asked = asked.map_err(|error| Status::bad_request(format!("invalid resource version: {error}")))?;
    if let Some(Continuation { revision, after }) = continuation {
        if asked != 0 {
            return Err(Status::bad_request("specifying resource version is not allowed when using continue"));
        }
        reach(store, revision.unwrap_or_default()).await?;
        return Ok((revision, Some(after), limit));
    }
    reach(store, asked).await?;
    let exact = match options.resource_version_match.as_str() {
        "" => asked != 0 && limit.is_some(),
        mode => mode == "Exact",
    };
    // Upstream serves "any version" from its cache, in one piece.
    Ok((exact.then_some(asked), None, limit.filter(|_| options.resource_version != "0")))
}

fn expired(after: Option<Key>) -> Status {
    let Some(after) = after else {
        return Status::new(410, "Expired", "The resourceVersion for the provided list is too old.");
    };
    let mut status = Status::new(
        410,
        "Expired",
        "The provided continue parameter is too old to display a consistent list result. You can start a new list \
         without the continue parameter, or use the continue token in this response to retrieve the remainder of the \
         results. Continuing with the provided token results in an inconsistent list - objects that were created, \
         modified, or deleted between the time the first chunk was returned and now may show up in the list.",
    );
    status.metadata.set("continue", Continuation { revision: None, after }.to_token());
    status
}
