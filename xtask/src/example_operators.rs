//! Building the operators in `examples/operators`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::shell;

/// The image in their chart.
pub const IMAGE: &str = "example.com/site-operator";

pub fn path(name: &str) -> PathBuf {
    shell::root().join("examples/operators").join(name)
}

pub fn kube_rs() -> Result<PathBuf> {
    let target = shell::root().join("target/interop/kube-rs");
    shell::output(
        shell::cargo().current_dir(path("kube-rs")).args(["build", "--locked", "--target-dir"]).arg(&target),
    )?;
    Ok(target.join("debug/site-operator"))
}

pub fn controller_runtime() -> Result<PathBuf> {
    let program = shell::root().join("target/interop/site-operator");
    shell::output(Command::new("go").current_dir(path("controller-runtime")).args(["build", "-o"]).arg(&program))?;
    Ok(program)
}
