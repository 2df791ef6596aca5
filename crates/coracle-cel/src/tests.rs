//! What upstream cannot show: bounds on hostile input, and the releases after 1.34. Its answers are in the recorded suite, under `cel/`.

use coracle_object::{Entropy, ErrorKind, Value, value};
use coracle_release::Release;

use crate::{Environment, Evaluation, Input, Purpose, Rules, check_device_selector};

fn run_in(environment: &mut Environment, source: &str) -> Result<Value, String> {
    let expression = environment.compile(source, Purpose::Condition).map_err(|error| error.detail)?;
    let input = Input {
        object: value!({ "text": "é-1", "list": [1, "a", null, 2.5], "map": { "a": {} } }),
        ..Input::default()
    };
    Evaluation::new(environment, &input).run(&expression).map_err(|error| error.to_string())
}

fn run(source: &str) -> Result<Value, String> {
    run_in(&mut Environment::new(false), source)
}

#[test]
fn nesting_up_to_the_limit_fits_a_threads_stack_and_deeper_is_refused() {
    let forms = [
        ("(", ")"),
        ("!(", ")"),
        ("dyn(", ") == true"),
        ("true ? true : ", ""),
        ("[1].all(x, ", ")"),
        ("", " == true"),
    ];
    for (before, after) in forms {
        let nested = |depth: usize| run(&[&before.repeat(depth), "true", &after.repeat(depth)].concat());
        assert_eq!(nested(120), Ok(true.into()), "{before}{after}");
        assert!(nested(248).err().is_none_or(|error| error.contains("recursion")), "{before}{after}");
        assert!(nested(5000).unwrap_err().contains("recursion"), "{before}{after}");
    }
    assert_eq!(run(&["false"; 5000].join(" || ")), Ok(false.into()));
}

#[test]
fn a_chain_of_variables_cannot_exhaust_the_stack() {
    let mut environment = Environment::new(false);
    environment.declare("v0", "true").unwrap();
    for number in 1..2000 {
        environment.declare(&format!("v{number}"), &format!("[1].all(x, variables.v{})", number - 1)).unwrap();
    }
    assert_eq!(run_in(&mut environment, "variables.v100"), Ok(true.into()));
    assert!(run_in(&mut environment, "variables.v1999").unwrap_err().ends_with("variables are nested too deeply"));
}

#[test]
fn values_and_types_that_keep_doubling_are_stopped() {
    for step in [".map(x, x + x)", ".map(x, dyn([x, x]))"] {
        let doubled = format!("[object.list]{}.size() == 1", step.repeat(60));
        assert_eq!(run(&doubled).unwrap_err(), "operation cancelled: actual cost limit exceeded");
    }
    assert!(run(&format!("[1]{} == []", ".map(x, {x: x})".repeat(60))).unwrap_err().contains("over 256 parts"));
}

#[test]
fn no_mutation_of_an_expression_panics() {
    let seeds = [
        r"object.text.substring(1, 2).lastIndexOf('é', 1) < object.list[0] || '\u00e9\x41'.charAt(2) == r'\'",
        "'%.2f %s %x'.format([1.5, object.map, b'a']).matches('^[a-z]{1,2}(?i:é)$') && -9223372036854775808 / -1 > 0u",
        "object.list.transformMap(i, v, i > 0, [?object.?text]).all(k, has(object.map.a)) ? {1: 2}[?1].hasValue() : !true",
        "url('https://u@[::1]:80/%41é?a=%4').getQuery() == {} && cidr('10.0.0.0/8').containsIP('10.1.2.3')",
        "timestamp('9999-12-30T01:00:00.5+01:00') + duration('-1.5h2m') > timestamp(0) && semver('v1.0', true).major() == 1",
        "quantity('1.5e30').add(1).isInteger() && timestamp(1).getHours('-08:00') == 1 && object.text.split('', 2) == []",
    ];
    let (entropy, mut ran) = (Entropy::from_seed(1), 0);
    for seed in seeds.iter().cycle().take(6000) {
        let mut characters: Vec<_> = seed.chars().collect();
        let [from, to, mode] =
            [characters.len(), characters.len(), 3].map(|bound| entropy.below(bound as u64) as usize);
        match mode {
            0 => characters.insert(to, characters[from]),
            1 => characters[to] = characters[from],
            _ => drop(characters.remove(to)),
        }
        ran += usize::from(!run(&String::from_iter(characters)).is_err_and(|error| error.starts_with("compilation")));
    }
    assert!(ran > 300, "only {ran} got as far as running");
}

