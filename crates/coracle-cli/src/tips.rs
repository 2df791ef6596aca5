//! The way to go for those who guess at a command.

use clap::error::{ContextKind, ContextValue, Error};

fn tip(guess: &str) -> Option<&'static str> {
    Some(match guess {
        "start" | "serve" | "server" => "`coracle up` starts a cluster",
        "down" | "stop" => "Ctrl-C or SIGTERM stops `coracle up`",
        "get" | "apply" | "describe" | "logs" => {
            "that is for kubectl: paste the line that `coracle up` prints, and use it"
        }
        "restore" | "load" => "`coracle up --from FILE` starts a cluster from a snapshot",
        "version" => "`coracle --version` prints it",
        _ => return None,
    })
}

/// Takes the place of clap's own guess, which goes by spelling.
pub fn add(mut error: Error) -> Error {
    if let Some(tip) = error.get(ContextKind::InvalidSubcommand).and_then(|guess| tip(&guess.to_string())) {
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
