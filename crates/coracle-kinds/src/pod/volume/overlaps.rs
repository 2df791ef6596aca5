//! Warnings about files of one volume that would overwrite each other.

use std::collections::BTreeMap;

use coracle_object::Value;
use coracle_object::text::quote;

use crate::check::At;

/// Bounds the work, in collisions found and in folders above one file.
const MOST_COMPARED: usize = 64;

/// A path, and the projection that it came from.
type File<'a> = (&'a str, Option<(&'a str, &'a Value)>);

pub(crate) fn warn(volume: At) {
    let report = |kind: &dyn Fn() -> String, files: &[File]| {
        for pair in collisions(files) {
            volume.warn_plainly(format_args!(
                "volume {} ({}): overlapping paths: {pair}",
                quote(volume["name"].str()),
                kind()
            ));
        }
    };
    for (field, name) in [("configMap", "name"), ("secret", "secretName"), ("downwardAPI", "")] {
        let files: Vec<_> = paths(&volume[field]).map(|path| (path, None)).collect();
        report(&|| describe(field, &volume[field][name]), &files);
    }
    let mut files = Vec::new();
    for source in volume["projected"]["sources"].items() {
        match source.map().iter().next() {
            None => volume.warn_plainly(format_args!(
                "volume {} (Projected) has no sources provided",
                quote(volume["name"].str())
            )),
            Some((field, from)) => {
                let all = paths(from).chain(from["path"].as_str());
                files.extend(all.map(|path| (path, Some((field.as_str(), &from["name"])))));
            }
        }
    }
    report(&|| "Projected".to_owned(), &files);
}

fn paths(source: &Value) -> impl Iterator<Item = &str> {
    source["items"].items().iter().map(|item| item["path"].str())
}

fn describe(field: &str, name: &Value) -> String {
    match field {
        "configMap" => format!("ConfigMap {}", quote(name.str())),
        "secret" => format!("Secret {}", quote(name.str())),
        "downwardAPI" => "DownwardAPI".to_owned(),
        _ => "ServiceAccountToken".to_owned(),
    }
}

/// Each file with the earlier ones that are at, above or below its path.
fn collisions(files: &[File]) -> Vec<String> {
    // Most volumes have a few plain names, which need no index.
    let is_apart =
        |(index, (path, _)): (usize, &File)| !path.contains('/') && files[..index].iter().all(|other| other.0 != *path);
    if files.len() <= 8 && files.iter().enumerate().all(is_apart) {
        return Vec::new();
    }
    let shown = |(path, origin): &File| {
        let path = quote(path.trim_end_matches('/'));
        origin.map_or(path.clone(), |(field, name)| format!("{path} ({})", describe(field, name)))
    };
    let (mut earlier, mut pairs) = (BTreeMap::<String, Vec<usize>>::new(), Vec::new());
    for (index, file) in files.iter().enumerate() {
        if pairs.len() >= MOST_COMPARED {
            break;
        }
        let folder = [file.0.trim_end_matches('/'), "/"].concat();
        let ends = folder.match_indices('/').map(|(slash, _)| slash + 1).filter(|end| *end < folder.len());
        let above = ends.take(MOST_COMPARED).filter_map(|end| earlier.get(&folder[..end]));
        let below =
            earlier.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder)).map(|(_, found)| found);
        let mut found: Vec<_> = above.chain(below).flatten().copied().take(MOST_COMPARED).collect();
        found.sort_unstable();
        pairs.extend(found.into_iter().map(|other| format!("{} with {}", shown(file), shown(&files[other]))));
        earlier.entry(folder).or_default().push(index);
    }
    pairs
}
