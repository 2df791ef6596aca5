//! The optimised program in `bench/`, which makes the load.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use coracle_object::{Value, json};

use crate::cluster::Profile;
use crate::shell;

pub struct Generator(PathBuf);

/// Times are in milliseconds.
#[derive(Clone, Copy, Default)]
pub struct Figure {
    pub amount: f64,
    pub p99: Option<f64>,
    /// Of all the cluster's processes, for each operation.
    pub cpu: Option<f64>,
}

impl From<f64> for Figure {
    fn from(amount: f64) -> Figure {
        Figure { amount, ..Figure::default() }
    }
}

impl Generator {
    /// The binary that `CORACLE_BENCH` names, or else a fresh build.
    pub fn find(profile: Profile) -> Result<Generator> {
        let named = std::env::var_os("CORACLE_BENCH").map(PathBuf::from);
        // Together, so that their libraries are built once.
        let packages = ["--package=coracle-cli", "--package=coracle-bench", profile.flag()];
        named
            .or_else(|| shell::build(&packages, "coracle-bench"))
            .map(Generator)
            .context("cannot build `coracle-bench`")
    }

    pub fn run(&self, job: &Value) -> Result<Value> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, json::to_vec(job))?;
        Ok(json::from_slice(shell::output(Command::new(&self.0).arg(file.path()))?.as_bytes())?)
    }

    pub fn time(&self, job: &Value) -> Result<Figure> {
        let timing = self.run(job)?;
        Ok(Figure { amount: timing["each"].as_float().context("no time")?, p99: timing["p99"].as_float(), cpu: None })
    }
}
