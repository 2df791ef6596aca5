//! `coracle clock`.

use clap::{Args, Subcommand};
use coracle_object::{Value, time, value};
use http::Method;

use super::{Outcome, duration, say};
use crate::connection::Connection;

/// Show or advance the time of an ephemeral or envtest cluster
#[derive(Args)]
#[command(after_help = "Examples:\n  coracle clock\n  coracle clock advance 1h")]
pub struct Clock {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    /// Print the cluster's time, and how far ahead it is [default]
    #[command(after_help = "Example:\n  coracle clock show")]
    Show,

    /// Move the time forward, firing CronJobs, TTLs, back-offs and deadlines in order
    #[command(after_help = "Example:\n  coracle clock advance 1h")]
    Advance {
        /// How far, such as 90s, 1h30m or 7d
        #[arg(value_parser = duration, allow_hyphen_values = true)]
        duration: String,
    },
}

impl Clock {
    pub async fn run(self) -> Outcome {
        let remote = self.connection.open().await?;
        let clock = match self.action.unwrap_or(Action::Show) {
            Action::Show => remote.control(Method::GET, "clock", Value::null()).await?,
            Action::Advance { duration } => {
                remote.control(Method::POST, "clock/advance", &value!({ "duration": duration })).await?
            }
        };
        let now = clock["now"].time().map(time::format).unwrap_or_default();
        say(&format!("{now} ({} ahead of real time)", clock["offset"].str()));
        Ok(())
    }
}
