//! Reads the signatures in the tables of functions.

use super::{AUTHORIZER, Function, Overload, RESOURCE_CHECK, authorizer};
use crate::types::{Generic, Type};

pub(super) fn overloads_of(function: &'static Function) -> Vec<(String, Overload)> {
    let mut overloads = Vec::new();
    for signature in function.signatures.split(';').map(str::trim) {
        let (choices, signature) =
            signature.strip_prefix('{').and_then(|s| s.split_once("} ")).unwrap_or(("", signature));
        overloads.extend(choices.split('|').map(|choice| read(&signature.replace('$', choice), function)));
    }
    overloads
}

fn read(signature: &str, function: &'static Function) -> (String, Overload) {
    let (head, rest) = signature.split_once('(').expect("a signature has parameters");
    let (parameters, result) = rest.split_once(") ").expect("a signature has a result");
    // `ip::isCanonical` is in a namespace, and `IP.family` has a target.
    let (target, name) = head.split_once('.').map_or((None, head), |(target, name)| (Some(target), name));
    let parameters = target.into_iter().chain(parameters.split(", ").filter(|word| !word.is_empty())).map(spelled);
    let generic = signature.split(|c: char| !c.is_alphabetic()).any(|word| word == "A");
    let overload = Overload {
        member: target.is_some(),
        generic,
        parameters: parameters.collect(),
        result: spelled(result),
        function,
    };
    (name.replace("::", "."), overload)
}

fn spelled(word: &str) -> Type {
    if let Some((generic, inner)) = word.strip_suffix('>').and_then(|word| word.split_once('<')) {
        return match (generic, inner.split_once(',')) {
            ("map", Some((key, value))) => Type::map(spelled(key), spelled(value)),
            ("list", _) => Type::list(spelled(inner)),
            ("type", _) => Type::Generic(Generic::Type, [spelled(inner)].into()),
            _ => Type::optional(spelled(inner)),
        };
    }
    Type::Opaque(match word {
        "A" => return Type::Unknown(0),
        "B" => return Type::Unknown(1),
        "dyn" => return Type::Dyn,
        "duration" => return Type::Duration,
        "timestamp" => return Type::Timestamp,
        "Quantity" => "kubernetes.Quantity",
        "URL" => "kubernetes.URL",
        "IP" => "net.IP",
        "CIDR" => "net.CIDR",
        "Semver" => "kubernetes.Semver",
        "Format" => "kubernetes.NamedFormat",
        "Authorizer" => AUTHORIZER,
        "Path" => authorizer::PATH_CHECK,
        "Group" => authorizer::GROUP_CHECK,
        "Resource" => RESOURCE_CHECK,
        "Decision" => "kubernetes.authorization.Decision",
        _ => return type_named(word).expect("a signature names known types").1,
    })
}

/// The types that an expression can name, as in `type(self) == string`.
pub(crate) fn type_named(name: &str) -> Option<(&'static str, Type)> {
    Some(match name {
        "bool" => ("bool", Type::Bool),
        "int" => ("int", Type::Int),
        "uint" => ("uint", Type::Uint),
        "double" => ("double", Type::Double),
        "string" => ("string", Type::String),
        "bytes" => ("bytes", Type::Bytes),
        "null_type" => ("null_type", Type::Null),
        "list" => ("list", Type::list(Type::Dyn)),
        "map" => ("map", Type::map(Type::Dyn, Type::Dyn)),
        "type" => ("type", Type::Generic(Generic::Type, [].into())),
        "optional_type" => ("optional_type", Type::optional(Type::Dyn)),
        "google.protobuf.Duration" => ("google.protobuf.Duration", Type::Duration),
        "google.protobuf.Timestamp" => ("google.protobuf.Timestamp", Type::Timestamp),
        "net.IP" => ("net.IP", Type::Opaque("net.IP")),
        "net.CIDR" => ("net.CIDR", Type::Opaque("net.CIDR")),
        _ => return None,
    })
}
