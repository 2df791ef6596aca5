//! `coracle completions`.

use std::io;

use clap::{Args, Command};
use clap_complete::Shell;

/// Print a script that completes this command's words in a shell
#[derive(Args)]
#[command(
    after_help = "Examples:\n  source <(coracle completions bash)\n  coracle completions fish > ~/.config/fish/completions/coracle.fish"
)]
pub struct Completions {
    /// The shell to write it for
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut command: Command) -> io::Result<()> {
        // The generator panics if it cannot write, as it could not to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "coracle", &mut script);
        crate::stdout::write(&script)
    }
}
