//! What a kubeconfig's user shows to the server.

use std::fs;
use std::time::Duration;

use coracle_auth::Credentials as KeyPair;
use secrecy::{ExposeSecret as _, SecretString};
use tower::BoxError;

use super::exec_plugin;
use super::kubeconfig::{Settings, data_or_file, given, given_file};

/// A kubelet replaces a Pod's token long before it expires.
const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Credentials {
    pub token: Option<SecretString>,
    pub basic: Option<(String, SecretString)>,
    pub certificate: Option<KeyPair>,
    /// After this, they are to be got again.
    pub lifetime: Option<Duration>,
}

impl Credentials {
    pub async fn of(settings: &Settings) -> Result<Credentials, BoxError> {
        // kubectl sends none in the clear.
        if !settings.is_https() {
            return Ok(Credentials::default());
        }
        let user = &settings.user;
        let mut own = Credentials {
            token: user.token.clone().filter(|token| !token.expose_secret().is_empty()),
            basic: given(&user.username).map(|name| (name.to_owned(), user.password.clone().unwrap_or_default())),
            certificate: certificate(settings)?,
            lifetime: None,
        };
        if let Some(file) = given_file(&user.token_file) {
            match fs::read_to_string(file) {
                Ok(token) => own.token = Some(token.trim().into()),
                Err(_) if own.token.is_some() => {}
                Err(error) => return Err(format!("cannot read tokenFile {file}: {error}").into()),
            }
            own.lifetime = Some(TOKEN_FILE_LIFETIME);
        }
        let has_any = own.token.is_some() || own.basic.is_some() || own.certificate.is_some();
        match &user.exec {
            Some(plugin) if !has_any => exec_plugin::run(plugin, settings).await,
            _ => Ok(own),
        }
    }
}

fn certificate(settings: &Settings) -> Result<Option<KeyPair>, BoxError> {
    let user = &settings.user;
    let certificate =
        data_or_file("client-certificate", user.client_certificate_data.as_deref(), &user.client_certificate)?;
    if certificate.is_empty() {
        return Ok(None);
    }
    let key = data_or_file("client-key", user.client_key_data.as_ref().map(|it| it.expose_secret()), &user.client_key)?;
    if key.is_empty() {
        return Err("its user has a client-certificate, and no client-key".into());
    }
    let text = |pem: &[u8]| String::from_utf8_lossy(pem).into_owned();
    Ok(Some(KeyPair { certificate: text(&certificate), key: text(&key) }))
}
