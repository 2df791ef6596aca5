//! Probes and lifecycle hooks.

use crate::check::{At, Member, ports, syntax};

const HANDLERS: &[Member] = &[
    ("exec", |exec| _ = exec.requires(&["command"])),
    ("httpGet", http_get),
    ("tcpSocket", |socket| ports::number_or_name(socket.field("port"))),
    ("grpc", |grpc| ports::number(grpc.field("port"))),
    ("sleep", |_| {}),
];

/// `grace` is the Pod's, in seconds.
pub(super) fn validate(container: At, grace: i64) {
    for moment in ["postStart", "preStop"] {
        container.field("lifecycle").if_set().field(moment).if_set().with(|hook| {
            handler(hook);
            let seconds = hook.field("sleep").if_set().when(hook.len() == 1).field("seconds").unnamed();
            seconds.ensure(
                (0..=grace).contains(&seconds.int()),
                format_args!("must be non-negative and less than terminationGracePeriodSeconds ({grace})"),
            );
        });
    }
    container.field("livenessProbe").if_set().with(probe).with(succeeds_at_once);
    let readiness = container.field("readinessProbe").if_set().with(probe);
    readiness.field("terminationGracePeriodSeconds").if_set().invalid("must not be set for readinessProbes");
    container.field("startupProbe").if_set().with(probe).with(succeeds_at_once);
}

fn handler(handler: At) {
    handler.union(HANDLERS, "may not specify more than 1 handler type").missing("must specify a handler type");
}

fn http_get(request: At) {
    request.field("path").required();
    request.field("port").with(ports::number_or_name);
    request.field("scheme").one_of(&["HTTP", "HTTPS"]);
    request
        .field("httpHeaders")
        .each(|header| header.unnamed().text_is(header["name"].str(), syntax::http_header_name));
}

fn probe(probe: At) {
    handler(probe);
    for name in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"] {
        probe.field(name).non_negative();
    }
    let grace = probe.field("terminationGracePeriodSeconds").if_set();
    grace.ensure(grace.int() > 0, "must be greater than 0");
}

fn succeeds_at_once(probe: At) {
    probe.field("successThreshold").ensure(probe["successThreshold"].int() == 1, "must be 1");
}
