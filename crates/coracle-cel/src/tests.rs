//! What upstream cannot show: bounds on hostile input. Its answers are in the recorded suite, under `cel/`.

use coracle_object::{Entropy, ErrorKind, Value, value};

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
    let (rules, old) =
        (Rules::compile(&value!({ "type": "object", "properties": properties })), value!({ "sizes": [1, 50] }));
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
        Rules::compile(&schema).problems("schema", false).len()
    };
    assert_eq!([problems("integer"), problems("string"), problems("integer")], [0, 1, 0]);
}

#[test]
fn a_device_selector_is_checked_for_its_type_and_its_cost() {
    let kind = |source: &str| check_device_selector(source).err().map(|error| error.kind);
    assert_eq!(kind("cel.bind(gpu, device.attributes['gpu.example.com'], gpu.model == 'a')"), None);
    assert_eq!(kind("device.driver"), Some(ErrorKind::Invalid));
    let loops = "device.attributes.all(a, ".repeat(4);
    assert_eq!(kind(&format!("{loops}true))))")), Some(ErrorKind::Forbidden));
}
