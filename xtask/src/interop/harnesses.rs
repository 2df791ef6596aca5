//! Test suites in Go, Java and Python, each on a cluster that its own harness starts.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::tempdir;

use crate::cluster::Coracle;
use crate::install::{self, CURRENT};
use crate::shell;

const PYTHON_CLIENT: &str = "kubernetes==34.1.0";
const ONLY_WITH_CONTROLLERS: &str = "TestChildrenAreCollectedAndANamespaceGoes";

pub fn an_envtest_suite_passes_on_upstreams_binaries(_: &Coracle) -> Result<()> {
    let assets = tempdir()?;
    symlink(install::servers(CURRENT)?.join("kube-apiserver"), assets.path().join("kube-apiserver"))?;
    symlink(std::path::absolute(install::etcd()?)?, assets.path().join("etcd"))?;
    envtest_suite(assets.path(), "", "SKIP")
}

pub fn the_same_envtest_suite_passes_on_coracle(coracle: &Coracle) -> Result<()> {
    envtest_suite(&fill(coracle, tempdir()?.path())?, "", "SKIP")
}

pub fn with_ownership_the_envtest_suite_sees_children_and_a_namespace_go(coracle: &Coracle) -> Result<()> {
    envtest_suite(&fill(coracle, tempdir()?.path())?, "ownership", "PASS")
}

fn envtest_suite(assets: &Path, controllers: &str, further_verdict: &str) -> Result<()> {
    let (source, suite) =
        ("examples/operators/controller-runtime", shell::root().join("target/interop/site-operator.test"));
    // Go links again only if what it finds there is stale.
    shell::output(Command::new("go").current_dir(shell::root().join(source)).args(["test", "-c", "-o"]).arg(&suite))?;
    // Without a home, envtest locks its ports in a folder that belongs to whichever user came first.
    let (mut run, home) = (Command::new(suite), tempdir()?);
    run.arg("-test.v").current_dir(shell::root().join(source)).env_clear().env("HOME", home.path());
    run.env("KUBEBUILDER_ASSETS", assets).env("CORACLE_CONTROLLERS", controllers);
    let printed = shell::output(run.env("KUBEBUILDER_ATTACH_CONTROL_PLANE_OUTPUT", "true"))?;
    let wanted = format!("--- {further_verdict}: {ONLY_WITH_CONTROLLERS}");
    ensure!(printed.contains(&wanted), "the suite did not print `{wanted}`:\n{printed}");
    Ok(())
}

/// Runs `coracle envtest` with kubectl on the path, and gives the folder that it prints.
fn fill(coracle: &Coracle, folder: &Path) -> Result<PathBuf> {
    let kubectl = install::kubectl(CURRENT)?.with_file_name("");
    Ok(shell::output(Command::new(coracle.path()).arg("envtest").arg(folder).env("PATH", kubectl))?.trim_end().into())
}

pub fn fabric8s_kube_api_test_starts_on_coracle(coracle: &Coracle) -> Result<()> {
    let home = tempdir()?;
    let system = std::env::consts::OS.replace("macos", "darwin");
    let processor = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    fill(coracle, &home.path().join(format!("k8s/{CURRENT}-{system}-{processor}")))?;
    let mut maven = Command::new("mvn");
    maven.args(["--batch-mode", "--quiet", "test"]).current_dir(shell::root().join("interop/java"));
    shell::output(maven.env("KUBE_API_TEST_DIR", home.path())).map(drop)
}

pub fn the_pytest_fixture_starts_and_steers_clusters(coracle: &Coracle) -> Result<()> {
    let python = install::python_with("kubernetes==37.0.3 kubernetes_asyncio==37.3.0 pytest==9.2.0")?;
    pytest(&python, "python/tests", &plugin_from_source(coracle))
}

pub fn python_with_pytest() -> Result<PathBuf> {
    install::python_with(&format!("{PYTHON_CLIENT} pytest==9.2.0"))
}

/// The variables that stand in for an installed wheel.
pub fn plugin_from_source(coracle: &Coracle) -> [(&'static str, OsString); 3] {
    [
        ("CORACLE", coracle.path().into()),
        ("PYTHONPATH", shell::root().join("python").into()),
        ("PYTEST_PLUGINS", "pytest_coracle.plugin".into()),
    ]
}

/// The wheel has a binary of its own, which is this checkout's debug build.
pub fn a_kopf_operator_passes_under_pytest_from_the_installed_wheel(_: &Coracle) -> Result<()> {
    let (scratch, maturin) = (tempdir()?, install::python_with("maturin==1.16.0")?.with_file_name("maturin"));
    let (wheels, environment) = (scratch.path().join("wheels"), scratch.path().join("environment"));
    let mut build = shell::outside_cargo(maturin);
    shell::output(build.args(["build", "--profile=dev", "--out"]).arg(&wheels).current_dir(shell::root()))?;
    let wheel = fs::read_dir(&wheels)?.next().context("maturin made no wheel")??.path();

    shell::output(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    let mut pip = Command::new(environment.join("bin/pip"));
    shell::output(pip.args(["install", "--quiet", "--no-compile", "kopf==1.45.2", PYTHON_CLIENT]).arg(wheel))?;
    pytest(&environment.join("bin/python"), "examples/operators/kopf", &[])
}

/// With no PATH and an empty home, so that it finds neither another binary nor the developer's own cluster.
fn pytest(python: &Path, tests: &str, variables: &[(&str, OsString)]) -> Result<()> {
    let (home, mut pytest) = (tempdir()?, Command::new(python));
    pytest.args(["-m", "pytest", "--strict-markers", "-p", "no:cacheprovider"]).arg(shell::root().join(tests));
    pytest.current_dir(&home).env_clear().env("HOME", home.path()).envs(variables.iter().cloned());
    shell::output(&mut pytest).map(drop)
}
