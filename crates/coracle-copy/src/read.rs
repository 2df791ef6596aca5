//! Reading a dump from a file, a folder or an archive. An archive is read as a stream, and nothing is unpacked to disk.
//!
//! Start at [`read`]. `unpacking` gives the files of an archive, `layout` tells what a path says of its objects, and
//! `logs` drops the text between the lists of `kubectl cluster-info dump`.

mod layout;
mod logs;
mod unpacking;

use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Cursor, Read};
use std::path::Path;

use coracle_object::text::is_printable;
use coracle_object::{Value, json, value, yaml};
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::layout::Place;
use self::logs::WithoutLogs;
use crate::Dump;
use crate::dump::group_kind;
use crate::file::is_header;

/// A tar archive says what it is at this place of its first block.
const TAR_MAGIC: (usize, &[u8]) = (257, b"ustar");
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// What a support bundle has in place of an address or a password.
pub(crate) const REDACTED: &str = "***HIDDEN***";
/// What takes its place where YAML would read it as an alias.
pub(crate) const REDACTED_IN_YAML: &str = "(HIDDEN)";

#[derive(Debug, thiserror::Error)]
#[error("{}{}{problem}", file.iter().map(|file| format!("{file}: ")).collect::<String>(), line.iter().map(|line| format!("line {line}: ")).collect::<String>())]
pub struct ReadError {
    /// Within the folder or archive.
    file: Option<String>,
    line: Option<usize>,
    problem: String,
}

impl ReadError {
    /// The problem may quote the file, so it is made safe for a terminal.
    fn new(line: Option<usize>, problem: impl ToString) -> ReadError {
        ReadError { file: None, line, problem: printable(&problem.to_string()) }
    }

    fn within(self, file: &str) -> ReadError {
        ReadError { file: Some(printable(file)).filter(|file| !file.is_empty()), ..self }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> ReadError {
        ReadError::new(None, error)
    }
}

pub(crate) fn printable(text: &str) -> String {
    text.replace(|character| !is_printable(character), "\u{fffd}")
}

/// The documents of each file that may hold objects, by its path.
#[derive(Default)]
struct Files(Vec<(String, Result<Vec<Value>, ReadError>)>);

pub fn read(path: &Path) -> Result<Dump, ReadError> {
    if !path.is_dir() {
        return read_stream(&mut File::open(path)?);
    }
    // A folder's own name may be a part of the layout, as `cluster-resources` is.
    let (root, mut files) = (path.canonicalize()?, Files::default());
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(|error| ReadError::new(None, error))?;
        let name = entry.path().strip_prefix(root.parent().unwrap_or(&root)).unwrap_or(entry.path()).to_string_lossy();
        if entry.file_type().is_file() && layout::may_hold_objects(&name) {
            let opened = File::open(entry.path()).map_err(ReadError::from);
            files.0.push((name.into_owned(), opened.and_then(|mut file| documents(&mut file))));
        }
    }
    files.into_dump()
}

/// A file of objects or an archive, which is read once and may be a pipe.
pub fn read_stream(stream: &mut dyn Read) -> Result<Dump, ReadError> {
    let (head, mut stream) = peek(stream)?;
    let mut files = Files::default();
    if head.starts_with(ZIP_MAGIC) {
        unpacking::zip(&mut stream, &mut |name, file| files.add(name, file))?;
    } else if head.starts_with(GZIP_MAGIC) {
        files.add_file_or_tar(&mut unpacking::gunzip(&mut stream))?;
    } else {
        files.add_file_or_tar(&mut stream)?;
    }
    files.into_dump()
}

/// A stream's first block, and the whole stream.
fn peek(stream: &mut dyn Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    stream.take(512).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(stream)))
}

/// JSON is YAML too, but its own parser reads a large dump several times faster, and without holding its text.
fn documents(file: &mut dyn Read) -> Result<Vec<Value>, ReadError> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let (head, mut text) = (&mut Vec::new(), WithoutLogs::new(BufReader::with_capacity(1 << 16, text)));
    (&mut text).take(512).read_to_end(head)?;
    let mut signs = head.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&byte| byte == b'[');
    if signs.next() == Some(&b'{') && signs.next() == Some(&b'"') {
        text.drops_indentation = true;
        let documents = json::documents(&mut head.as_slice().chain(text));
        return documents.map_err(|error| ReadError::new(Some(error.line), error.problem));
    }
    text.read_to_end(head)?;
    if let Ok(text) = str::from_utf8(head)
        && text.contains(REDACTED)
    {
        *head = text.replace(&format!(" {REDACTED}"), &format!(" {REDACTED_IN_YAML}")).into_bytes();
    }
    let documents = yaml::documents(head).map_err(|error| ReadError::new(Some(error.line), error.problem))?;
    if let Some(repeat) = documents.iter().find_map(|document| document.first_repeat.as_ref()) {
        return Err(ReadError::new(None, format!("{repeat}; put a line of --- between two dumps")));
    }
    Ok(documents.into_iter().map(|document| document.value).collect())
}

