//! An authorized request on a resource: finding the resource, and calling the verb.

use coracle_api::Request;
use coracle_api::table::Include;
use coracle_object::text::quote;
use coracle_object::{Status, Value, names};
use http::Method;
use http::header::ACCEPT;

use crate::accept::{Format, Offer, View};
use crate::audit::answers as audit;
use crate::body::Unread;
use crate::call::Call;
use crate::encode::Encoder;
use crate::intercept::Interception;
use crate::path::ResourcePath;
use crate::response::{self, Response};
use crate::{body, proxy, refusals, watch, write};

pub(crate) async fn serve(
    call: &Call<'_>,
    path: &ResourcePath<'_>,
    verb: &str,
    body: &mut Unread,
) -> Result<Response, Status> {
    let (catalog, target) = (call.server.api.catalog(), path.target);
    let Some(resource) = catalog.find(target.group, target.version, target.resource) else {
        let is_built_in = catalog.is_built_in_group(target.group);
        return if is_built_in { Err(refusals::no_such_resource()) } else { refusals::unknown_path(call) };
    };
    if resource.is_custom
        && resource.info.namespaced != path.is_scoped
        && (path.is_scoped || !matches!(verb, "list" | "watch"))
    {
        return Ok(response::no_such_page());
    }
    let mut request =
        Request::new(call.user.clone(), resource, target.namespace, target.name).through(target.subresource);
    request.audit = call.audit.as_ref().map(|trail| trail.annotations.clone());
    check_route(&request, path, verb, &call.head.method)?;
    if let Some(warning) = &request.resource.deprecation {
        request.warn(warning);
        request.annotate("k8s.io/deprecated", true);
    }
    let outcome = run(call, &mut request, verb, body).await;
    let mut response = outcome.unwrap_or_else(|status| {
        let mut offer = Offer::for_refusal(&call.head.headers);
        offer.pretty |= call.is_read_by_a_person();
        response::refusal(&status, offer)
    });
    response::add_warnings(&mut response, request.take_warnings());
    Ok(response)
}

fn check_route(request: &Request, path: &ResourcePath, verb: &str, method: &Method) -> Result<(), Status> {
    let (resource, is_named) = (&request.resource, !request.name.is_empty());
    let subresource = resource.subresource(&request.subresource);
    let is_across_namespaces = resource.info.namespaced && !path.is_scoped;
    let exists = (subresource.is_some() || request.subresource.is_empty())
        && (resource.info.namespaced || !path.is_scoped)
        && !(is_across_namespaces && is_named)
        && (!path.has_tail || request.subresource == "proxy");
    if !exists {
        return Err(if resource.is_custom && is_named && subresource.is_none() && !request.subresource.is_empty() {
            Status::not_found(&resource.name, &request.name)
        } else {
            refusals::no_such_resource()
        });
    }
    let allowed = match (subresource, verb) {
        (Some(subresource), "") => subresource.name == "proxy" && method == Method::OPTIONS,
        (Some(subresource), _) => subresource.verbs.iter().any(|allowed| allowed == verb),
        (None, "list" | "watch") => resource.allows(verb) && method == Method::GET,
        (None, "create" | "deletecollection") => resource.allows(verb) && !is_named && !is_across_namespaces,
        (None, _) => resource.allows(verb) && is_named,
    };
    if !allowed && resource.is_custom && subresource.is_some() {
        return Err(Status::method_not_supported(&resource.name, verb));
    }
    if !allowed || (method == Method::HEAD && !request.connects()) {
        return Err(refusals::wrong_method());
    }
    if let Some(problem) = names::path_segment(&request.name).first() {
        return Err(Status::bad_request(format!("Name parameter invalid: {}: {problem}", quote(&request.name))));
    }
    Ok(())
}

async fn run(call: &Call<'_>, request: &mut Request, verb: &str, body: &mut Unread) -> Result<Response, Status> {
    let (api, query) = (&call.server.api, call.query);
    if !api.settings().latency.is_zero() {
        Box::pin(tokio::time::sleep(api.settings().latency)).await;
    }
    // A write is intercepted once its body has been read.
    let only_reads = matches!(verb, "get" | "list" | "watch") || request.connects();
    let interception = if only_reads { Interception::of(call, request, verb) } else { None };
    if let Some(interception) = &interception {
        Box::pin(interception.before()).await?;
    }
    if request.connects() {
        return Box::pin(proxy::connect(call, request, body)).await;
    }
    let (encoder, timeout) = (negotiate(call, request, verb)?, query.timeout()?);
    let media_type = encoder.offer.format.media_type();
    let (code, bytes) = match verb {
        "get" => {
            let object = api.get_not_older_than(request, query.text("resourceVersion")).await?;
            audit::object(call, &encoder, &object);
            (200, encoder.object(&object, true)?)
        }
        "list" => {
            let mut options = query.list_options()?;
            interception.inspect(|interception| interception.choose_revision(&mut options));
            let listing = Box::pin(api.list(request, &options)).await?;
            audit::list(call, &encoder, &listing);
            return response::of_pieces(call, media_type, encoder.list(listing)?);
        }
        "watch" => return Box::pin(watch::serve(call, request, encoder, timeout)).await,
        "deletecollection" => {
            let (list, options) =
                (query.list_options()?, write::delete_options(call, request, body::read(call, body).await?.bytes)?);
            let deleting = Box::pin(api.delete_collection(request, &list, &options));
            let deleted = match Interception::of(call, request, verb) {
                Some(interception) => Box::pin(interception.around(deleting, |_| Value::null())).await?,
                None => deleting.await?,
            };
            audit::list(call, &encoder, &deleted);
            return response::of_pieces(call, media_type, encoder.list(deleted)?);
        }
        _ => {
            let reply = Box::pin(write::serve(call, request, verb, body)).await?;
            audit::object(call, &encoder, &reply.object);
            (reply.code, encoder.written(&reply.object)?)
        }
    };
    Ok(response::perhaps_compressed(call, code, media_type, bytes))
}

fn negotiate(call: &Call, request: &Request, verb: &str) -> Result<Encoder, Status> {
    let is_own_kind = *request.body_type().1 == request.resource.info.kind;
    let suits = |offer: &Offer| match (offer.view, offer.format) {
        (View::AggregatedDiscovery, _) => false,
        (_, Format::Yaml) if verb == "watch" => false,
        (View::Table, _) => is_own_kind || request.subresource == "scale",
        (View::Whole, Format::Protobuf) => !(request.resource.is_custom && is_own_kind),
        _ => true,
    };
    let names_a_known_format = call.header(ACCEPT).split([',', ';']).any(|part| Format::named(part.trim()).is_some());
    let mut offer = Offer::all(&call.head.headers).into_iter().find(suits).ok_or_else(|| match verb {
        _ if !names_a_known_format && !request.resource.is_custom => refusals::no_representation(),
        "watch" => {
            refusals::only_accepted("application/json;stream=watch, application/vnd.kubernetes.protobuf;stream=watch")
        }
        _ => refusals::only_accepted("application/json, application/yaml, application/vnd.kubernetes.protobuf"),
    })?;
    offer.pretty = verb != "watch" && (offer.pretty || call.is_read_by_a_person());
    let include =
        if offer.view == View::Table { Include::parse(call.query.text("includeObject"))? } else { Include::None };
    Ok(Encoder { api: call.server.api.clone(), resource: request.resource.clone(), offer, include })
}
