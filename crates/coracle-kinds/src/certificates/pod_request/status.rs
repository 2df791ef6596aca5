//! A signer's answer, which is given once.

use coracle_object::{Value, conditions};
use x509_parser::pem::Pem;

use super::{refuse, requested_key};
use crate::Write;
use crate::check::{self, At, metadata};

const OUTCOMES: [&str; 3] = ["Issued", "Denied", "Failed"];
const MOST_CHAIN_BYTES: usize = 100 * 1024;
const MINUTE: i64 = 60;

pub(super) fn outcome(status: &Value) -> Option<&'static str> {
    OUTCOMES.into_iter().find(|kind| conditions::is_true(status, kind))
}

pub(super) fn validate(request: At, write: &Write) {
    let request = request.passes(metadata::standard_update);
    let status = request.field("status").passes(|status| each_condition(status.field("conditions")));
    match (outcome(status.old()), outcome(&status)) {
        (Some(_), _) => {
            refuse(status.if_changed(), "immutable after PodCertificateRequest is issued, denied, or failed")
        }
        (None, None) => refuse(
            status.if_changed(),
            r#"status is immutable unless transitioning to "Issued", "Denied", or "Failed""#,
        ),
        (None, Some("Issued")) => _ = status.with(|status| issued(status, &request["spec"], write)),
        (None, Some(_)) => refuse(
            status.when(status.map().keys().any(|field| field != "conditions")),
            "non-condition status fields must be empty when denying or failing the PodCertificateRequest",
        ),
    }
}

fn each_condition(list: At) {
    let mut known = 0;
    for (index, condition) in list.items().enumerate() {
        // Upstream puts a dot before the index.
        let condition = condition.unnamed().named(&format!("conditions.[{index}]"));
        let kind = condition.field("type").one_of(&OUTCOMES);
        if OUTCOMES.contains(&kind.str()) {
            known += 1;
            kind.ensure(known == 1, r#"There may be at most one condition with type "Issued", "Denied", or "Failed""#);
            condition.field("status").one_of(&["True"]);
        }
    }
    check::conditions::conditions(list);
}

/// Each check is made only if those before it pass.
fn issued(status: At, spec: &Value, write: &Write) {
    const ONLY_CERTIFICATES: &str = "issued certificate chain must consist entirely of CERTIFICATE PEM blocks";
    let chain = status.field("certificateChain");
    if chain.str().len() > MOST_CHAIN_BYTES {
        return chain.too_long(MOST_CHAIN_BYTES);
    }
    let blocks: Vec<_> = Pem::iter_from_buffer(chain.str().as_bytes()).map_while(Result::ok).collect();
    let leaf = match blocks.first().map(|block| (block.label == "CERTIFICATE", block.parse_x509())) {
        None => return chain.invalid("issued certificate chain must contain at least one certificate"),
        Some((false, _)) => return chain.invalid(ONLY_CERTIFICATES),
        Some((true, Err(_))) => return chain.invalid("leaf certificate does not parse as valid X.509"),
        Some((true, Ok(leaf))) => leaf,
    };
    if leaf.public_key().raw != requested_key(spec) {
        return chain.invalid("leaf certificate was not issued to the requested public key");
    }
    let validity = [leaf.validity().not_before, leaf.validity().not_after].map(|time| time.timestamp());
    let chain =
        status.passes(stated_times).passes(|status| times(status, validity, spec, write)).field("certificateChain");
    match blocks.iter().find(|block| block.label != "CERTIFICATE" || block.parse_x509().is_err()) {
        Some(block) if block.label == "CERTIFICATE" => {
            chain.invalid("intermediate certificate does not parse as valid X.509")
        }
        Some(_) => chain.invalid(ONLY_CERTIFICATES),
        None => {}
    }
}

fn stated_times(status: At) {
    for name in ["notBefore", "notAfter"] {
        status.field(name).required_because("must be present and consistent with the issued certificate");
    }
    status
        .field("beginRefreshAt")
        .required_because("must be present and in the range [notbefore+10min, notafter-10min]");
}

fn times(status: At, [start, end]: [i64; 2], spec: &Value, write: &Write) {
    let [not_before, not_after, refresh] = ["notBefore", "notAfter", "beginRefreshAt"].map(|name| status.field(name));
    let second = |time: At| time.time().map_or(0, |time| time.as_second());
    let (chain, life, most) = (status.field("certificateChain"), end - start, spec["maxExpirationSeconds"].int());
    let nanoseconds = life.saturating_mul(1_000_000_000);
    if second(not_before) != start {
        not_before.invalid("must be set to the NotBefore time encoded in the leaf certificate");
    } else if (start - write.now.as_second()).abs() >= 5 * MINUTE {
        not_before.invalid("must be set to within 5 minutes of kube-apiserver's current time");
    } else if second(not_after) != end {
        not_after.invalid("must be set to the NotAfter time encoded in the leaf certificate");
    } else if life < 60 * MINUTE {
        chain.invalid_as(nanoseconds, "leaf certificate lifetime must be >= 1 hour");
    } else if life > most {
        chain.invalid_as(
            nanoseconds,
            format_args!("leaf certificate lifetime must be <= spec.maxExpirationSeconds ({most})"),
        );
    } else if second(refresh) < start + 10 * MINUTE {
        refresh.invalid("must be at least 10 minutes after status.notBefore");
    } else if second(refresh) > end - 10 * MINUTE {
        refresh.invalid("must be at least 10 minutes before status.notAfter");
    }
}
