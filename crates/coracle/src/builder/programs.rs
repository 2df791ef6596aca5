//! The choices about containers that are really run.

use std::path::PathBuf;

use coracle_programs::Program;

use crate::bad_option::invalid;
use crate::{Builder, Error};

/// How programs are kept apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isolation {
    /// Namespaces where they are to be had. Elsewhere programs run plainly, and a warning says so.
    #[default]
    Auto,
    /// Each Pod has its own ports and mounts, or the cluster does not start.
    Namespaces,
    /// Programs have the host's ports, and their volumes are in a private folder.
    None,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ProgramOptions {
    programs: Vec<(String, PathBuf)>,
    pub isolation: Isolation,
    pub helper: Option<PathBuf>,
}

impl Builder {
    /// Really runs each container whose image matches, on a simulated node, as this local program. `image` is a pattern
    /// as for a [`PodRule`](crate::PodRule). May be called again, and of two that match the later counts.
    ///
    /// Whoever can create a Pod can then run commands as you, so the cluster must listen on loopback only.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().program("example.com/operator", "target/debug/operator");
    /// ```
    pub fn program(mut self, image: impl Into<String>, path: impl Into<PathBuf>) -> Builder {
        self.programs.programs.push((image.into(), path.into()));
        self
    }

    /// Whether each Pod of a [program](Builder::program) has its own ports and mounts.
    pub fn program_isolation(mut self, isolation: Isolation) -> Builder {
        self.programs.isolation = isolation;
        self
    }

    /// The `coracle` binary, which makes the namespaces of programs, since a process with threads cannot. Unless set,
    /// it is the one that the variable `CORACLE` names, or else the one in `PATH`.
    pub fn program_helper(mut self, binary: impl Into<PathBuf>) -> Builder {
        self.programs.helper = Some(binary.into());
        self
    }

    pub(crate) fn checked_programs(&self) -> Result<Vec<Program>, Error> {
        let given = &self.programs.programs;
        if let Some(obstacle) = self.obstacle_to_programs().filter(|_| !given.is_empty()) {
            return Err(invalid("--program")(obstacle));
        }
        given.iter().map(|(image, path)| Program::new(image, path).map_err(invalid("--program"))).collect()
    }

    fn obstacle_to_programs(&self) -> Option<String> {
        #[cfg(feature = "etcd")]
        if self.etcd.is_chosen() {
            return Some(
                "whoever can write to etcd could run commands as you; use --data-dir or --ephemeral".to_owned(),
            );
        }
        let address = self.bind_address;
        (!address.to_canonical().is_loopback()).then(|| {
            format!("whoever can create a Pod could run commands as you; listen on 127.0.0.1, and not on {address}")
        })
    }
}
