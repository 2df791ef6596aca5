//! Checks the protobuf codec against the `testdata/HEAD` folder of the Go module `k8s.io/api`.
//!
//! `cargo run -p coracle-schema --example wire_fixtures -- VERSION DIR`

use std::error::Error;
use std::fs;
use std::path::Path;

use coracle_object::{Value, json};
use coracle_schema::{Types, normalize, protobuf};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [version, folder] = &arguments[..] else {
        return Err("give a Kubernetes version, and the folder that holds its .json and .pb files".into());
    };
    let types = Types::of(version.parse()?);
    let (mut passed, mut failed, mut unknown) = (0, 0, 0);
    for entry in fs::read_dir(folder).map_err(|error| format!("{folder}: {error}"))? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "pb") {
            continue;
        }
        match check(types, &path) {
            Ok(true) => passed += 1,
            Ok(false) => unknown += 1,
            Err(error) => {
                println!("{}: {error}", path.display());
                failed += 1;
            }
        }
    }
    println!("{passed} round-trip, {failed} do not, {unknown} are of kinds that the table lacks");
    if failed + unknown == 0 && passed > 0 { Ok(()) } else { Err("the check failed".into()) }
}

/// Whether the table has the fixture's kind, if it round-trips.
fn check(types: Types, path: &Path) -> Result<bool, Box<dyn Error>> {
    let (bytes, object) = (fs::read(path)?, json::from_slice(&fs::read(path.with_extension("json"))?)?);

    // A WatchEvent does not name its apiVersion and kind, so those come from the name: GROUP.VERSION.KIND.pb.
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let [kind, version, group] = name.rsplitn(3, '.').collect::<Vec<_>>()[..] else { return Err("odd name".into()) };
    let api_version = if group == "core" { version.to_owned() } else { format!("{group}/{version}") };
    let Some(shape) = types.kind(&api_version, kind) else { return Ok(false) };

    let mut normal = object.clone();
    normalize(shape, &mut normal, Value::null())?;
    let decoded = protobuf::decode_or(types, &bytes, &api_version, kind)?;
    let encodes_alike = if kind == "WatchEvent" {
        let frame = protobuf::watch_frame(object["type"].str(), &json::to_vec(&object["object"]));
        bytes.windows(frame.len() - 4).any(|window| *window == frame[4..])
    } else {
        protobuf::encode_as(types, &object)? == bytes
    };
    match () {
        () if !normal.is_same(&object) => Err(format!("normalising changes it to {normal}").into()),
        () if decoded != object => Err(format!("decodes to {decoded}").into()),
        () if !encodes_alike => Err("encodes to other bytes".into()),
        () => Ok(true),
    }
}
