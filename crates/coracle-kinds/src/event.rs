//! Event, stored in the core group. `events.k8s.io` renames its fields and has stricter rules.

use coracle_object::time::Timestamp;
use coracle_object::{Value, names};

use crate::Selectable::{Computed, Path};
use crate::check::{At, metadata};
use crate::group::Group;
use crate::table::{Column, NAME, age};
use crate::{Alias, Kind, Traits, Write};

pub(crate) static GROUP: Group = Group { kinds: &[&KIND], defaults: &[] };

/// Each field's name in `events.k8s.io`, and in the core group.
const RENAMED: [(&str, &str); 7] = [
    ("regarding", "involvedObject"),
    ("note", "message"),
    ("reportingController", "reportingComponent"),
    ("deprecatedSource", "source"),
    ("deprecatedFirstTimestamp", "firstTimestamp"),
    ("deprecatedLastTimestamp", "lastTimestamp"),
    ("deprecatedCount", "count"),
];

static KIND: Kind = Kind {
    api_version: "v1",
    name: "Event",
    aliases: &[Alias {
        api_version: "events.k8s.io/v1",
        to_stored: |event| RENAMED.iter().for_each(|(new, old)| rename(event, new, old)),
        from_stored: |event| RENAMED.iter().for_each(|(new, old)| rename(event, old, new)),
        onto_stored: |_, _| {},
        selectable: &[
            ("metadata.name", "metadata.name"),
            ("metadata.namespace", "metadata.namespace"),
            ("regarding.kind", "involvedObject.kind"),
            ("regarding.namespace", "involvedObject.namespace"),
            ("regarding.name", "involvedObject.name"),
            ("regarding.uid", "involvedObject.uid"),
            ("regarding.apiVersion", "involvedObject.apiVersion"),
            ("regarding.resourceVersion", "involvedObject.resourceVersion"),
            ("regarding.fieldPath", "involvedObject.fieldPath"),
            ("reason", "reason"),
            ("reportingController", "reportingComponent"),
            ("type", "type"),
        ],
    }],
    traits: Traits { create_on_update: true, ..Traits::USUAL },
    validate_create: |event, write| {
        validate(event, write);
        event.when(is_strict(write)).with(validate_strict_create);
    },
    validate_update: |event, write| {
        validate(event, write);
        event.when(is_strict(write)).with(validate_strict_update);
    },
    selectable: &[
        Path("involvedObject.kind"),
        Path("involvedObject.namespace"),
        Path("involvedObject.name"),
        Path("involvedObject.uid"),
        Path("involvedObject.apiVersion"),
        Path("involvedObject.resourceVersion"),
        Path("involvedObject.fieldPath"),
        Path("reason"),
        Path("reportingComponent"),
        Computed("source", |event| component(event).to_str()),
        Path("type"),
    ],
    columns: &[
        Column::string("Last Seen", "The time since it last happened.", |event, now| {
            let last =
                if event["series"].is_set() { event.at("series.lastObservedTime") } else { &event["lastTimestamp"] };
            if last.is_set() || event["series"].is_set() { age(last, now).into() } else { first_seen(event, now) }
        }),
        Column::string("Type", "Normal or Warning.", |event, _| event["type"].str().into()),
        Column::string("Reason", "Why it happened, in one word.", |event, _| event["reason"].str().into()),
        Column::string("Object", "What it is about.", |event, _| {
            let about = &event["involvedObject"];
            joined(&about["kind"].str().to_lowercase(), "/", about["name"].str())
        }),
        Column::string("Subobject", "The part of that object.", |event, _| {
            event.at("involvedObject.fieldPath").str().into()
        })
        .wide(),
        Column::string("Source", "Who reported it.", |event, _| {
            joined(component(event).str(), ", ", either(event, "source.host", "reportingInstance").str())
        })
        .wide(),
        Column::string("Message", "What happened.", |event, _| event["message"].str().trim().into()),
        Column::string("First Seen", "The time since it first happened.", first_seen).wide(),
        Column::string("Count", "How often it has happened.", |event, _| {
            event.at("series.count").as_int().or(event["count"].as_int()).unwrap_or(1).into()
        })
        .wide(),
        NAME.wide(),
    ],
    ..Kind::BASE
};

fn rename(event: &mut Value, from: &str, to: &str) {
    let moved = event.remove(from);
    event.set(to, moved);
}

fn either<'a>(event: &'a Value, preferred: &str, other: &str) -> &'a Value {
    Some(event.at(preferred)).filter(|value| !value.is_zero()).unwrap_or(&event[other])
}

fn component(event: &Value) -> &Value {
    either(event, "source.component", "reportingComponent")
}

fn first_seen(event: &Value, now: Timestamp) -> Value {
    age(either(event, "firstTimestamp", "eventTime"), now).into()
}

fn joined(first: &str, separator: &str, second: &str) -> Value {
    if second.is_empty() { first.into() } else { [first, separator, second].concat().into() }
}

fn is_strict(write: &Write) -> bool {
    write.api_version != KIND.api_version
}

fn validate(event: At, write: &Write) {
    let (own, about) = (event.meta().namespace(), event.down("involvedObject.namespace"));
    let new_style = event["eventTime"].is_set();
    let fits = match about.str() {
        "" => own == "default" || (new_style && own == "kube-system"),
        other => new_style || other == own,
    };
    about.ensure(fits, "does not match event.namespace");
    let event = event.when(new_style);
    let reporter = event.field("reportingComponent");
    let reporter = if is_strict(write) { reporter.named("reportingController") } else { reporter };
    reporter.required();
    reporter.is(names::qualified_name);
    let limit = |text: At, most: usize| {
        text.when(text.str().len() > most).invalid_as("", format_args!("can have at most {most} characters"));
    };
    for name in ["reportingInstance", "action", "reason"] {
        limit(event.field(name).required(), 128);
    }
    limit(event.field("message"), 1024);
}

fn validate_strict_create(event: At) {
    metadata::standard(event, names::dns_subdomain);
    event.field("series").if_set().with(validate_series);
    event.field("eventTime").required();
    let kind = event.field("type");
    kind.when(!matches!(kind.str(), "Normal" | "Warning"))
        .invalid_as("", format_args!("has invalid value: {}", kind.str()));
    for name in ["firstTimestamp", "lastTimestamp", "count", "source"] {
        event.field(name).optional().invalid_as("", "needs to be unset");
    }
}

fn validate_strict_update(event: At) {
    metadata::standard_update(event);
    event.field("series").if_set().if_changed().with(validate_series);
    let core = ["involvedObject", "reason", "message", "source", "firstTimestamp", "lastTimestamp", "count"];
    for name in core.into_iter().chain(["reason", "type", "eventTime", "action", "related"]) {
        event.field(name).immutable();
    }
    event.field("reportingComponent").named("reportingController").immutable();
    event.field("reportingInstance").immutable();
}

fn validate_series(series: At) {
    series.field("count").when(series["count"].int() < 2).invalid_as("", "should be at least 2");
    series.field("lastObservedTime").required();
}
