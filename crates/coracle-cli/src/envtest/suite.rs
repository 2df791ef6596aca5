//! Running a suite on the stand-ins, and saying afterwards whether it used them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::Write as _;
use std::path::Path;
use std::process::Command;

use coracle_explain::words::count;
use coracle_object::text::quote;
use coracle_release::Version;

use super::{Failure, assets};
use crate::run::{Signals, scratch_folder, supervise};

/// It lies beside the stand-ins, and each API server adds the folder that it was started in.
const STARTS: &str = "coracle-starts";

const NEVER_STARTED: &str = "the command never started Coracle, so its result says nothing about Coracle. \
    A suite that sets DownloadBinaryAssets or its own paths ignores every variable: make that depend on KUBEBUILDER_ASSETS \
    being empty, or use `USE_EXISTING_CLUSTER=true coracle run --controllers none --nodes 0 -- go test -p 1 ./...`";

/// Gives the exit code.
pub(super) async fn run(words: &[OsString], version: Option<Version>, signals: &mut Signals) -> Result<i32, Failure> {
    let scratch = scratch_folder()?;
    let folder = assets::fill(scratch.path(), version)?;
    fs::write(folder.join(STARTS), "")?;

    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("KUBEBUILDER_ASSETS", &folder).env_remove("USE_EXISTING_CLUSTER");
    crate::releases::pass_on(&mut command, version);
    // kubebuilder's Makefile sets KUBEBUILDER_ASSETS itself, and envtest looks at these first.
    command.env("TEST_ASSET_KUBE_APISERVER", folder.join("kube-apiserver")).env("TEST_ASSET_ETCD", folder.join("etcd"));
    let code = supervise(command, signals, Some(&folder), None).await?;

    let noted = fs::read_to_string(folder.join(STARTS))?;
    let mut starts = BTreeMap::<&str, usize>::new();
    noted.lines().for_each(|place| *starts.entry(place).or_default() += 1);
    for (place, times) in &starts {
        eprintln!("coracle: stood in for kube-apiserver {} in {place}", count(*times, "time"));
    }
    match (starts.is_empty(), code) {
        (true, 0) => Err(NEVER_STARTED.into()),
        (true, _) => {
            eprintln!("coracle: the command never started Coracle");
            Ok(code)
        }
        (false, _) => Ok(code),
    }
}

/// Does nothing in a folder that [`run`] did not make.
pub(super) fn note_start() {
    let called = std::env::args_os().next().unwrap_or_default();
    if let Ok(mut file) = OpenOptions::new().append(true).open(Path::new(&called).with_file_name(STARTS)) {
        let place = std::env::current_dir().unwrap_or_default();
        let _ = file.write_all(format!("{}\n", quote(&place.to_string_lossy())).as_bytes());
    }
}
