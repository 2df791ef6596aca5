//! Probes and lifecycle hooks.

use coracle_object::Value;
use coracle_release::Gate;
use coracle_schema::Shape;

use crate::check::{At, Member, ports, syntax};

const HANDLERS: &[Member] = &[
    ("exec", |exec| _ = exec.requires(&["command"])),
    ("httpGet", http_get),
    ("tcpSocket", |socket| ports::number_or_name(socket.field("port"))),
    ("grpc", |grpc| ports::number(grpc.field("port"))),
    ("sleep", |_| {}),
];

pub(super) fn validate(container: At, spec: &Value) {
    let grace = spec["terminationGracePeriodSeconds"].int();
    for moment in ["postStart", "preStop"] {
        container.field("lifecycle").if_set().field(moment).if_set().with(|hook| {
            handler(hook);
            let seconds = hook.field("sleep").if_set().when(hook.len() == 1).field("seconds").unnamed();
            let allows_zero = hook.has(Gate::PodLifecycleSleepActionAllowZero) || seconds.old().as_int() == Some(0);
            let (least, what) = if allows_zero { (0, "non-negative") } else { (1, "greater than 0") };
            seconds.ensure(
                (least..=grace).contains(&seconds.int()),
                format_args!("must be {what} and less than terminationGracePeriodSeconds ({grace})"),
            );
        });
    }
    container.field("lifecycle").if_set().with(|lifecycle| stop_signal(lifecycle, &spec["os"]));
    container.field("livenessProbe").if_set().with(probe).with(succeeds_at_once);
    let readiness = container.field("readinessProbe").if_set().with(probe);
    readiness.field("terminationGracePeriodSeconds").if_set().invalid("must not be set for readinessProbes");
    container.field("startupProbe").if_set().with(probe).with(succeeds_at_once);
}

fn stop_signal(lifecycle: At, os: &Value) {
    let signal = lifecycle.field("stopSignal").if_set();
    signal.when(os.is_null()).forbidden("may not be set for containers with empty `spec.os.name`");
    signal.when(os["name"] == "windows").one_of(&["SIGKILL", "SIGTERM"]);
    signal.when(os["name"] == "linux").with(|signal| {
        let field = Shape::as_struct(lifecycle.shape()).and_then(|it| it.field("stopSignal"));
        let known = field.map(|field| field.facts.allowed()).unwrap_or_default();
        signal.one_of(&Vec::from_iter(known.strings()));
    });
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
