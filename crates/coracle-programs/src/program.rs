//! A local program, and the images that it stands for.

use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use coracle_kubelet::image_matches;
use rustix::fs::{Access, access};

pub struct Program {
    pub(crate) image: String,
    /// Absolute. Links in it are followed at each start, so that a rebuilt program is found.
    pub(crate) path: String,
    pub(crate) is_used: AtomicBool,
}

impl Program {
    /// A bare name that is no file here is looked up in `PATH`.
    pub fn new(image: &str, path: &Path) -> Result<Program, String> {
        if image.is_empty() || path.as_os_str().is_empty() {
            return Err("give IMAGE=PATH, such as example.com/operator=bin/manager".to_owned());
        }
        let problem = |problem: String| format!("cannot run {path:?} for {image:?}: {problem}");
        let found = Some(path).filter(|path| path.components().count() == 1 && !path.exists()).and_then(look_up);
        let found =
            std::path::absolute(found.as_deref().unwrap_or(path)).map_err(|error| problem(error.to_string()))?;
        check_runnable(&found).map_err(problem)?;
        let path = found.to_str().ok_or_else(|| problem("its path is not UTF-8; move it".to_owned()))?;
        Ok(Program { image: image.to_owned(), path: path.to_owned(), is_used: false.into() })
    }

    pub(crate) fn stands_for(&self, image: &str) -> bool {
        image_matches(&self.image, image)
    }
}

fn look_up(name: &Path) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn check_runnable(path: &Path) -> Result<(), String> {
    let found = path.metadata().map_err(|error| format!("{error}; build it first"))?;
    if !found.is_file() {
        return Err("it is not a file; name the program itself".to_owned());
    }
    access(path, Access::EXEC_OK).map_err(|_| "it is not executable; use chmod +x")?;
    let mut start = Vec::new();
    if File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).is_err() {
        // A program may be executable without being readable.
        return Ok(());
    }
    match start.strip_prefix(b"#!") {
        Some(script) => check_interpreter(&String::from_utf8_lossy(script)),
        None if is_native(&start) => Ok(()),
        None => Err("it is neither a program for this system nor a script that starts with #!; build it again".into()),
    }
}

fn check_interpreter(script: &str) -> Result<(), String> {
    let interpreter = script.trim_start_matches([' ', '\t']).split([' ', '\t', '\n']).next().unwrap_or_default();
    match access(interpreter, Access::EXEC_OK) {
        Ok(()) => Ok(()),
        Err(_) if interpreter.ends_with('\r') => Err("its lines end with CRLF; save it with LF".to_owned()),
        Err(_) => Err(format!("its interpreter {interpreter:?} cannot be run; mend its first line")),
    }
}

fn is_native(start: &[u8]) -> bool {
    let magics: &[&[u8]] = match cfg!(target_os = "macos") {
        true => &[b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"],
        false => &[b"\x7fELF"],
    };
    magics.iter().any(|magic| start.starts_with(magic))
}
