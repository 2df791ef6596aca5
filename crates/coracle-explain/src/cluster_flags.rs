//! What a suggested command needs in order to reach the same cluster, as the same user.

use std::fmt::Display;

use coracle_object::text::shell_word;

/// The choices that kubectl and `coracle` both take.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterFlags {
    /// A list of kubeconfigs, which only `KUBECONFIG` can give.
    pub kubeconfig_list: Option<String>,
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
    /// A dump, which only `coracle` can read.
    pub from: Option<String>,
}

impl ClusterFlags {
    /// The command with these choices, safe to paste into a shell.
    pub fn add_to(&self, command: impl Display) -> String {
        self.add(command, "context")
    }

    /// The same for Helm, which has another name for one flag.
    pub fn add_to_helm(&self, command: impl Display) -> String {
        self.add(command, "kube-context")
    }

    fn add(&self, command: impl Display, context_flag: &str) -> String {
        let mut line = match &self.kubeconfig_list {
            Some(list) => format!("KUBECONFIG={} {command}", shell_word(list)),
            None => command.to_string(),
        };
        for (flag, value) in [("kubeconfig", &self.kubeconfig), (context_flag, &self.context)] {
            line.extend(value.iter().map(|value| format!(" --{flag}={}", shell_word(value))));
        }
        if let Some(dump) = self.from.as_ref().filter(|_| line.starts_with("coracle ")) {
            line += &format!(" --from={}", shell_word(dump));
        }
        line
    }
}
