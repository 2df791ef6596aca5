//! ValidatingAdmissionPolicy.

use coracle_cel::{Environment, Purpose};
use coracle_object::{Value, names};
use rustc_hash::FxHashSet;

use super::matching;
use crate::check::conditions::conditions;
use crate::check::{At, metadata, syntax};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Part, Write};

const RESERVED_WORDS: &[&str] = &[
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];
const NO_EXPRESSION: &str = "expression is not specified";
const NOT_BLANK: &str = "must be non-empty if specified";

pub(super) const DEFAULTS: &[TypeDefault] =
    &[("admissionregistration.v1.ValidatingAdmissionPolicySpec", |spec| spec.set_default("failurePolicy", "Fail"))];

pub(super) static KIND: Kind = Kind {
    name: "ValidatingAdmissionPolicy",
    validate_create: validate,
    validate_update: validate,
    parts: &[Part { validate: |policy, _| status(policy.field("status")), ..Part::STATUS_ONLY }],
    columns: &[
        NAME,
        Column::integer("Validations", "The number of rules.", |it, _| it.at("spec.validations").items().len().into()),
        PARAM_KIND,
        AGE,
    ],
    ..super::BASE
};

pub(super) const PARAM_KIND: Column =
    Column::string("ParamKind", "The kind of its parameters.", |policy, _| match policy.at("spec.paramKind") {
        Value::Null => "<unset>".into(),
        kind => format!("{}/{}", kind["apiVersion"].str(), kind["kind"].str()).into(),
    });

/// What holds for a mutating policy too. Returns what the policy's other expressions can name.
pub(super) fn common(policy: At) -> Environment {
    metadata::with_any_finalizers(policy, names::dns_subdomain);
    let spec = policy.field("spec");
    spec.field("failurePolicy").one_of(&["Fail", "Ignore"]);
    let has_params = spec.field("paramKind").if_set().with(parameter_kind).is_set();
    spec.field("matchConstraints").required_pointer("").with(matching::resources).requires(&["resourceRules"]);
    matching::conditions(spec.field("matchConditions"), has_params);
    let mut environment = Environment::in_release(policy.release(), has_params);
    for variable in spec.field("variables").items() {
        let name = variable.field("name").not_blank("name is not specified");
        name.ensure(
            syntax::is_identifier(name.str()) && !RESERVED_WORDS.contains(&name.str()),
            "must be a valid CEL identifier",
        );
        let expression = variable.field("expression").not_blank(NO_EXPRESSION);
        expression.compiles(expression.str(), |source| environment.declare(name.str(), source));
    }
    environment
}

fn validate(policy: At, _: &Write) {
    let (spec, mut environment) = (policy.field("spec"), common(policy));
    let (validations, annotations) = (spec.field("validations"), spec.field("auditAnnotations"));
    for list in [validations, annotations] {
        list.when(validations.is_zero() && annotations.is_zero())
            .missing("validations or auditAnnotations must contain at least one item");
    }
    validations.each(|each| validation(each, &mut environment));
    let mut keys = FxHashSet::default();
    annotations.ensure(annotations.len() <= 20, "must not have more than 20 auditAnnotations").each(|annotation| {
        audit_annotation(annotation, policy.value().meta().name(), &mut environment);
        annotation.field("key").unique_in(&mut keys);
    });
}

fn parameter_kind(kind: At) {
    let api_version = kind.field("apiVersion").required();
    let (group, version) = api_version.str().split_once('/').unwrap_or(("", api_version.str()));
    if version.contains('/') {
        api_version.invalid(format_args!("unexpected GroupVersion string: {}", api_version.str()));
    } else {
        api_version.holding(&group.into()).optional().is_joined(names::dns_subdomain, ",");
        api_version.ensure(!version.is_empty(), "version must be specified");
        api_version.holding(&version.into()).optional().is_joined(names::dns_1035_label, ",");
    }
    let problems = names::dns_1035_label(&kind["kind"].str().to_lowercase());
    kind.field("kind").required().ensure(
        problems.is_empty(),
        format_args!("may have mixed case, but should otherwise match: {}", problems.join(",")),
    );
}

fn validation(validation: At, environment: &mut Environment) {
    let expression = validation.field("expression").not_blank(NO_EXPRESSION);
    expression.compiles(expression.str(), |source| environment.compile(source, Purpose::Condition));
    let [computed, message] = ["messageExpression", "message"].map(|name| validation.field(name).optional());
    computed
        .passes(|computed| computed.ensure(!computed.str().trim().is_empty(), NOT_BLANK))
        .compiles(computed.str(), |source| environment.compile(source, Purpose::Message));
    let text = message.str().trim();
    message.ensure(!text.is_empty(), NOT_BLANK).ensure(!text.contains(['\n', '\r']), "must not contain line breaks");
    validation.field("reason").if_set().one_of(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn audit_annotation(annotation: At, policy_name: &str, environment: &mut Environment) {
    let key = annotation.field("key").ensure(!policy_name.is_empty(), "requires metadata.name be non-empty");
    key.when(!policy_name.is_empty()).text_is(&format!("{policy_name}/{}", key.str()), names::qualified_name);
    let expression = annotation.field("valueExpression").not_blank("valueExpression is not specified");
    let too_long = expression.str().trim().len() > 5120;
    expression.when(too_long).missing("must not exceed 5120 bytes in length");
    expression
        .when(!too_long)
        .compiles(expression.str(), |source| environment.compile(source.trim(), Purpose::AuditAnnotation));
}

fn status(status: At) {
    status.down("typeChecking.expressionWarnings").each(|it| it.requires(&["warning"]).field("fieldRef").not_blank(""));
    status.field("conditions").with(conditions);
}
