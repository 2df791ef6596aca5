//! Where a webhook is called.

use coracle_object::names;
use coracle_schema::go::Url;

use crate::check::At;

pub(crate) fn client_config(config: At) {
    let (url, service) = (config.field("url"), config.field("service"));
    if url.is_set() == service.is_set() {
        return config.missing("exactly one of url or service is required");
    }
    url.if_set().with(https_url);
    let service = service.if_set();
    // Upstream reports each of these two under the other's name.
    service.field("namespace").named("name").required();
    service.field("name").named("namespace").required();
    service.field("port").with(service_port);
    service.field("path").optional().with(service_path);
}

pub(crate) fn service_port(port: At) {
    port.ensure((1..=65535).contains(&port.int()), "port is not valid: must be between 1 and 65535, inclusive");
}

fn https_url(text: At) {
    const FORM: &str = "; desired format: https://host[/path]";
    let url = match Url::parse(text.str()) {
        Ok(url) => url,
        Err(problem) => return text.missing(format_args!("url must be a valid URL: {problem}{FORM}")),
    };
    text.when(url.scheme != "https")
        .invalid_as(url.scheme, format_args!("'https' is the only allowed URL scheme{FORM}"));
    text.when(url.host.is_empty()).invalid_as("", format_args!("host must be specified{FORM}"));
    text.when(url.user.is_some()).invalid_as(url.user, "user information is not permitted in the URL");
    text.when(!url.fragment.is_empty()).invalid_as(url.fragment, "fragments are not permitted in the URL");
    text.when(!url.query.is_empty()).invalid_as(url.query, "query parameters are not permitted in the URL");
}

fn service_path(path: At) {
    if *path == "/" {
        return;
    }
    path.ensure(path.str().starts_with('/'), "must start with a '/'");
    let rest = &path.str()[path.str().ceil_char_boundary(1)..];
    // Each problem shows the whole path, so a long one reports only its first few.
    let bad = |(_, segment): &(usize, &str)| !names::dns_subdomain(segment).is_empty();
    for (index, segment) in rest.strip_suffix('/').unwrap_or(rest).split('/').enumerate().filter(bad).take(16) {
        if segment.is_empty() {
            path.invalid(format_args!("segment[{index}] may not be empty"));
        } else {
            names::dns_subdomain(segment)
                .iter()
                .for_each(|problem| path.invalid(format_args!("segment[{index}]: {problem}")));
        }
    }
}