#[test]
fn a_failure_within_an_unchanged_value_is_only_a_warning() {
    let item = value!({ "type": "integer", "x-kubernetes-validations": [{ "rule": "self < 10" }] });
    let properties = value!({ "sizes": { "type": "array", "items": item }, "note": { "type": "string" } });
    let (rules, old) = (
        Rules::compile(&Release::default(), &value!({ "type": "object", "properties": properties })),
        value!({ "sizes": [1, 50] }),
    );
    let counts = |new: Value| {
        let verdict = rules.validate(&new, Some(&old));
        (verdict.errors.len(), verdict.warnings.len())
    };
    assert_eq!(counts(value!({ "sizes": [1, 50], "note": "new" })), (0, 1));
    assert_eq!(counts(value!({ "sizes": [2, 50] })), (1, 0));
}

#[test]
fn one_rule_is_compiled_anew_for_a_schema_that_differs() {
    let problems = |ty: &str| {
        let schema = value!({ "type": ty, "x-kubernetes-validations": [{ "rule": "self > 1 && self != 7" }] });
        Rules::compile(&Release::default(), &schema).problems("schema", false).len()
    };
    assert_eq!([problems("integer"), problems("string"), problems("integer")], [0, 1, 0]);
}

#[test]
fn a_device_selector_is_checked_for_its_type_and_its_cost() {
    let kind = |source: &str| check_device_selector(&Release::default(), source).err().map(|error| error.kind);
    assert_eq!(kind("cel.bind(gpu, device.attributes['gpu.example.com'], gpu.model == 'a')"), None);
    assert_eq!(kind("device.driver"), Some(ErrorKind::Invalid));
    let loops = "device.attributes.all(a, ".repeat(4);
    assert_eq!(kind(&format!("{loops}true))))")), Some(ErrorKind::Forbidden));
}

#[test]
fn the_list_extensions_make_lists_and_are_charged_for_them() {
    for source in [
        "[3, 1, 2].sort() == [1, 2, 3] && ['b', 'a'].sort() == ['a', 'b'] && [1, 2].reverse() == [2, 1]",
        "['ccc', 'a', 'bb'].sortBy(word, -size(word)) == ['ccc', 'bb', 'a']",
        "[1, 2, 1].distinct() == [1, 2] && lists.range(3) == [0, 1, 2] && [1, 2, 3, 4].slice(1, 3) == [2, 3]",
        "[[1], [], [2, 3]].flatten() == [1, 2, 3] && [[[1], [2]]].flatten(2) == [1, 2]",
    ] {
        assert_eq!(run(source), Ok(true.into()), "{source}");
    }
    assert_eq!(run("[1].slice(0, 2) == []").unwrap_err(), "cannot slice(0, 2), list is length 1");
    assert_eq!(run("[dyn(1), dyn('a')].sort() == []").unwrap_err(), "list elements must have the same type");
    for costly in ["lists.range(9223372036854775807) == []", "lists.range(1000).sort() == []"] {
        assert_eq!(run(costly).unwrap_err(), "operation cancelled: actual cost limit exceeded");
    }
}

fn rules_in(version: &str, rule: &str) -> Rules {
    let text = value!({ "type": "string", "maxLength": 100 });
    let set =
        value!({ "type": "array", "maxItems": 9, "items": { "type": "integer" }, "x-kubernetes-list-type": "set" });
    let properties = value!({ "link": text, "set": set });
    let schema = value!({ "type": "object", "properties": properties, "x-kubernetes-validations": [{ "rule": rule }] });
    Rules::compile(&Release::of(version.parse().unwrap()), &schema)
}

#[test]
fn a_rule_is_taken_from_the_release_that_has_its_library_or_bounds_its_cost() {
    for (before, from, rule) in [
        ("1.34", "1.35", "self.set.sortBy(number, -number).size() > 0"),
        ("1.34", "1.35", "self.set.distinct().size() > 0"),
        ("1.36", "1.37", "self.metadata.name.contains(self.metadata.generateName)"),
        ("1.37", "1.38", "url(self.link).getHostname().matches('^[a-z]+$')"),
    ] {
        let is_taken = |version| rules_in(version, rule).problems("schema", false).is_empty();
        assert_eq!([before, from].map(is_taken), [false, true], "{rule}");
    }
}

#[test]
fn a_set_stops_equalling_a_list_with_repeats() {
    let holds =
        |version| rules_in(version, "self.set == [1, 1]").validate(&value!({ "set": [1, 2] }), None).errors.is_empty();
    assert_eq!(["1.36", "1.37"].map(holds), [true, false]);
}
