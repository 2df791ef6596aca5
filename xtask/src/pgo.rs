//! `cargo xtask pgo`: a release build with profile-guided optimisation.
//!
//! A request that wakes the server finds the processor's caches cold, and runs through much code once. A compiler that
//! knows which branches are taken puts that code in far fewer cache lines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use coracle_object::value;

use crate::cluster::Coracle;
use crate::{bench, shell};

#[derive(clap::Args)]
pub struct Options {
    /// The target to build for, which this machine must be able to run; the default is its own
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Stop after writing target/pgo/coracle.profdata, for another build to use
    #[arg(long)]
    only_profile: bool,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let merger = llvm_profdata()?;
    let target = options.target.clone().map_or_else(|| rustc_says("host-tuple"), Ok)?;
    let folder = shell::root().join("target/pgo");
    let [counts, profile, binary] = ["counts", "coracle.profdata", "coracle"].map(|name| folder.join(name));

    let instrumented = build(&folder, &target, "profile-generate", &counts)?;
    if counts.exists() {
        fs::remove_dir_all(&counts)?;
    }
    bench::train(&Coracle::instrumented(instrumented))?;
    shell::output(Command::new(merger).args(["merge", "--sparse", "-o"]).arg(&profile).arg(&counts))?;
    if !options.only_profile {
        fs::copy(build(&folder, &target, "profile-use", &profile)?, &binary)?;
    }
    println!("wrote {}", if options.only_profile { profile } else { binary }.display());
    Ok(ExitCode::SUCCESS)
}

/// Naming the target keeps the option from build scripts.
fn build(folder: &Path, target: &str, option: &str, path: &Path) -> Result<PathBuf> {
    for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"] {
        ensure!(std::env::var_os(variable).is_none(), "unset {variable}, which would replace -C{option}");
    }
    // This adds to the flags in `.cargo/config.toml`.
    let flags = value!([format!("-C{option}={}", path.display())]);
    let config = format!("--config=target.{target}.rustflags={flags}");
    let (target, folder) = (format!("--target={target}"), format!("--target-dir={}", folder.display()));
    shell::build(&["--locked", "--package=coracle-cli", "--release", &target, &folder, &config], "coracle")
        .context("cannot build `coracle`")
}

/// The compiler's own, since the format of the counts changes with LLVM.
fn llvm_profdata() -> Result<PathBuf> {
    let tool = Path::new(&rustc_says("target-libdir")?).with_file_name("bin").join("llvm-profdata");
    ensure!(tool.exists(), "llvm-profdata is needed for this: run `rustup component add llvm-tools`");
    Ok(tool)
}

fn rustc_says(what: &str) -> Result<String> {
    Ok(shell::output(Command::new("rustc").args(["--print", what]))?.trim().to_owned())
}
