use coracle_object::{Value, value};
use coracle_patch::{json_patch, merge_patch, strategic_patch};
use coracle_schema::kind_shape;

#[test]
fn a_json_patch_may_count_from_the_end_and_test_for_absence() {
    let patch = value!([
        { "op": "test", "path": "/absent", "value": null },
        { "op": "remove", "path": "/list/-1" },
        { "op": "move", "from": "/list/0", "path": "/a~1b" },
    ]);
    assert_eq!(json_patch(&value!({ "list": [1, 2, 3] }), &patch).unwrap(), value!({ "a/b": 1, "list": [2] }));
}

#[test]
fn a_json_patch_cannot_grow_or_nest_without_bound() {
    let repeated = |operation: Value, count| -> Value { std::iter::repeat_n(operation, count).collect() };
    let code = |patch: Value| json_patch(&value!({ "a": ["text"] }), &patch).unwrap_err().code;
    assert_eq!(code(repeated(value!({ "op": "copy", "from": "/a", "path": "/a/-" }), 64)), 422);
    assert_eq!(code(repeated(value!({ "op": "test", "path": "/b" }), 10_001)), 413);
    let deepen = [
        value!({ "op": "add", "path": "/b", "value": {} }),
        value!({ "op": "move", "from": "/a", "path": "/b/a" }),
        value!({ "op": "move", "from": "/b", "path": "/a" }),
    ];
    assert_eq!(code(deepen.iter().cycle().take(9000).collect()), 422);
}

#[test]
fn every_patch_shares_what_it_does_not_touch() {
    let live = value!({ "spec": { "containers": [{ "name": "a", "args": ["1"] }, { "name": "b" }] }, "status": { "phase": "a" } });
    let merged = merge_patch(&live, &value!({ "status": { "phase": "b" } }));
    let edited = json_patch(&live, &value!([{ "op": "remove", "path": "/status/phase" }])).unwrap();
    assert!(merged["spec"].is_same(&live["spec"]) && edited["spec"].is_same(&live["spec"]));
    let patch = value!({ "spec": { "containers": [{ "name": "b", "image": "b" }] } });
    let patched = strategic_patch(kind_shape("v1", "Pod").unwrap(), &live, &patch).unwrap();
    assert!(patched["spec"]["containers"][0].is_same(&live["spec"]["containers"][0]));
}
