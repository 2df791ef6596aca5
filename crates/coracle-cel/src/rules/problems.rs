//! Why a CRD's rules are refused.

use std::cmp::Reverse;

use coracle_object::{ErrorKind, FieldError, Value};

use super::compile::{Rule, Site};
use super::{Branch, RULES, is_map_list};
use crate::decl::REQUEST_BYTES;

const RULE_LIMIT: u64 = 10_000_000;
const SCHEMA_LIMIT: u64 = 100_000_000;
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

#[derive(Default)]
struct Findings {
    /// In the fields of a rule. These come first, and keep the rules around them from being judged.
    malformed: Vec<FieldError>,
    refused: Vec<FieldError>,
    total_cost: u64,
    /// The expressions that take a hundredth of the schema's limit or more.
    costly: Vec<(u64, String)>,
    excused: bool,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    path: &'a str,
    /// How many values an object can have here; none if a list or map above has no limit.
    count: Option<u64>,
    /// The outermost list whose items cannot be paired with old ones.
    unpaired_within: Option<&'a str>,
}

pub(super) fn find(root: &Branch, path: &str, excused: bool) -> Vec<FieldError> {
    let mut findings = Findings { excused, ..Findings::default() };
    findings.visit(root, Place { path, count: Some(1), unpaired_within: None });
    let Findings { malformed: mut errors, refused, total_cost, mut costly, .. } = findings;
    errors.extend(refused);
    if total_cost > SCHEMA_LIMIT {
        let blame = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema";
        costly.sort_by_key(|(cost, _)| Reverse(*cost));
        errors.extend(costly.into_iter().take(4).map(|(_, path)| FieldError::forbidden(path, blame)));
        let what = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema";
        errors.push(over_budget(path, what, total_cost, SCHEMA_LIMIT));
    }
    errors
}

fn over_budget(path: &str, what: &str, cost: u64, limit: u64) -> FieldError {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".into(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    let advice = "try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared";
    FieldError::forbidden(path, format!("{what} exceeds budget by factor of {factor}x ({advice})"))
}

impl Findings {
    fn visit(&mut self, branch: &Branch, place: Place) {
        let (schema, path, malformed_before) = (&branch.schema, place.path, self.malformed.len());
        let most_children = match schema["type"].str() {
            "array" => schema["maxItems"].as_int(),
            "object" if schema["additionalProperties"].is_set() => schema["maxProperties"].as_int(),
            _ => Some(1),
        };
        let count =
            place.count.zip(most_children).map(|(count, most)| count.saturating_mul(most.max(0).unsigned_abs()));
        if let Some(values) = &branch.values {
            self.visit(values, Place { path: &format!("{path}.additionalProperties"), count, ..place });
        }
        for (key, property) in &branch.properties {
            self.visit(property, Place { path: &format!("{path}.properties[{key}]"), count, ..place });
        }
        if let Some(items) = &branch.items {
            let unpaired_within = place.unpaired_within.or((!is_map_list(schema)).then_some(path));
            self.visit(items, Place { path: &format!("{path}.items"), count, unpaired_within });
        }
        let Some(site) = &branch.site else { return };
        self.malformed.extend(malformed_in(site, path));
        if self.malformed.len() == malformed_before {
            self.judge(site, place);
        }
    }

