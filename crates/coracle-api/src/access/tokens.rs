//! Bearer tokens: whose they are, and whether they still count.

use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_auth::bootstrap_token::{BootstrapToken, secret_key};
use coracle_auth::{SigningKey, TokenFile, VerifyingKey, service_account_user, unverified_claims};
use coracle_object::resources::{SECRETS, SERVICE_ACCOUNTS};
use coracle_object::text::{quote, to_base64};
use coracle_object::time::{Clock, add_seconds};
use coracle_object::{GroupResource, Str, User, Value, value};
use coracle_store::Store;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::Issuer;

const LEGACY_ISSUER: &str = "kubernetes/serviceaccount";
/// For clocks that differ, and for a Pod that needs its token while it stops.
const LEEWAY_SECONDS: i64 = 60;
const MOST_REMEMBERED: usize = 4096;
const INVALIDATED: &str = "service account token has been invalidated";

pub struct Tokens {
    pub(super) key: SigningKey,
    pub(super) issuer: Issuer,
    file: TokenFile,
    /// Checking a signature takes longer than most requests, so it is done once. All else is checked each time.
    signed: RwLock<FxHashMap<String, (Value, Arc<User>)>>,
}

impl Tokens {
    pub fn new(key: SigningKey, file: TokenFile) -> Tokens {
        Tokens { key, issuer: Issuer::default(), file, signed: RwLock::default() }
    }

    pub fn issued_by(self, issuer: Issuer) -> Tokens {
        Tokens { issuer, ..self }
    }

    fn public_keys(&self) -> impl Iterator<Item = &VerifyingKey> {
        let own = self.key.public();
        std::iter::once(own).chain(self.issuer.other_keys.iter().filter(move |other| *other != own))
    }

    /// The token for a Secret of type `kubernetes.io/service-account-token`.
    pub fn for_secret(&self, account: &Value, secret_name: &str) -> Option<String> {
        let meta = account.meta();
        let claims = value!({
            "iss": LEGACY_ISSUER,
            "sub": service_account_user(meta.namespace(), meta.name()).name,
            "kubernetes.io/serviceaccount/namespace": meta.namespace(),
            "kubernetes.io/serviceaccount/secret.name": secret_name,
            "kubernetes.io/serviceaccount/service-account.name": meta.name(),
            "kubernetes.io/serviceaccount/service-account.uid": meta.uid(),
        });
        self.key.sign(&claims).ok()
    }

    /// The claims of a token that we signed, and its user. `Err(None)` for one that is not ours at all.
    fn open(&self, token: &str) -> Result<(Value, Arc<User>), Option<String>> {
        if let Some(known) = self.signed.read().get(token) {
            return Ok(known.clone());
        }
        let claims = unverified_claims(token)
            .filter(|claims| {
                claims["iss"] == LEGACY_ISSUER || self.issuer.names.iter().any(|name| name == claims["iss"].str())
            })
            .ok_or(None)?;
        if !self.public_keys().any(|key| key.has_signed(token)) {
            return Err(Some("go-jose/go-jose: error in cryptographic primitive".to_owned()));
        }
        let opened = (claims.clone(), Arc::new(user_of(&claims)));
        let mut signed = self.signed.write();
        if signed.len() >= MOST_REMEMBERED {
            signed.clear();
        }
        signed.insert(token.to_owned(), opened.clone());
        Ok(opened)
    }
}

impl std::fmt::Debug for Tokens {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}

fn legacy_claim<'a>(claims: &'a Value, name: &str) -> &'a str {
    claims[format!("kubernetes.io/serviceaccount/{name}").as_str()].str()
}

fn user_of(claims: &Value) -> User {
    if claims["iss"] == LEGACY_ISSUER {
        let user =
            service_account_user(legacy_claim(claims, "namespace"), legacy_claim(claims, "service-account.name"));
        return User { uid: legacy_claim(claims, "service-account.uid").into(), ..user };
    }
    let own = &claims["kubernetes.io"];
    let mut extra = value!({ "authentication.kubernetes.io/credential-id": [format!("JTI={}", claims["jti"].str())] });
    for (holder, part) in [("pod", "name"), ("pod", "uid"), ("node", "name"), ("node", "uid")] {
        let found = Some(&own[holder][part]).filter(|text| !text.is_zero());
        extra.set(&format!("authentication.kubernetes.io/{holder}-{part}"), found.map(|text| value!([text])));
    }
    let user = service_account_user(own["namespace"].str(), own.at("serviceaccount.name").str());
    User { uid: own.at("serviceaccount.uid").to_str(), extra: extra.map().clone(), ..user }
}

/// Checks tokens against the objects that they are bound to.
pub struct Authenticator {
    pub(super) tokens: Arc<Tokens>,
    store: Arc<Store>,
    clock: Arc<dyn Clock>,
}

impl Authenticator {
    pub(crate) fn new(tokens: Arc<Tokens>, store: Arc<Store>, clock: Arc<dyn Clock>) -> Authenticator {
        Authenticator { tokens, store, clock }
    }

    /// The user of a token that is meant for this server.
    pub fn authenticate(&self, token: &str) -> Option<Arc<User>> {
        self.review_token(token, &self.tokens.issuer.audiences()).ok().map(|(user, _)| user)
    }

