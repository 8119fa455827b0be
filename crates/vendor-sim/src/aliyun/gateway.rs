//! The checks of the API gateway: key, signature, clock and nonce.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode};
use hongyan_vendors::aliyun::signing::{Acs3, canonical_query, v2_signature};
use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;

use super::{Fields, Refusal};
use crate::Simulator;
use crate::accounts::Account;

const LARGEST_SKEW: SignedDuration = SignedDuration::from_mins(15);
const ALWAYS_SIGNED: [&str; 5] =
    ["host", "x-acs-action", "x-acs-date", "x-acs-signature-nonce", "x-acs-version"];

pub(super) struct Request {
    method: Method,
    headers: HeaderMap,
    query: Vec<(String, String)>,
    body: Bytes,
    /// Those of the query and the form together.
    pub fields: Fields,
}

impl Request {
    pub fn new(method: Method, headers: HeaderMap, query: &str, body: Bytes) -> Self {
        let query: Vec<_> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let fields =
            query.iter().cloned().chain(form_urlencoded::parse(&body).into_owned()).collect();
        Self { method, headers, query, body, fields }
    }

    /// Gives the caller's account and the action that it asks for.
    pub fn admit(&self, simulator: &Simulator) -> Result<(Arc<Account>, &str), Refusal> {
        let refuse = |code, message| Err(Refusal(StatusCode::BAD_REQUEST, code, message));
        let older_scheme = self.fields.contains_key("Signature");
        let [key_id, action, date, nonce] = match older_scheme {
            true => {
                ["AccessKeyId", "Action", "Timestamp", "SignatureNonce"].map(|it| self.field(it))
            }
            false => [
                self.authorization_part("Credential="),
                self.header("x-acs-action"),
                self.header("x-acs-date"),
                self.header("x-acs-signature-nonce"),
            ],
        };
        let accounts = simulator.0.accounts.read();
        let Some(account) = accounts.iter().find(|it| it.key_id.expose_secret() == key_id) else {
            return Err(Refusal(
                StatusCode::NOT_FOUND,
                "InvalidAccessKeyId.NotFound",
                "No such key",
            ));
        };
        let secret = account.key_secret.expose_secret();
        let genuine =
            if older_scheme { self.v2_matches(secret) } else { self.acs3_matches(key_id, secret) };
        if !genuine {
            return refuse("SignatureDoesNotMatch", "The signature is wrong");
        }
        let skew = date.parse().map(|date| Timestamp::now().duration_since(date).abs());
        if !skew.is_ok_and(|skew| skew <= LARGEST_SKEW) {
            return refuse("InvalidTimeStamp.Expired", "The date is over 15 minutes off");
        }
        if simulator.0.nonces.lock().insert(nonce.to_owned(), ()).is_some() {
            return refuse("SignatureNonceUsed", "The nonce has been used");
        }
        Ok((account.clone(), action))
    }

    /// The query is encoded afresh, because the SDK sends a space as `+` and signs it as `%20`.
    fn acs3_matches(&self, key_id: &str, secret: &str) -> bool {
        let names = self.authorization_part("SignedHeaders=").split(';');
        let headers: BTreeMap<_, _> =
            names.map(|name| (name, self.header(name).to_owned())).collect();
        let signed = Acs3 {
            method: self.method.as_str(),
            canonical_query: &canonical_query(&self.query),
            headers: &headers,
            body: &self.body,
        };
        ALWAYS_SIGNED.iter().all(|name| headers.contains_key(name))
            && signed.authorization(key_id, secret) == self.header("authorization")
    }

    fn v2_matches(&self, secret: &str) -> bool {
        let signed: Vec<_> = self.fields.iter().filter(|(name, _)| *name != "Signature").collect();
        v2_signature(self.method.as_str(), &canonical_query(&signed), secret)
            == self.field("Signature")
    }

    fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn authorization_part(&self, label: &str) -> &str {
        let mut parts = self.header("authorization").split([' ', ',']);
        parts.find_map(|part| part.strip_prefix(label)).unwrap_or_default()
    }
}
