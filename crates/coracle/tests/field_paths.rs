//! Every field path in the server's source leads through the type table. A misspelt one would read as absent.
//!
//! This reads the source, so it also covers the code that no test runs. It cannot know the type that a path starts
//! from, and so passes one that exists under any built-in type. Validation's cursor does know, and checks that too.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use coracle_schema::{Shape, Types};
use regex::Regex;

const CRATES: [&str; 7] = ["api", "controllers", "kinds", "kubelet", "object", "outbound", "ownership"];

/// On each line a file, and the paths in it that lead through something else than a built-in type.
const OTHER_PATHS: &str = include_str!("field_paths.txt");

/// `["a"]`, `.at("a.b")` and the like, after which a chain may go on.
const READ: &str = r#"\["[^"\\]+"\]|\[0\]|\.(?:at|at_mut|down|field|field_if_any|get)\("[^"\\]+"\)"#;
const WRITE: &str = r#"\.(?:edit|remove|set|set_at|set_default)\("[^"\\]+""#;

type Keys = Vec<String>;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

/// Without its comments and its tests, and with no line break inside a chain of calls.
fn code_of(source: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^ *//.*\n|\n *(\.)|(\()\n *"));
    let before_tests = source.split("mod tests {").next().unwrap();
    NOISE.replace_all(before_tests, "$1$2").into_owned()
}

fn paths_in(source: &str) -> Vec<Keys> {
    static CHAIN: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"[\w)\]?]((?:{READ})+(?:{WRITE})?|{WRITE})")));
    static IN_VIEW: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?m)\w: [^=\n"]+ = ((?:"\w+"\.?)+)(?:,| \})"#));
    static IN_TABLE: LazyLock<Regex> = LazyLock::new(|| regex(r#""((?:metadata|spec|status)(?:\.\w+)+)""#));
    static LINK: LazyLock<Regex> = LazyLock::new(|| regex(r#"(\w*)\(?"([^"]+)""#));

    let split = |path: &str| path.split('.').map(String::from).collect::<Keys>();
    let keys_of = |chain: &str| {
        let keys = LINK.captures_iter(chain).flat_map(|link| match &link[1] {
            "at" | "at_mut" | "down" | "set_at" => split(&link[2]),
            _ => vec![link[2].to_owned()],
        });
        keys.collect::<Keys>()
    };
    let code = code_of(source);
    let chains = CHAIN.captures_iter(&code).chain(IN_VIEW.captures_iter(&code)).map(|found| keys_of(&found[1]));
    let lone = IN_TABLE.captures_iter(&code).map(|found| split(&found[1]));
    chains.chain(lone).filter(|keys| !keys.is_empty()).collect()
}

fn leads_through(shape: &Shape, keys: &[String]) -> bool {
    let Some((first, rest)) = keys.split_first() else { return true };
    match shape {
        Shape::List(list) => leads_through(&list.item, keys),
        Shape::Opaque(_) => true,
        _ => shape.child(first).is_some_and(|child| leads_through(child, rest)),
    }
}

fn unknown_paths(source: &str) -> BTreeSet<String> {
    // A key with a slash is a label's or an annotation's.
    let is_known = |keys: &Keys| keys[0].contains('/') || Types::ALL.shapes().any(|shape| leads_through(shape, keys));
    let distinct: BTreeSet<_> = paths_in(source).into_iter().collect();
    distinct.into_iter().filter(|keys| !is_known(keys)).map(|keys| keys.join(".")).collect()
}

#[test]
fn every_field_path_is_in_the_type_table() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let (mut unknown, mut count) = (BTreeSet::new(), 0);
    for entry in CRATES.iter().flat_map(|name| walkdir::WalkDir::new(crates.join(format!("coracle-{name}/src")))) {
        let path = entry.unwrap().into_path();
        let file = path.strip_prefix(crates).unwrap().to_str().unwrap();
        if file.ends_with(".rs") && !file.contains("/tests") {
            let source = std::fs::read_to_string(&path).unwrap();
            count += paths_in(&source).len();
            unknown.extend(unknown_paths(&source).into_iter().map(|path| format!("{file} {path}")));
        }
    }
    assert!(count > 4000, "only {count} paths were found, so the patterns no longer fit the source");

    let mut listed = BTreeSet::new();
    for (file, paths) in
        OTHER_PATHS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
    {
        listed.extend(paths.split(' ').map(|path| format!("{file} {path}")));
    }
    let (misspelt, stale) = (&unknown - &listed, &listed - &unknown);
    assert!(
        misspelt.is_empty(),
        "no built-in type has these; mend them, or list them in field_paths.txt: {misspelt:#?}"
    );
    assert!(stale.is_empty(), "field_paths.txt need no longer list these: {stale:#?}");
}

#[test]
fn a_misspelt_path_is_found_however_it_is_written() {
    for (source, expected) in [
        (r#"pod.at("spec.nodeNmae")"#, "spec.nodeNmae"),
        (r#"pod["status"]["nodeName"]"#, "status.nodeName"),
        (r#"container["imagePulPolicy"].str()"#, "imagePulPolicy"),
        ("spec\n    .field(\"dnsConfig\")\n    .down(\"serches\")", "dnsConfig.serches"),
        (r#"pod["spec"]["containers"][0].set("imgae", image)"#, "spec.containers.imgae"),
        ("pod.set_at(\n    \"metadata.lables\", labels)", "metadata.lables"),
        (r#"change.touches(&["spec.replicas", "spec.pausd"])"#, "spec.pausd"),
        (r#"pub struct Pod { node: &'a str = "spec"."node" }"#, "spec.node"),
    ] {
        assert_eq!(Vec::from_iter(unknown_paths(source)), [expected], "in {source}");
    }
    assert!(unknown_paths(r#"pod.at("spec.nodeSelector")["any.example/key"]; labels[key]"#).is_empty());
}