    /// The user, and those of `audiences` that the token is for.
    pub(super) fn review_token(&self, token: &str, audiences: &[&str]) -> Result<(Arc<User>, Vec<Str>), String> {
        let refuse = |why: Option<String>| {
            why.map_or("invalid bearer token".to_owned(), |why| format!("[invalid bearer token, {why}]"))
        };
        let (claims, user) = match self.tokens.file.user(token).or_else(|| self.bootstrapper(token)) {
            Some(user) => (Value::Null, user),
            None => self.tokens.open(token).map_err(refuse)?,
        };
        let own: Vec<_> =
            if claims["aud"].is_zero() { self.tokens.issuer.audiences() } else { claims["aud"].strings().collect() };
        let shared: Vec<Str> =
            own.iter().filter(|audience| audiences.contains(audience)).map(|&audience| audience.into()).collect();
        if shared.is_empty() {
            let [own, wanted] =
                [&own[..], audiences].map(|list| list.iter().map(|each| quote(each)).collect::<Vec<_>>().join(" "));
            return Err(refuse(
                claims
                    .is_set()
                    .then(|| format!("token audiences [{own}] is invalid for the target audiences [{wanted}]")),
            ));
        }
        let standing = match claims["iss"].as_str() {
            None => Ok(()),
            Some(LEGACY_ISSUER) => self.check_legacy(token, &claims),
            Some(_) => self.check_bound(&claims),
        };
        standing.map(|()| (user, shared)).map_err(|why| refuse(Some(why)))
    }

    fn bootstrapper(&self, token: &str) -> Option<Arc<User>> {
        let token = BootstrapToken::parse(token)?;
        token.user(&self.store.collection(&SECRETS).get(&secret_key(&token.id))?.value, self.clock.now()).map(Arc::new)
    }

    /// A token lives only as long as its account, and as the object that it is bound to.
    fn check_bound(&self, claims: &Value) -> Result<(), String> {
        let (now, own) = (self.clock.now(), &claims["kubernetes.io"]);
        if now.as_second() - LEEWAY_SECONDS > claims["exp"].int() {
            return Err("service account token has expired".to_owned());
        }
        if now.as_second() + LEEWAY_SECONDS < claims["nbf"].int() {
            return Err("service account token is not valid yet".to_owned());
        }
        let namespace = own["namespace"].str();
        // A Pod's token names its node only for information.
        let node = if own["pod"].is_set() { Value::null() } else { &own["node"] };
        let holders = [
            ("service account", "serviceaccounts", namespace, &own["serviceaccount"]),
            ("secret", "secrets", namespace, &own["secret"]),
            ("pod", "pods", namespace, &own["pod"]),
            ("node", "nodes", "", node),
        ];
        for (noun, plural, namespace, claim) in holders.into_iter().filter(|(.., claim)| claim.is_set()) {
            let (name, uid) = (claim["name"].str(), claim["uid"].str());
            let holder =
                self.store.get(&GroupResource::of("", plural), namespace, name).ok_or_else(|| match plural {
                    "serviceaccounts" => format!("serviceaccounts {} not found", quote(name)),
                    _ => INVALIDATED.to_owned(),
                })?;
            if holder.meta().uid() != uid {
                let whose = if plural == "serviceaccounts" {
                    "claim".to_owned()
                } else {
                    format!("service account {noun} ref claim")
                };
                return Err(format!("{noun} UID ({}) does not match {whose} ({uid})", holder.meta().uid()));
            }
            if holder.meta().deletion_timestamp().is_some_and(|deadline| add_seconds(deadline, LEEWAY_SECONDS) < now) {
                return Err(INVALIDATED.to_owned());
            }
        }
        Ok(())
    }

    /// A legacy token lives as long as the Secret that holds it.
    fn check_legacy(&self, token: &str, claims: &Value) -> Result<(), String> {
        let living = |resource, name| {
            self.store
                .get(resource, legacy_claim(claims, "namespace"), legacy_claim(claims, name))
                .filter(|found| !found.meta().is_terminating())
        };
        let secret = living(&SECRETS, "secret.name").ok_or("Token has been invalidated")?;
        if secret.value.at("data.token").str() != to_base64(token) {
            return Err("Token does not match server's copy".to_owned());
        }
        let account = living(&SERVICE_ACCOUNTS, "service-account.name");
        let is_same =
            account.is_some_and(|account| account.meta().uid() == legacy_claim(claims, "service-account.uid"));
        if is_same { Ok(()) } else { Err("Token has been invalidated".to_owned()) }
    }

    /// OpenID discovery, for others who want to check our tokens.
    pub fn issuer_configuration(&self, server_address: &str) -> Value {
        let algorithms: BTreeSet<_> = self.tokens.public_keys().map(VerifyingKey::algorithm).collect();
        value!({
            "issuer": self.tokens.issuer.name(),
            "jwks_uri": format!("https://{server_address}/openid/v1/jwks"),
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": Value::from_iter(algorithms),
        })
    }

    pub fn issuer_keys(&self) -> Value {
        value!({ "keys": Value::from_iter(self.tokens.public_keys().map(VerifyingKey::jwk)) })
    }
}