impl Files {
    fn add(&mut self, name: &str, file: &mut dyn Read) {
        if layout::may_hold_objects(name) {
            self.0.push((name.to_owned(), documents(file)));
        }
    }

    fn add_file_or_tar(&mut self, stream: &mut dyn Read) -> Result<(), ReadError> {
        let (head, stream) = peek(stream)?;
        let mut stream = BufReader::with_capacity(1 << 16, stream);
        if stream.fill_buf()?.is_empty() {
            return Err(ReadError::new(None, "it is empty"));
        }
        if head.get(TAR_MAGIC.0..).is_some_and(|rest| rest.starts_with(TAR_MAGIC.1)) {
            return Ok(unpacking::tar(&mut stream, &mut |name, file| self.add(name, file))?);
        }
        self.0.push((String::new(), documents(&mut stream)));
        Ok(())
    }

    fn into_dump(mut self) -> Result<Dump, ReadError> {
        // A bundle also holds whatever else its maker was told to collect.
        if self.0.iter().any(|(name, _)| Place::of(name).marks_a_bundle()) {
            self.0.retain(|(name, _)| Place::of(name).is_among_a_bundles_objects());
        }
        self.0.sort_by_key(|(name, _)| Place::of(name).is_in_another_version());
        let mut dump = Dump::default();
        for (name, documents) in self.0 {
            let added = documents.and_then(|documents| dump.add_file(&Place::of(&name), &documents));
            added.map_err(|error| error.within(&name))?;
        }
        if dump.objects.is_empty() {
            return Err(ReadError::new(None, "it is not a Coracle snapshot, and holds no Kubernetes objects"));
        }
        Ok(dump)
    }
}

impl Dump {
    fn add_file(&mut self, place: &Place, documents: &[Value]) -> Result<(), ReadError> {
        match documents {
            [header, objects @ ..] if is_header(header) => {
                return self.add_copy(header, objects).map_err(|problem| ReadError::new(None, problem));
            }
            [only] if let Some(version) = only.at("info.gitVersion").as_str() => self.origin.version = version.into(),
            _ => {}
        }
        let untyped: usize = documents.iter().map(|document| self.add_document(place, document)).sum();
        if untyped > 0 {
            let file = if place.path.is_empty() { String::new() } else { format!(" in {}", printable(place.path)) };
            self.left_out.push(format!("{untyped} of the objects{file}, for lack of a kind or an apiVersion"));
        }
        Ok(())
    }

    /// Adds an object, or the items of a list. Returns how many of them have no type.
    fn add_document(&mut self, place: &Place, document: &Value) -> usize {
        let item_kind = document["kind"].str().strip_suffix("List").filter(|_| document.meta().name().is_empty());
        let items = match document {
            Value::List(_) => document.items(),
            _ if item_kind.is_some() || document.meta().name().is_empty() => document["items"].items(),
            _ => std::slice::from_ref(document),
        };
        let given = item_kind.filter(|kind| !kind.is_empty()).zip(document["apiVersion"].as_str());
        let given = given.map(|(kind, api_version)| value!({ "apiVersion": api_version, "kind": kind }));
        let list_type = given.or_else(|| place.built_in_type()).unwrap_or_default();
        if let Some(namespace) = place.listed_namespace().filter(|_| list_type.is_set()) {
            self.listed.insert((group_kind(&list_type), namespace.into()));
        }
        let mut untyped = 0;
        for item in items.iter().filter(|item| !item.meta().name().is_empty()) {
            let mut object = item.clone();
            for field in ["apiVersion", "kind"].into_iter().filter(|field| item[*field].is_zero()) {
                object.set(field, &list_type[field]);
            }
            if object["apiVersion"].str().is_empty() || object["kind"].str().is_empty() {
                untyped += 1;
                continue;
            }
            let group_kind = group_kind(&object);
            if !self.plurals.contains_key(&group_kind) {
                self.plurals.extend(place.plural_of(&group_kind.1).map(|plural| (group_kind.clone(), plural.into())));
            }
            self.listed.insert((group_kind, object.meta().namespace().into()));
            self.objects.push(object);
        }
        untyped
    }
}
