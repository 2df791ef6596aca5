//! The requests, limits and claims of a container or of a whole Pod.

use std::collections::BTreeSet;

use coracle_object::{ErrorKind, Quantity, names, value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::amounts::{is_pod_level, of_containers};
use super::is_windows;
use crate::check::At;
use crate::check::resources::{self, HUGE_PAGES, amount, can_overcommit};

type Claims<'a> = BTreeSet<&'a str>;

pub(super) fn of_container(resources: At, claims: &Claims) {
    requirements(resources, claims, |name, entry| _ = entry.text_is(name, resources::container_resource_name));
}

/// What a runtime adds to a Pod is checked as if it were a container's limits.
pub fn overhead(overhead: At) {
    of_container(overhead.holding(&value!({ "limits": overhead.value() })), &Claims::new());
}

pub(super) fn of_pod(spec: At, claims: &Claims) {
    let resources = spec.field("resources").if_set();
    resources.when(is_windows(&spec)).forbidden("may not be set for a windows pod");
    resources.when(!is_windows(&spec)).with(|resources| {
        resources.forbids(&["claims"], "claims may not be set for Resources at pod-level");
        requirements(resources, claims, |name, entry| {
            let entry = entry.passes(|entry| entry.text_is(name, resources::name));
            entry.when(!is_pod_level(name)).holding(&name.into()).unsupported(&["cpu", HUGE_PAGES, "memory"]);
        });
        covers_containers(resources, spec);
    });
}

fn covers_containers(resources: At, spec: At) {
    for list in ["requests", "limits"] {
        let totals = of_containers(&spec, list);
        for (name, total) in totals.iter().filter(|(name, _)| list == "requests" || name.starts_with(HUGE_PAGES)) {
            let own = resources.field(list).key(name).if_set();
            own.ensure(
                amount(&own) >= *total,
                format_args!("must be greater than or equal to aggregate container {list} of {total}"),
            );
        }
    }
    for (index, container) in spec["containers"].items().iter().enumerate() {
        for (name, limit) in container["resources"]["limits"].map().iter() {
            if let Some(most) = resources["limits"][name].quantity().filter(|most| amount(limit) > *most) {
                let place = resources.field_if_any("containers").index(index).key(name).field("limits");
                place.invalid_as(limit, format_args!("must be less than or equal to pod limits of {most}"));
            }
        }
    }
}

fn requirements(resources: At, claims: &Claims, check_name: fn(&str, At)) {
    let (limits, requests) = (resources.field("limits"), resources.field("requests"));
    for (name, limit) in limits.entries() {
        check_name(name, limit);
        resources::quantity_of(name, limit);
        whole_pages(name, limit);
    }
    for (name, request) in requests.entries() {
        check_name(name, request);
        resources::quantity_of(name, request);
        let shown = request.unnamed();
        match (limits[name].quantity(), can_overcommit(name)) {
            (Some(limit), true) => {
                shown.ensure(
                    amount(&request) <= limit,
                    format_args!("must be less than or equal to {name} limit of {limit}"),
                );
            }
            (Some(limit), false) => {
                shown.ensure(amount(&request) == limit, format_args!("must be equal to {name} limit of {limit}"));
            }
            (None, true) => {}
            (None, false) => limits.missing("Limit must be set for non overcommitable resources"),
        }
        whole_pages(name, request);
    }
    let named = || limits.map().keys().chain(requests.map().keys());
    let only_pages =
        named().any(|name| name.starts_with(HUGE_PAGES)) && !named().any(|name| name == "cpu" || name == "memory");
    resources.when(only_pages).forbidden("HugePages require cpu or memory");
    resources.field("claims").optional().with(|list| claim_references(list, claims));
}

fn whole_pages(name: &str, size: At) {
    let Some(page) = name.strip_prefix(HUGE_PAGES) else { return };
    let page = page.parse::<Quantity>().ok().filter(|page| page.nanos() > 0 && page.round_up_to_milli().is_whole());
    let divides = page.is_some_and(|page| amount(&size).value().checked_rem(page.value()) == Some(0));
    size.ensure(divides, format_args!("{} is not positive integer multiple of {name}", size.str()));
}

/// A container names a whole claim, or some of its requests, but nothing twice.
fn claim_references(list: At, claims: &Claims) {
    let mut requests_of: FxHashMap<&str, FxHashSet<&str>> = FxHashMap::default();
    list.each(|reference| {
        reference.field("name").unnamed().required().with(|name| {
            let (request, seen) = (reference.field("request"), requests_of.entry(name.str()).or_default());
            if seen.contains("") {
                name.duplicate();
            } else if request.is_zero() {
                seen.iter().for_each(|_| name.duplicate());
                seen.insert("");
            } else if !seen.insert(request.is(names::dns_label).str()) {
                name.duplicate_as(&format!("{}/{}", name.str(), request.str()));
            }
            if !claims.contains(name.str()) && !name.is_silent() {
                let known = Vec::from_iter(claims.iter().copied()).join(", ");
                let known = if known.is_empty() { " which is empty".to_owned() } else { format!(": {known}") };
                let detail = format_args!("must be one of the names in pod.spec.resourceClaims{known}");
                name.error(ErrorKind::NotFound, Some(name.shown()), detail);
            }
        });
    });
}
