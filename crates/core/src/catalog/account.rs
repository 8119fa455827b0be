use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::Period;

/// A login at a vendor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    pub vendor: Vendor,
    /// Replaces the vendor's public address.
    pub endpoint: Option<Endpoint>,
    pub credentials: BTreeMap<String, SecretRef>,
    /// The secret part of the path that the vendor pushes receipts to.
    pub webhook_secret: SecretRef,
    #[serde(default = "default_timeout")]
    pub timeout: Period,
    /// Status queries a second, across all workers.
    #[serde(default = "default_query_rate")]
    pub query_rate: u32,
}

fn default_timeout() -> Period {
    Period::secs(5)
}

fn default_query_rate() -> u32 {
    100
}

/// A way to send through an account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub account: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Vendor {
    Aliyun,
}

impl Vendor {
    pub fn credential_names(self) -> &'static [&'static str] {
        match self {
            Self::Aliyun => &["access_key_id", "access_key_secret"],
        }
    }
}

/// Where a secret is found. The catalog is stored and shown, so it never holds one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum SecretRef {
    Env(String),
    File(PathBuf),
}

impl TryFrom<String> for SecretRef {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match text.split_once(':').map(|(kind, place)| (kind, place.trim())) {
            Some(("env", name)) if !name.is_empty() && is_name(name) => Ok(Self::Env(name.into())),
            Some(("file", path)) if !path.is_empty() => Ok(Self::File(path.into())),
            _ => Err("a catalog holds no secrets; name this one as \"env:NAME\" or \"file:PATH\""),
        }
    }
}

impl fmt::Display for SecretRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Env(name) => write!(f, "env:{name}"),
            Self::File(path) => write!(f, "file:{}", path.display()),
        }
    }
}

impl From<SecretRef> for String {
    fn from(reference: SecretRef) -> Self {
        reference.to_string()
    }
}

/// A vendor's address, or where to find it when it differs between deployments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Endpoint {
    Url(Url),
    Named(SecretRef),
}

impl Endpoint {
    pub fn parse_url(text: &str) -> Result<Url, &'static str> {
        Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none())
            .ok_or("an endpoint is an http:// or https:// URL with no password in it")
    }
}

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match SecretRef::try_from(text.clone()) {
            Ok(reference) => Ok(Self::Named(reference)),
            Err(_) => Self::parse_url(&text).map(Self::Url),
        }
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        match endpoint {
            Endpoint::Url(url) => url.into(),
            Endpoint::Named(reference) => reference.into(),
        }
    }
}
