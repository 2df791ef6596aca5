//! A connection to one member of etcd.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::metadata::MetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Request, Status, Streaming};
use tonic_prost::ProstCodec;

use super::messages::*;
use super::{EtcdConfig, EtcdError, PATIENCE};

/// etcd hangs up on a client that pings more often than every 5 s.
const PING_EVERY: Duration = Duration::from_secs(10);

/// A version as major, minor and patch.
type Release = [u32; 3];
pub(super) const OLDEST: Release = [3, 5, 0];
/// Before this, a watch's progress report could overtake its events, or never come.
const TRUSTED_PROGRESS: Release = [3, 5, 13];

#[derive(Clone)]
pub(super) struct Address {
    pub url: String,
    endpoint: Endpoint,
}

impl Address {
    pub fn new(url: &str, config: &EtcdConfig) -> Result<Address, EtcdError> {
        let refuse = |problem: &str| EtcdError::Endpoint { url: url.to_owned(), problem: problem.to_owned() };
        let endpoint = Endpoint::from_shared(url.to_owned()).ok().filter(|endpoint| {
            let uri = endpoint.uri();
            matches!(uri.scheme_str(), Some("http" | "https")) && uri.path() == "/" && !url.contains('@')
        });
        let endpoint = endpoint.ok_or_else(|| refuse("is not a URL such as https://etcd-1.example.com:2379"))?;
        let endpoint = match (endpoint.uri().scheme_str(), &config.authority) {
            (Some("http"), None) if config.identity.is_none() => endpoint,
            (Some("http"), _) => return Err(refuse("would not use the certificates; write https://")),
            (_, None) => return Err(refuse("needs the authority of etcd's certificates; give --etcd-cafile")),
            (_, Some(authority)) => {
                let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authority));
                let identity = config.identity.iter().map(|(certificate, key)| Identity::from_pem(certificate, key));
                let host = endpoint.uri().host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
                let secured = endpoint.tls_config(identity.fold(tls.domain_name(host), ClientTlsConfig::identity));
                secured.map_err(|error| refuse(&format!("cannot use the certificates: {}", root_cause(&error))))?
            }
        };
        let endpoint = endpoint.tcp_nodelay(true).http2_keep_alive_interval(PING_EVERY).keep_alive_timeout(PATIENCE);
        Ok(Address { url: url.to_owned(), endpoint })
    }

    pub async fn connect(&self) -> Result<Member, String> {
        let channel = self.endpoint.connect().await.map_err(|error| root_cause(&error))?;
        let grpc = Grpc::new(channel).max_decoding_message_size(usize::MAX);
        let mut member = Member { url: self.url.clone(), version: None, grpc };
        member.version = match member.call("/etcdserverpb.Maintenance/Status", Empty {}).await {
            Ok(StatusReply { version }) => Some(version),
            // With its own authorization on, etcd may keep this for `root`.
            Err(refusal) if refusal.code() == Code::PermissionDenied => None,
            Err(refusal) => return Err(explain(&refusal)),
        };
        Ok(member)
    }
}

#[derive(Clone)]
pub(super) struct Member {
    pub url: String,
    pub version: Option<String>,
    grpc: Grpc<Channel>,
}

impl Member {
    pub fn release(&self) -> Option<Release> {
        let numbers = self.version.as_ref()?.split(['.', '-', '+']).take(3).map(|part| part.parse().ok());
        numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    pub fn reports_progress(&self) -> bool {
        self.release().is_some_and(|release| release >= TRUSTED_PROGRESS)
    }

    /// Linearizable. Revision 0 is the latest.
    pub async fn get(&self, key: Bytes, revision: u64) -> Result<RangeReply, Status> {
        self.range(Range { key, revision, ..Range::default() }).await
    }

    pub async fn range(&self, range: Range) -> Result<RangeReply, Status> {
        self.call("/etcdserverpb.KV/Range", range).await
    }

    pub async fn txn(&self, txn: Txn) -> Result<TxnReply, Status> {
        self.call("/etcdserverpb.KV/Txn", txn).await
    }

    pub async fn compact(&self, revision: u64) -> Result<Empty, Status> {
        self.call("/etcdserverpb.KV/Compact", Compaction { revision }).await
    }

    pub async fn watch(
        &self,
        requests: impl Stream<Item = WatchRequest> + Send + 'static,
    ) -> Result<Streaming<WatchReply>, Status> {
        let path = PathAndQuery::from_static("/etcdserverpb.Watch/Watch");
        let replies = self.ready().await?.streaming(with_leader(requests), path, ProstCodec::default()).await?;
        Ok(replies.into_inner())
    }

    async fn call<Q, A>(&self, method: &'static str, message: Q) -> Result<A, Status>
    where
        Q: prost::Message + 'static,
        A: prost::Message + Default + 'static,
    {
        let path = PathAndQuery::from_static(method);
        let reply = async { self.ready().await?.unary(with_leader(message), path, ProstCodec::default()).await };
        let late = |_| Status::deadline_exceeded(format!("no answer in {} s", PATIENCE.as_secs()));
        Ok(tokio::time::timeout(PATIENCE, reply).await.map_err(late)??.into_inner())
    }

    async fn ready(&self) -> Result<Grpc<Channel>, Status> {
        let mut grpc = self.grpc.clone();
        grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
        Ok(grpc)
    }
}

/// A member that is cut off from the others then refuses, where it would otherwise wait or fall silent.
fn with_leader<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("hasleader", MetadataValue::from_static("true"));
    request
}

pub(super) fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let cause = causes(error).last().unwrap_or(error).to_string();
    // OpenSSL makes both kinds by default, and etcd's own client takes them. rustls names them only in its text.
    let advice = [
        ("UnsupportedCertVersion", "a certificate is of X.509 version 1; issue it again with extensions"),
        ("CaUsedAsEndEntity", "its certificate is marked as an authority; issue it again with CA:FALSE"),
    ];
    advice.into_iter().find(|(name, _)| cause.contains(name)).map_or(cause, |(_, advice)| advice.to_owned())
}

pub(super) fn explain(status: &Status) -> String {
    status.source().map_or_else(|| status.message().to_owned(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_that_rustls_cannot_use_comes_with_advice() {
        let refusal = std::io::Error::other("invalid peer certificate: Other(OtherError(CaUsedAsEndEntity))");
        assert!(root_cause(&refusal).contains("CA:FALSE"));
    }
}
