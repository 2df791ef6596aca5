//! Finding the objects in files and folders, as kubectl reads them.

use std::path::{Path, PathBuf};

use coracle_object::text::is_printable;
use coracle_object::{Value, yaml};

use crate::Error;

const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

pub(crate) struct Manifest {
    pub object: Value,
    pub path: PathBuf,
    /// Where its document starts.
    pub line: usize,
}

/// The problem may quote the file, so it is made safe for one line of a terminal.
fn error(path: &Path, line: Option<usize>, problem: impl ToString) -> Error {
    let problem =
        problem.to_string().split_whitespace().collect::<Vec<_>>().join(" ").replace(|c| !is_printable(c), "\u{fffd}");
    Error::Manifest { path: path.to_owned(), line, problem }
}

impl Manifest {
    pub fn error(&self, problem: impl ToString) -> Error {
        error(&self.path, Some(self.line), problem)
    }
}

pub(crate) fn read(paths: &[PathBuf]) -> Result<Vec<Manifest>, Error> {
    let mut manifests = Vec::new();
    for path in paths {
        if ["http:", "https:"].iter().any(|scheme| path.starts_with(scheme)) {
            return Err(error(path, None, "URLs are not fetched (download it, or use `kubectl apply -f`)"));
        }
        let before = manifests.len();
        for file in files(path)? {
            let bytes = std::fs::read(&file).map_err(|problem| error(&file, None, problem))?;
            for (line, object) in documents(&file, &bytes)? {
                unpack(Manifest { object, path: file.clone(), line }, &mut manifests)?;
            }
        }
        if manifests.len() == before {
            return Err(error(path, None, "it holds no objects"));
        }
    }
    Ok(manifests)
}

/// These files mark a folder that other tools turn into manifests.
fn needs_rendering(file: &Path) -> Option<&'static str> {
    match file.file_name()?.to_str()? {
        "Chart.yaml" => Some("it belongs to a Helm chart (apply what `helm template` prints)"),
        "kustomization.yaml" | "kustomization.yml" => {
            Some("it is for Kustomize (apply what `kubectl kustomize` prints)")
        }
        _ => None,
    }
}

/// A file itself, or the manifests under a folder in order of name. Hidden entries are skipped.
fn files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    let entries = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    for entry in
        entries.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        let entry = entry.map_err(|problem| error(path, None, problem))?;
        let is_manifest =
            entry.path().extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)));
        found.extend((is_manifest && !entry.file_type().is_dir()).then(|| entry.into_path()));
    }
    Ok(found)
}

fn documents(path: &Path, bytes: &[u8]) -> Result<Vec<(usize, Value)>, Error> {
    let checked = |document: yaml::Document| match document.first_repeat {
        Some(repeat) => Err(error(path, None, format!("{repeat} (is a `-` or a `---` missing?)"))),
        None => Ok((document.line, document.value)),
    };
    let documents = yaml::documents(bytes).map_err(|failure| error(path, Some(failure.line), failure.problem))?;
    documents.into_iter().map(checked).collect()
}

/// Adds the object, or the items of a list.
fn unpack(manifest: Manifest, manifests: &mut Vec<Manifest>) -> Result<(), Error> {
    let object = &manifest.object;
    if object.is_null() {
        return Ok(());
    }
    if let Some(item_kind) = object["kind"].str().strip_suffix("List").filter(|_| object.get("items").is_some()) {
        return object["items"].items().iter().try_for_each(|item| {
            let mut item = item.clone();
            if !item_kind.is_empty() {
                item.set_default("kind", item_kind);
                item.set_default("apiVersion", &object["apiVersion"]);
            }
            unpack(Manifest { object: item, path: manifest.path.clone(), line: manifest.line }, manifests)
        });
    }
    if let Some(missing) =
        ["apiVersion", "kind", "metadata.name"].into_iter().find(|path| object.at(path).str().is_empty())
    {
        let problem = needs_rendering(&manifest.path).map_or(format!("{missing} is not set to a string"), String::from);
        return Err(manifest.error(problem));
    }
    manifests.push(manifest);
    Ok(())
}
