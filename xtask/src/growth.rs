//! `cargo xtask growth`: what ten times the input costs. Each piece of work is measured at two sizes.

mod clock;
mod objects;
mod requests;
mod rows;

use std::process::ExitCode;

use anyhow::Result;
use coracle_object::Value;
use coracle_parity::Request;

use crate::cluster::{Coracle, Profile};

#[derive(clap::Args)]
pub struct Options {
    /// Measure only the rows whose name contains one of these
    only: Vec<String>,
}

impl Options {
    fn includes(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| name.contains(part))
    }
}

fn patch(path: &str, kind: &str, body: &Value) -> Request {
    Request::new("PATCH", path).json(body).header("Content-Type", &format!("application/{kind}"))
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let coracle = Coracle::find(Profile::Release)?;
    let met = [requests::run(&coracle, options)?, rows::run(&coracle, options)?, clock::run(&coracle, options)?];
    Ok(if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
