//! A whole exploration of the controller-runtime example, with the default flags.

use std::process::Command;

use anyhow::{Result, ensure};
use coracle_object::json;

use super::report::number;
use crate::cluster::Coracle;
use crate::shell;

pub fn measure(coracle: &Coracle) -> Result<String> {
    let (examples, folder) = (shell::root().join("examples/operators"), tempfile::tempdir()?);
    let program = folder.path().join("operator");
    shell::output(
        Command::new("go").current_dir(examples.join("controller-runtime")).args(["build", "-o"]).arg(&program),
    )?;
    // It does not start without a certificate for its webhooks.
    let own = rcgen::generate_simple_self_signed(["site-operator.default.svc".to_owned()])?;
    std::fs::write(folder.path().join("tls.crt"), own.cert.pem())?;
    std::fs::write(folder.path().join("tls.key"), own.signing_key.serialize_pem())?;
    std::fs::write(
        folder.path().join("newer.yaml"),
        shell::read("examples/operators/site.yaml")?.replace("1.27", "1.28"),
    )?;

    let mut explore = Command::new(coracle.path());
    explore.current_dir(&folder).args(["explore", "--output=json", "--apply"]).arg(examples.join("crd.yaml"));
    explore.arg("--sample").arg(examples.join("site.yaml")).args(["--sample=newer.yaml", "--"]).arg(&program);
    let report = json::from_slice(shell::output(&mut explore)?.as_bytes())?;
    let (runs, seconds) = (report["runs"].int(), report["seconds"].as_float().unwrap_or_default());
    ensure!(seconds > 0.0, "{report}");
    let [rate, seconds] = [runs as f64 / seconds, seconds].map(|figure| number(Some(figure)));
    Ok(format!(
        "| `coracle explore` | runs | seconds | runs a second |\n|---|--:|--:|--:|\n\
         | the controller-runtime example, with two samples | {runs} | {seconds} | {rate} |\n"
    ))
}
