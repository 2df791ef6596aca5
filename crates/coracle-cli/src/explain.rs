//! The commands that explain ownership. `coracle-explain` works the answers out, and these only put them on a screen.
//!
//! Start at `session.rs`, which has what they share, and then `tree.rs`, the simplest of them.

mod check;
mod delete;
mod deletions;
mod fields;
mod history;
mod preview;
pub mod screen;
mod session;
pub mod text;
mod tree;
mod waiting;
mod why;

pub use screen::print_json;

use std::error::Error;

use clap::Subcommand;

type Failure = Box<dyn Error>;
type Outcome = Result<(), Failure>;

#[derive(Subcommand)]
pub enum Explain {
    Tree(tree::Tree),
    Delete(delete::Delete),
    Why(why::Why),
    History(history::History),
    Fields(fields::Fields),
    Check(check::Check),
}

impl Explain {
    pub async fn run(self) -> Outcome {
        let outcome = match self {
            Explain::Tree(tree) => tree.run().await,
            Explain::Delete(delete) => delete.run().await,
            Explain::Why(why) => why.run().await,
            Explain::History(history) => history.run().await,
            Explain::Fields(fields) => fields.run().await,
            Explain::Check(check) => check.run().await,
        };
        // An error may quote what a cluster said.
        outcome.map_err(|error| text::escaped(&error.to_string()).into())
    }
}
