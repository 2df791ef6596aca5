//! A cluster, and the `coracle` binary aimed at it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use coracle_object::{Value, json, value, yaml};
use coracle_parity::{Client, Request, wait_until};

use crate::objects::{Build as _, object, widget_definition};

pub const PATIENCE: Duration = Duration::from_secs(120);

const CLUSTER_SCOPED: [&str; 7] = [
    "APIService",
    "ClusterRole",
    "CustomResourceDefinition",
    "Namespace",
    "Node",
    "PersistentVolume",
    "ValidatingWebhookConfiguration",
];

pub struct Stage {
    pub client: Client,
    binary: PathBuf,
    kubeconfig: PathBuf,
}

/// A namespace on a stage.
pub struct Room<'a> {
    pub stage: &'a Stage,
    pub name: String,
}

impl Stage {
    pub fn new(binary: impl Into<PathBuf>, kubeconfig: impl Into<PathBuf>) -> Result<Stage> {
        let kubeconfig = kubeconfig.into();
        Ok(Stage { client: Client::from_file(&kubeconfig)?, binary: binary.into(), kubeconfig })
    }

    /// The same cluster, with commands that impersonate a user.
    pub fn as_user(&self, user: &str) -> Result<Stage> {
        let (mut config, file) =
            (yaml::first_document(&fs::read(&self.kubeconfig)?)?.value, self.kubeconfig.with_file_name(user));
        config["users"].items_mut()[0].set_at("user.as", user);
        fs::write(&file, config.to_string())?;
        Stage::new(&self.binary, file)
    }

    /// A new namespace, in which Pods can be made at once.
    pub fn room(&self, name: &str) -> Result<Room<'_>> {
        let room = Room { stage: self, name: name.to_owned() };
        room.apply(&object("v1", "Namespace", name))?;
        room.apply(&object("v1", "ServiceAccount", "default"))?;
        Ok(room)
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments.split_whitespace()).env_clear().env("KUBECONFIG", &self.kubeconfig);
        command
    }
}

impl Room<'_> {
    pub fn path(&self, object: &Value) -> String {
        let (version, kind) = (object["apiVersion"].str(), object["kind"].str());
        let root = if version == "v1" { "api" } else { "apis" };
        let scope = if CLUSTER_SCOPED.contains(&kind) { String::new() } else { format!("/namespaces/{}", self.name) };
        format!("/{root}/{version}{scope}/{}s/{}", kind.to_lowercase(), object.meta().name())
    }

    pub fn apply(&self, object: &Value) -> Result<Value> {
        self.apply_as("scenario", object)
    }

    /// By server-side apply, since 1.17 tracks the managers of no other objects.
    pub fn apply_as(&self, manager: &str, object: &Value) -> Result<Value> {
        let request = Request::new("PATCH", format!("{}?force=true&fieldManager={manager}", self.path(object)));
        // The body is read as YAML, which takes this control character only in its escaped form.
        let body = Some(object.to_string().replace('\u{9b}', "\\u009b").into_bytes());
        self.stage.client.expect(&Request { body, ..request }.header("Content-Type", "application/apply-patch+yaml"))
    }

    pub fn patch(&self, object: &Value, patch: &Value) -> Result<Value> {
        self.stage.client.expect(&Request::new("PATCH", self.path(object)).json(patch))
    }

    /// One that has gone already is no failure.
    pub fn delete(&self, object: &Value, policy: &str) -> Result<()> {
        let reply = self
            .stage
            .client
            .send(&Request::new("DELETE", self.path(object)).json(&value!({ "propagationPolicy": policy })))?;
        ensure!(reply.is_success() || reply.code == 404, "cannot delete {}: {}", self.path(object), reply.body);
        Ok(())
    }

    /// Null if there is none.
    pub fn get(&self, object: &Value) -> Result<Value> {
        let reply = self.stage.client.get(&self.path(object))?;
        ensure!(reply.is_success() || reply.code == 404, "cannot get {}: {}", self.path(object), reply.body);
        Ok(if reply.is_success() { reply.body } else { Value::Null })
    }

    /// Gives a user a Role with these rules.
    pub fn grant(&self, user: &str, rules: Value) -> Result<()> {
        let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, user);
        self.apply(&rbac("Role").with("rules", rules))?;
        let role = value!({ "apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": user });
        let subjects = value!([{ "kind": "User", "name": user }]);
        self.apply(&rbac("RoleBinding").with("roleRef", role).with("subjects", subjects)).map(drop)
    }

    /// Defines `Widget` in a group of the room's own, and gives its `apiVersion`.
    pub fn define_widgets(&self) -> Result<String> {
        let group = format!("{}.example.com", self.name);
        self.apply(&widget_definition(&group))?;
        let is_served = || Ok(self.stage.client.get(&format!("/apis/{group}/v1/widgets"))?.is_success());
        ensure!(wait_until(PATIENCE, is_served)?, "widgets.{group} is never served");
        Ok(format!("{group}/v1"))
    }

    /// The exit code, standard output, and standard error.
    pub fn run(&self, arguments: &str) -> Result<(Option<i32>, String, String)> {
        let output = self.stage.command(arguments).args(["-n", &self.name]).output()?;
        Ok((output.status.code(), String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?))
    }

    pub fn json(&self, arguments: &str) -> Result<Value> {
        let (_, printed, said) = self.run(&format!("{arguments} -o json"))?;
        json::from_slice(printed.as_bytes()).map_err(|_| anyhow!("`{arguments}` printed no JSON:\n{printed}{said}"))
    }

    /// It exits with this code, and prints these parts in this order, however its columns are spaced.
    pub fn prints(&self, arguments: &str, code: i32, parts: &[&str]) -> Result<String> {
        let (exit, printed, said) = self.run(arguments)?;
        let all = printed + &said;
        ensure!(exit == Some(code), "`{arguments}` ended with {exit:?}:\n{all}");
        let squeezed = all.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut rest = squeezed.as_str();
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else {
                bail!("`{arguments}` did not print `{part}` in its place:\n{all}")
            };
            rest = after;
        }
        Ok(all)
    }

    /// The same, once the controllers have done their part.
    pub fn comes_to_print(&self, arguments: &str, code: i32, parts: &[&str]) -> Result<String> {
        let mut outcome = Ok(String::new());
        wait_until(PATIENCE, || {
            outcome = self.prints(arguments, code, parts);
            Ok(outcome.is_ok())
        })?;
        outcome
    }
}
