//! Finding out, from what `--etcd-servers` names, where the objects are to be kept.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use coracle::Builder;
use http::Request;
use http::header::HOST;
use http_body_util::{BodyExt as _, Empty, Limited};
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::etcd::{FOLDER_ROUTE, NO_FSYNC_HEADER, plain_address};

/// A harness may start both programs at once.
const PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_PATH: usize = 4096;

#[derive(Args)]
pub struct Storage {
    /// Coracle's stand-in for etcd, in whose data folder the objects are kept; or a real etcd
    #[arg(long, required = true, value_name = "LIST", value_delimiter = ',')]
    etcd_servers: Vec<String>,

    /// Each prefix has a cluster of its own
    #[arg(long, value_name = "PREFIX")]
    etcd_prefix: Option<String>,

    /// The PEM authority of a real etcd's certificates
    #[arg(long, value_name = "FILE")]
    etcd_cafile: Option<PathBuf>,

    /// The PEM certificate to show to a real etcd
    #[arg(long, value_name = "FILE")]
    etcd_certfile: Option<PathBuf>,

    /// The PEM key of that certificate
    #[arg(long, value_name = "FILE")]
    etcd_keyfile: Option<PathBuf>,
}

impl Storage {
    pub async fn configure(self, mut builder: Builder, cert_dir: Option<&Path>) -> Result<Builder, String> {
        if let Some(StandIn { folder, skips_fsync }) = stand_in(&self.etcd_servers).await? {
            builder = builder.unsafe_no_fsync(skips_fsync);
            let prefix = self.etcd_prefix.as_deref().unwrap_or("registry").trim_matches('/');
            return Ok(
                builder.data_dir(folder.join(format!("coracle-{}", prefix.replace('%', "%25").replace('/', "%2F"))))
            );
        }
        let keys =
            cert_dir.ok_or("with a real etcd, give --cert-dir too, for the cluster's own keys")?.join("coracle-pki");
        builder = self.etcd_prefix.into_iter().fold(builder, Builder::etcd_prefix);
        builder = self.etcd_cafile.into_iter().fold(builder, Builder::etcd_cafile);
        builder = self.etcd_certfile.into_iter().fold(builder, Builder::etcd_certfile);
        builder = self.etcd_keyfile.into_iter().fold(builder, Builder::etcd_keyfile);
        Ok(builder.etcd(self.etcd_servers).pki_dir(keys))
    }
}

/// What Coracle's own `etcd` was told.
struct StandIn {
    folder: PathBuf,
    skips_fsync: bool,
}

/// `None` for a real etcd.
async fn stand_in(urls: &[String]) -> Result<Option<StandIn>, String> {
    let addresses: Vec<_> = urls.iter().filter_map(|url| plain_address(url)).collect();
    if addresses.is_empty() {
        return Ok(None);
    }
    let first_to_answer = async {
        loop {
            for address in &addresses {
                if let Ok(stream) = TcpStream::connect(address).await {
                    return ask(stream, address).await;
                }
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let silent = |_| format!("nothing answers at {}; start etcd, or mend --etcd-servers", addresses.join(" or "));
    tokio::time::timeout(PATIENCE, first_to_answer).await.map_err(silent)
}

async fn ask(stream: TcpStream, address: &str) -> Option<StandIn> {
    // A folder on another machine would be of no use here.
    let (own, peer) = (stream.local_addr().ok()?.ip(), stream.peer_addr().ok()?.ip());
    if !peer.is_loopback() && peer != own {
        return None;
    }
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.ok()?;
    tokio::spawn(connection);
    let request = Request::get(FOLDER_ROUTE).header(HOST, address).body(Empty::<Bytes>::new()).ok()?;
    let response = sender.send_request(request).await.ok().filter(|response| response.status().is_success())?;
    let skips_fsync = response.headers().contains_key(NO_FSYNC_HEADER);
    let body = Limited::new(response.into_body(), LONGEST_PATH).collect().await.ok()?.to_bytes();
    let folder = PathBuf::from(OsStr::from_bytes(&body));
    (folder.is_absolute() && folder.is_dir()).then_some(StandIn { folder, skips_fsync })
}
