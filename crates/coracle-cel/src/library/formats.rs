//! Kubernetes' own rules for names and other strings.

use coracle_object::names::{self, Problems};
use coracle_object::text::from_base64;
use coracle_schema::custom::is_date_time;

use super::ONE;
use crate::cost::Cost;
use crate::go;
use crate::value::Val::{self, Format, Text};

pub(crate) struct NamedFormat {
    pub name: &'static str,
    /// The length of upstream's regular expression, by which checking is charged.
    pub pattern_size: u64,
    check: fn(&str) -> Problems,
}

macro_rules! formats {
    ($($name:literal, $size:literal, $check:expr;)*) => {
        static FORMATS: &[NamedFormat] = &[$(NamedFormat { name: $name, pattern_size: $size, check: $check }),*];

        functions! {
            $(concat!("format::", $name, "() Format"), ONE, [] => named($name).unwrap_or(Val::Null);)*
            "format::named(string) optional<Format>", ONE, [Text(name)] => named(name);
            "Format.validate(string) optional<list<string>>", Cost::Validate, [Format(format), Text(text)] => {
                Some((format.check)(text)).filter(|problems| !problems.is_empty()).map(Val::from_iter)
            };
        }
    };
}

formats! {
    "dns1123Label", 30, names::dns_label;
    "dns1123Subdomain", 60, names::dns_subdomain;
    "dns1035Label", 30, names::dns_1035_label;
    "qualifiedName", 60, names::qualified_name;
    "dns1123LabelPrefix", 30, |text| names::dns_label(&completed(text));
    "dns1123SubdomainPrefix", 60, |text| names::dns_subdomain(&completed(text));
    "dns1035LabelPrefix", 30, |text| names::dns_1035_label(&completed(text));
    "labelValue", 40, names::label_value;
    "uri", 1103, |text| go::Url::parse_request(text).err().into_iter().collect();
    "uuid", 70, |text| unless(is_uuid(text), "does not match the UUID format");
    "byte", 84, |text| unless(!text.is_empty() && from_base64(text).is_some(), "invalid base64");
    "date", 71, |text| unless(go::date(text).is_some(), "invalid date");
    "datetime", 71, |text| unless(is_date_time(text), "invalid datetime");
}

fn named(name: &str) -> Option<Val> {
    FORMATS.iter().find(|format| format.name == name).map(Format)
}

/// A prefix may end in a dash, which upstream masks together with the character before it.
fn completed(prefix: &str) -> String {
    let masked = prefix.strip_suffix('-').and_then(|rest| rest.strip_suffix(|_| true));
    masked.map_or_else(|| prefix.into(), |rest| format!("{rest}a"))
}

fn unless(fine: bool, problem: &str) -> Problems {
    if fine { Vec::new() } else { vec![problem.into()] }
}

/// Each of the dashes is optional.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().try_fold(text, |rest, length| {
        let (group, rest) =
            if length == 8 { rest } else { rest.strip_prefix('-').unwrap_or(rest) }.split_at_checked(length)?;
        group.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}
