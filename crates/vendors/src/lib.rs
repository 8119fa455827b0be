//! One adapter for each vendor: submit, query, and read what the vendor pushes.

pub mod aliyun;
mod carrier;
mod http;

use std::sync::Arc;

use async_trait::async_trait;
use hongyan_core::catalog::{Account, Endpoint, Vendor};
use hongyan_core::lifecycle::{Attempt, Finding, Outcome, Receipt};
use hongyan_core::template::Params;
use hongyan_core::{AttemptId, Moment, PhoneNumber};
use hongyan_runtime::{SecretError, Secrets};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub use crate::http::is_loopback;

pub struct Submission<'a> {
    pub attempt: AttemptId,
    pub to: &'a PhoneNumber,
    pub signature: &'a str,
    /// The vendor's id for the template.
    pub template: &'a str,
    pub params: &'a Params,
}

/// What came of a submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    pub outcome: Outcome,
    pub code: String,
    pub vendor_id: String,
}

impl Response {
    pub fn new(outcome: Outcome, code: &str) -> Self {
        Self { outcome, code: storable(code), vendor_id: String::new() }
    }
}

pub struct Inquiry<'a> {
    pub id: AttemptId,
    pub attempt: &'a Attempt,
    pub to: &'a PhoneNumber,
    pub now: Moment,
}

#[async_trait]
pub trait Adapter: Send + Sync {
    /// Makes one call, and never repeats it: that is the planner's decision.
    async fn submit(&self, submission: &Submission<'_>) -> Response;

    async fn query(&self, inquiry: &Inquiry<'_>) -> Finding;
}

/// A receipt, with whatever the vendor gave to say which attempt it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub about: About,
    pub receipt: Receipt,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum About {
    Attempt(AttemptId),
    VendorId { vendor_id: String, to: PhoneNumber },
}

/// What could be read of a push. One bad entry does not spoil the others.
#[derive(Debug, Default)]
pub struct Reports {
    pub reports: Vec<Report>,
    pub some_unreadable: bool,
}

pub fn read_receipts(vendor: Vendor, body: &[u8], received_at: Moment) -> Reports {
    match vendor {
        Vendor::Aliyun => aliyun::read_receipts(body, received_at),
    }
}

/// The JSON that tells a vendor that its push has been taken.
pub fn acknowledgement(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Aliyun => r#"{"code":0,"msg":"ok"}"#,
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("{0}")]
    Unusable(String),
}

/// Makes the adapter for an account. It calls nobody yet.
pub fn adapter(account: &Account, secrets: &Secrets) -> Result<Arc<dyn Adapter>, SetupError> {
    let credential = |name| credential(account, name, secrets);
    let endpoint = endpoint(account, secrets)?;
    match account.vendor {
        Vendor::Aliyun => Ok(Arc::new(aliyun::Aliyun {
            client: http::client(&endpoint, account.timeout.0)?,
            endpoint,
            key_id: credential("access_key_id")?,
            key_secret: credential("access_key_secret")?,
        })),
    }
}

pub fn credential(
    account: &Account,
    name: &str,
    secrets: &Secrets,
) -> Result<SecretString, SetupError> {
    let missing = || SetupError::Unusable(format!("the credential {name} is missing"));
    Ok(secrets.read(account.credentials.get(name).ok_or_else(missing)?)?)
}

/// Where an account's vendor is called.
pub fn endpoint(account: &Account, secrets: &Secrets) -> Result<Url, SetupError> {
    let parsed = match (&account.endpoint, account.vendor) {
        (Some(Endpoint::Url(url)), _) => Ok(url.clone()),
        (Some(Endpoint::Named(name)), _) => {
            Endpoint::parse_url(secrets.read(name)?.expose_secret())
        }
        (None, Vendor::Aliyun) => Endpoint::parse_url(aliyun::ENDPOINT),
    };
    parsed.map_err(|cause| SetupError::Unusable(cause.into()))
}

/// A vendor's code or id, cut to what is safe to store and show.
fn storable(text: &str) -> String {
    text.trim().chars().filter(|c| !c.is_control()).take(128).collect()
}
