//! Processes that share their mounts, and end together.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coracle_object::{Value, value};

use crate::channel::Channel;
use crate::cleaner::Cleaner;
use crate::{Input, Network, Pipes, Process, helper};

/// Where a container finds the host's files, even those that a mount hides.
pub const HOST_ROOT: &str = "/.host";

/// How a container's view differs from the host's.
#[derive(Clone, Default)]
pub struct Layout {
    /// Empty keeps the host's.
    pub hostname: String,
    pub mounts: Vec<Mount>,
    /// Made if it is missing.
    pub directory: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Mount {
    /// A file or folder of the host, with no link in its path.
    pub source: PathBuf,
    /// It need not exist, and is never made on the host.
    pub target: PathBuf,
    pub is_read_only: bool,
}

#[derive(Clone)]
pub struct Command {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// All that it gets.
    pub variables: BTreeMap<String, String>,
    pub directory: PathBuf,
    pub input: Input,
}

pub struct Container(Kind);

enum Kind {
    /// The channel to its first process.
    Isolated(Channel),
    Plain {
        cleaner: Arc<Cleaner>,
        helper: Option<PathBuf>,
    },
}

fn text(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}

impl Container {
    /// The new root is put together on top of `folder`, which only the container sees.
    pub(crate) async fn isolated(network: &Network, layout: &Layout, folder: &Path) -> io::Result<Container> {
        let (node, namespace) = network.0.as_ref().ok_or_else(|| io::Error::other("the network is the host's"))?;
        let (channel, input) = Channel::new()?;
        node.channel.call(&value!({ "call": "container" }), &[namespace.as_fd(), input.as_fd()]).await?;
        drop(input);
        let mount = |mount: &Mount| value!({ "source": text(&mount.source), "target": text(&mount.target), "readOnly": mount.is_read_only });
        let request = value!({
            "folder": text(folder),
            "hostname": &layout.hostname,
            "mounts": layout.mounts.iter().map(mount).collect::<Value>(),
            "directory": layout.directory.as_deref().map(text),
        });
        channel.call(&request, &[]).await?;
        Ok(Container(Kind::Isolated(channel)))
    }

    pub(crate) fn plain(cleaner: Arc<Cleaner>, helper: Option<PathBuf>) -> Container {
        Container(Kind::Plain { cleaner, helper })
    }

    pub async fn spawn(&self, command: &Command) -> io::Result<(Process, Pipes)> {
        let (pipes, streams) = Pipes::open(command.input)?;
        let request = value!({
            "words": command.words.iter().collect::<Value>(),
            "variables": command.variables.iter().map(|(name, text)| value!([name, text])).collect::<Value>(),
            "directory": text(&command.directory),
            "terminal": command.input == Input::Terminal,
        });
        let process = match &self.0 {
            Kind::Isolated(channel) => {
                let answer = channel.call(&request, &streams.each_ref().map(AsFd::as_fd)).await?;
                Process::isolated(answer.socket)
            }
            Kind::Plain { cleaner, helper } => {
                Process::plain(helper::requested_command(&request, streams, helper.as_deref())?, cleaner.clone())?
            }
        };
        Ok((process, pipes))
    }

    /// Kills every process in it. Without namespaces, each lasts as long as its [`Process`].
    pub fn close(&self) {
        if let Kind::Isolated(channel) = &self.0 {
            channel.close();
        }
    }
}
