//! `coracle token`: the bootstrap tokens with which kubelets join.

mod bindings;
mod create;

use std::error::Error;

use clap::{Args, Subcommand};
use coracle_auth::bootstrap_token::{self, SECRET_TYPE, entry};
use coracle_object::Value;
use coracle_object::text::quote;
use http::Method;

use crate::connection::{Connection, Remote};

const SECRETS: &str = "/api/v1/namespaces/kube-system/secrets";

/// Make, list and revoke the tokens with which kubelets join
#[derive(Args)]
#[command(after_help = "Example:\n  coracle token create > bootstrap.kubeconfig")]
pub struct Token {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Create(create::Create),

    /// List the tokens, without their secret parts
    #[command(after_help = "Example:\n  coracle token list")]
    List(Connection),

    /// Revoke tokens; nodes that have joined stay
    #[command(after_help = "Example:\n  coracle token delete 07401b")]
    Delete {
        /// A token, or its first six characters
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,

        #[command(flatten)]
        connection: Connection,
    },
}

impl Token {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        let printed = match self.command {
            Command::Create(create) => create.run().await?,
            Command::List(connection) => list(&connection.open().await?).await?,
            Command::Delete { ids, connection } => return delete(&connection.open().await?, &ids).await,
        };
        Ok(crate::stdout::write(printed.as_bytes())?)
    }
}

async fn list(remote: &Remote) -> Result<String, Box<dyn Error>> {
    let secrets =
        remote.call(Method::GET, &format!("{SECRETS}?fieldSelector=type%3D{SECRET_TYPE}"), Value::null()).await?;
    let line = |id: &str, end: &str, description: &str| {
        format!("{}\n", format!("{id:6}   {end:20}   {description}").trim_end())
    };
    let rows = secrets["items"].items().iter().map(|secret| {
        let [id, end, description] =
            ["token-id", "expiration", "description"].map(|name| printable(&entry(secret, name)));
        line(&id, if end.is_empty() { "never" } else { &end }, &description)
    });
    Ok([line("ID", "EXPIRES", "DESCRIPTION")].into_iter().chain(rows).collect())
}

fn printable(text: &str) -> String {
    if text.contains(char::is_control) { quote(text) } else { text.to_owned() }
}

async fn delete(remote: &Remote, tokens: &[String]) -> Result<(), Box<dyn Error>> {
    let ids: Vec<_> = tokens.iter().map(|token| token.split('.').next().unwrap_or_default()).collect();
    if let Some(id) = ids.iter().find(|id| !bootstrap_token::is_id(id)) {
        return Err(format!(
            "{} is no token ID, which is six small letters or digits; `coracle token list` shows them",
            quote(id)
        )
        .into());
    }
    for id in ids {
        let path = format!("{SECRETS}/{}", bootstrap_token::secret_key(id).name());
        if remote.find(&path).await?.is_null() {
            return Err(format!(
                "there is no token {id}; `{}` shows those that there are",
                remote.flags.add_to("coracle token list")
            )
            .into());
        }
        remote.call(Method::DELETE, &path, Value::null()).await?;
        crate::stdout::write(format!("token {id} deleted\n").as_bytes())?;
    }
    Ok(())
}
