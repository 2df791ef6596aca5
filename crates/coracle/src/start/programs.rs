//! Starting the runtime of programs.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use coracle_api::Api;
use coracle_programs::{Config, Program, Programs};
use coracle_sandbox::Sandbox;

use crate::bad_option::invalid;
use crate::{Builder, Error, Isolation};

fn installed_binary() -> Option<PathBuf> {
    let named = std::env::var_os("CORACLE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let in_path =
        || std::env::split_paths(&std::env::var_os("PATH")?).map(|it| it.join("coracle")).find(|it| it.is_file());
    named.or_else(in_path)
}

impl Builder {
    pub(super) async fn start_programs(
        &self,
        programs: Vec<Program>,
        api: Arc<Api>,
        api_address: SocketAddr,
        root_ca_pem: String,
    ) -> Result<Option<Arc<Programs>>, Error> {
        if programs.is_empty() {
            return Ok(None);
        }
        let isolation = match self.programs.isolation {
            Isolation::Auto => coracle_sandbox::Isolation::Auto,
            Isolation::Namespaces => coracle_sandbox::Isolation::Namespaces,
            Isolation::None => coracle_sandbox::Isolation::None,
        };
        let helper = self.programs.helper.clone().or_else(installed_binary);
        let sandbox = Sandbox::start(helper.as_deref(), isolation).await.map_err(invalid("--program"))?;
        if let Some(why) = sandbox.why_plain().filter(|_| self.programs.isolation == Isolation::Auto) {
            let warning = format!(
                "programs run without namespaces ({why}): they share the host's ports, and their volumes are in a \
                 private folder, to which their arguments and variables point"
            );
            // A test that uses the library seldom collects logs.
            if tracing::dispatcher::has_been_set() {
                tracing::warn!("{warning}")
            } else {
                eprintln!("coracle: {warning}")
            }
        }
        let config = Config { api, programs, sandbox, api_address, root_ca_pem };
        Programs::start(config).await.map(Some).map_err(invalid("--program"))
    }
}
