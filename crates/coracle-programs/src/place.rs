//! Where one run of a container takes place: its mounts, and the variables of every command in it.
//!
//! Start at [`Place::make`]. `plain` does without namespaces, and `system_files` writes /etc/hosts and its like.

mod plain;
mod system_files;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read as _, Seek as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use coracle_kubelet::{Launch, VolumeMount, holds_files, host_names, launch};
use coracle_object::Value;
use coracle_object::resources::SERVICES;
use coracle_sandbox::{Command, Container, HOST_ROOT, Input, Layout, Mount, Network};

use self::plain::PlainRoot;
use crate::node::Node;
use crate::pod::PodSandbox;
use crate::volumes::Volumes;

/// What containerd gives an image that sets none.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const LONGEST_TERMINATION_MESSAGE: u64 = 4096;

pub struct Place {
    pub container: Container,
    pub network: Arc<Network>,
    pub spec: Value,
    /// The names of the `hostPath` volumes that it got an empty one for.
    pub host_paths: Vec<String>,
    /// The container's own command.
    main: Command,
    /// The first word of `command`, which the program replaces in a probe or an exec too.
    replaced_word: Option<String>,
    plain: Option<PlainRoot>,
    termination_log: PathBuf,
}

impl Place {
    pub async fn make(node: &Node, sandbox: &PodSandbox, pod: &Value, spec: &Value) -> io::Result<Place> {
        let program = node.program_for(spec["image"].str());
        let program = program.ok_or_else(|| io::Error::other("no --program names its image"))?;
        program.is_used.store(true, Ordering::Relaxed);
        let launch = launch_of(node, pod, spec)?;
        let folder = sandbox.volumes.folder.join("containers").join(spec["name"].str());
        let termination_log = folder.join("termination-log");
        let (mut mounts, mut host_paths) = (Vec::new(), Vec::new());
        node.sandbox.write(|| {
            _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder)?;
            mounts = system_files::mounts(node, pod, spec, &folder, &termination_log)?;
            for wanted in &launch.mounts {
                let volume = pod["spec"]["volumes"].items().iter().find(|volume| volume["name"] == *wanted.volume);
                let volume = volume.unwrap_or(Value::null());
                host_paths.extend(volume.get("hostPath").map(|_| wanted.volume.clone()));
                mounts.retain(|earlier| earlier.target != Path::new(&wanted.path));
                mounts.push(mount(&sandbox.volumes, pod, volume, wanted)?);
            }
            Ok(())
        })?;

        let (host_name, full_name) = host_names(pod);
        let hostname = full_name.filter(|_| pod["spec"]["setHostnameAsFQDN"].bool()).unwrap_or(host_name.to_owned());
        let usual = [("PATH", USUAL_PATH), ("HOSTNAME", &hostname), ("HOME", "/")];
        let mut variables: BTreeMap<_, _> = usual.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
        variables.extend(launch.variables);
        let mut command = launch.command.into_iter();
        let replaced_word = command.next();
        let mut main = Command {
            words: [program.path.clone()].into_iter().chain(command).chain(launch.args).collect(),
            variables,
            directory: Path::new("/").join(spec["workingDir"].str()),
            input: input_of(spec["tty"].bool(), spec["stdin"].bool()),
        };
        let plain = match node.is_isolated() {
            true => None,
            false => Some(node.sandbox.write(|| PlainRoot::make(node, pod, &folder, &mounts, &mut main))?),
        };
        if plain.is_none() {
            main.words[0] = past_mounts(&program.path, &mounts);
        }
        let layout = Layout { hostname, mounts, directory: Some(main.directory.clone()) };
        let container = node.sandbox.container(&sandbox.network, &layout).await?;
        let (network, spec) = (sandbox.network.clone(), spec.clone());
        Ok(Place { container, network, spec, host_paths, main, replaced_word, plain, termination_log })
    }

    pub fn main_command(&self) -> &Command {
        &self.main
    }

    /// For an exec, a probe or a hook.
    pub fn command(&self, mut words: Vec<String>, input: Input) -> Command {
        let is_the_program = words.first().is_some_and(|first| Some(first) == self.replaced_word.as_ref());
        if let Some(plain) = &self.plain {
            words = words.iter().map(|word| plain.replace_paths(word)).collect();
        }
        if is_the_program {
            words[0].clone_from(&self.main.words[0]);
        }
        let mut variables = self.main.variables.clone();
        if input == Input::Terminal {
            variables.entry("TERM".to_owned()).or_insert_with(|| "xterm".to_owned());
        }
        Command { words, variables, directory: self.main.directory.clone(), input }
    }

    pub fn termination_message(&self) -> String {
        let read = || {
            let (mut file, mut bytes) = (fs::File::open(&self.termination_log)?, Vec::new());
            file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(LONGEST_TERMINATION_MESSAGE)))?;
            file.take(LONGEST_TERMINATION_MESSAGE).read_to_end(&mut bytes).map(|_| bytes)
        };
        String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
    }
}

pub fn input_of(tty: bool, stdin: bool) -> Input {
    match (tty, stdin) {
        (true, _) => Input::Terminal,
        (false, true) => Input::Pipe,
        (false, false) => Input::None,
    }
}

fn launch_of(node: &Node, pod: &Value, spec: &Value) -> io::Result<Launch> {
    let own = node.api.store().collection(&SERVICES).all(pod.meta().namespace());
    let services = node.api.stored(&SERVICES, "default", "kubernetes").into_iter().chain(own);
    let (mut pod, mut services) = (pod.clone(), services.map(|service| service.value.clone()).collect::<Vec<_>>());
    if !node.is_isolated() {
        plain::move_to_loopback(node, &mut pod, &mut services);
    }
    node.ask(|objects| launch(&pod, spec, &services, objects)).map_err(io::Error::other)
}

fn mount(volumes: &Volumes, pod: &Value, volume: &Value, wanted: &VolumeMount) -> io::Result<Mount> {
    let (folder, target) = (volumes.folder_of(pod, volume), PathBuf::from(&wanted.path));
    let mut source = folder.join(&wanted.sub_path);
    // Such as /etc/localtime, which a folder cannot cover.
    if volume["hostPath"].is_set() && target.metadata().is_ok_and(|found| !found.is_dir()) {
        source = folder.join("file");
        fs::File::options().append(true).create(true).open(&source)?;
    }
    let escapes = || io::Error::other(format!("the subPath {:?} leads out of its volume", wanted.sub_path));
    let is_inside = |path: &PathBuf| path.starts_with(&folder);
    source.ancestors().find_map(|existing| existing.canonicalize().ok()).filter(is_inside).ok_or_else(escapes)?;
    if !source.exists() {
        fs::create_dir_all(&source)?;
    }
    let is_read_only = wanted.is_read_only || holds_files(volume) || volume["persistentVolumeClaim"]["readOnly"].bool();
    Ok(Mount { source: source.canonicalize()?, target, is_read_only })
}

/// A volume may hide the program, as an `emptyDir` at /tmp does one that was built there. It must never replace it.
fn past_mounts(program: &str, mounts: &[Mount]) -> String {
    let real = fs::canonicalize(program).unwrap_or_else(|_| program.into());
    let hides = |target: &Path| Path::new(program).starts_with(target) || real.starts_with(target);
    let is_hidden = |mount: &Mount| hides(&mount.target) || mount.target.canonicalize().is_ok_and(|real| hides(&real));
    if mounts.iter().any(is_hidden) { format!("{HOST_ROOT}{}", real.display()) } else { program.to_owned() }
}
