//! The syntax of names, label keys and label values. Each rule lists what is wrong, in upstream's words.

/// No vowels, so that a generated name spells no word.
pub const GENERATED_ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";

const LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const SUBDOMAIN: &str = r"a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const RFC_1035_LABEL: &str = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const NAME_PART: &str = "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const LABEL_VALUE: &str = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";

/// What a rule finds; empty when the text is fine.
pub type Problems = Vec<String>;

/// Alphanumeric at both ends, with `inner` punctuation between.
fn is_word(text: &str, letter: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let alphanumeric = |byte: &u8| letter(byte) || byte.is_ascii_digit();
    let bytes = text.as_bytes();
    bytes.first().is_some_and(alphanumeric)
        && bytes.last().is_some_and(alphanumeric)
        && bytes.iter().all(|byte| alphanumeric(byte) || inner.contains(byte))
}

/// The shape of an RFC 1123 label, of any length.
pub fn is_dns_word(text: &str) -> bool {
    is_word(text, u8::is_ascii_lowercase, b"-")
}

fn is_label_word(text: &str) -> bool {
    is_word(text, u8::is_ascii_alphabetic, b"-_.")
}

/// A length limit and a shape, which is what most rules are.
pub fn limited(text: &str, most: usize, well_formed: bool, shape: &str) -> Problems {
    if well_formed && text.len() <= most {
        return Problems::new();
    }
    let too_long = (text.len() > most).then(|| format!("must be no more than {most} characters"));
    too_long.into_iter().chain((!well_formed).then(|| shape.to_owned())).collect()
}

pub fn dns_label(text: &str) -> Problems {
    let well_formed = is_dns_word(text);
    let only_dots = !well_formed && text.split('.').all(is_dns_word);
    limited(text, 63, well_formed, if only_dots { "must not contain dots" } else { LABEL })
}

pub fn dns_subdomain(text: &str) -> Problems {
    limited(text, 253, is_dns_word(text) || text.split('.').all(is_dns_word), SUBDOMAIN)
}

pub fn dns_1035_label(text: &str) -> Problems {
    limited(text, 63, is_dns_word(text) && text.starts_with(|c: char| c.is_ascii_lowercase()), RFC_1035_LABEL)
}

pub fn label_value(text: &str) -> Problems {
    limited(text, 63, text.is_empty() || is_label_word(text), LABEL_VALUE)
}

/// A label key: a name, with an optional DNS prefix.
pub fn qualified_name(text: &str) -> Problems {
    let (mut problems, name) = match text.split_once('/') {
        None => (Problems::new(), text),
        Some((_, name)) if name.contains('/') => {
            return vec![format!(
                "a qualified name {NAME_PART} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')"
            )];
        }
        Some(("", name)) => (vec!["prefix part must be non-empty".to_owned()], name),
        Some((prefix, name)) => (dns_subdomain(prefix).iter().map(|p| format!("prefix part {p}")).collect(), name),
    };
    if name.is_empty() {
        problems.push("name part must be non-empty".to_owned());
    }
    problems.extend(limited(name, 63, is_label_word(name), NAME_PART).iter().map(|p| format!("name part {p}")));
    problems
}

/// Anything that can stand in a URL path as one segment.
pub fn path_segment(text: &str) -> Problems {
    if text == "." || text == ".." {
        return vec![format!("may not be '{text}'")];
    }
    ['/', '%'].iter().filter(|&&banned| text.contains(banned)).map(|c| format!("may not contain '{c}'")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_names_every_problem() {
        assert_eq!(dns_label("a.b"), ["must not contain dots"]);
        assert_eq!(dns_label(&"A".repeat(64)).len(), 2);
        assert!(dns_subdomain("a.b-c.0").is_empty());
        assert_eq!(dns_1035_label("1a").len(), 1);
        assert!(qualified_name("example.com/My_Name").is_empty());
        assert_eq!(qualified_name("/").len(), 3);
        assert_eq!(path_segment("a/%"), ["may not contain '/'", "may not contain '%'"]);
    }
}