    fn judge(&mut self, site: &Site, place: Place) {
        let Some(decl) = &site.decl else {
            let detail = "internal error: failed to construct type information for x-kubernetes-validations rules: unable to convert structural schema to CEL declarations";
            return self.refused.push(FieldError::new(ErrorKind::Internal, format!("{}.{RULES}", place.path), detail));
        };
        let count = place.count.unwrap_or(REQUEST_BYTES / (decl.fewest_bytes + 1));
        for (index, rule) in site.rules.iter().enumerate() {
            let at = |key: &str| format!("{}.{RULES}[{index}].{key}", place.path);
            let expressions = [("rule", Some(&rule.condition), count), ("messageExpression", rule.message.as_ref(), 1)];
            for (key, compiled, count) in expressions {
                match compiled {
                    Some(Ok(compiled)) => self.spend(at(key), key, compiled.most_cost.saturating_mul(count)),
                    Some(Err(detail)) => {
                        let shown = Some(as_go_prints(&rule.written));
                        self.refused.push(FieldError { shown, ..FieldError::new(ErrorKind::Invalid, at(key), detail) });
                    }
                    None => {}
                }
            }
            let optional = &rule.written["optionalOldSelf"];
            if let Some(list) = place.unpaired_within.filter(|_| rule.transition) {
                let detail =
                    format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
                self.refused.push(FieldError::invalid(at("rule"), &rule.written["rule"], detail));
            } else if optional.is_set() && !rule.transition {
                let detail = "may not be set if oldSelf is not used in rule";
                self.refused.push(FieldError::invalid(at("optionalOldSelf"), optional, detail));
            }
        }
    }

    fn spend(&mut self, path: String, key: &str, cost: u64) {
        if cost > RULE_LIMIT && !self.excused {
            self.refused.push(over_budget(&path, &format!("estimated {key} cost"), cost, RULE_LIMIT));
        }
        self.total_cost = self.total_cost.saturating_add(cost);
        if cost >= SCHEMA_LIMIT / 100 {
            self.costly.push((cost, path));
        }
    }
}

pub(super) fn malformed_in(site: &Site, path: &str) -> Vec<FieldError> {
    site.rules
        .iter()
        .enumerate()
        .flat_map(|(index, rule)| malformed(rule, &format!("{path}.{RULES}[{index}]")))
        .collect()
}

fn malformed(rule: &Rule, path: &str) -> Vec<FieldError> {
    let text = |key: &str| rule.written[key].str();
    let blank = |key: &str| !text(key).is_empty() && text(key).trim().is_empty();
    let broken = |text: &str| text.contains(['\n', '\r']);
    let required = |key: &str, detail: &str| FieldError::required(format!("{path}.{key}"), detail);
    let invalid = |key: &str, detail: &str| FieldError::invalid(format!("{path}.{key}"), text(key), detail);
    let wording = match text("rule").trim() {
        "" => Some(required("rule", "rule is not specified")),
        _ if blank("message") => Some(invalid("message", "must be non-empty if specified")),
        _ if broken(text("message").trim()) => Some(invalid("message", "must not contain line breaks")),
        source if broken(source) && text("message").is_empty() => {
            Some(required("message", "message must be specified if rule contains line breaks"))
        }
        _ => None,
    };
    let unknown_reason = rule.written["reason"].as_str().filter(|reason| !REASONS.contains(reason));
    let errors = [
        wording,
        blank("messageExpression")
            .then(|| required("messageExpression", "messageExpression must be non-empty if specified")),
        unknown_reason.map(|reason| FieldError::not_supported(format!("{path}.reason"), reason, &REASONS)),
        blank("fieldPath").then(|| invalid("fieldPath", "must be non-empty if specified")),
        broken(text("fieldPath")).then(|| invalid("fieldPath", "must not contain line breaks")),
        rule.field_path.is_none().then(|| invalid("fieldPath", "must be a valid path")),
    ];
    errors.into_iter().flatten().collect()
}

/// Upstream shows its internal form of the rule.
fn as_go_prints(rule: &Value) -> String {
    let [source, message, expression, path] =
        ["rule", "message", "messageExpression", "fieldPath"].map(|key| Value::from(rule[key].str()));
    let (reason, optional) = (&rule["reason"], &rule["optionalOldSelf"]);
    format!(
        r#"{{"Rule":{source},"Message":{message},"MessageExpression":{expression},"Reason":{reason},"FieldPath":{path},"OptionalOldSelf":{optional}}}"#
    )
}
