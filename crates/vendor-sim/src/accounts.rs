//! What a vendor would have on file for each account.

use hongyan_core::catalog::Catalog;
use hongyan_core::template::Body;
use hongyan_runtime::Secrets;
use hongyan_vendors::{credential, endpoint, is_loopback};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub(crate) struct Account {
    pub name: String,
    pub endpoint: Url,
    pub key_id: SecretString,
    pub key_secret: SecretString,
    pub receipts_url: Option<Url>,
    pub channels: Vec<String>,
    pub templates: Vec<Approved>,
}

#[derive(Clone)]
pub(crate) struct Approved {
    pub id: String,
    pub channel: String,
    pub signature: String,
    pub body: Body,
}

impl Account {
    /// None for an account that is at a real vendor.
    pub fn read(
        catalog: &Catalog,
        name: &str,
        secrets: &Secrets,
        webhooks: Option<&Url>,
    ) -> anyhow::Result<Option<Self>> {
        let account = &catalog.accounts[name];
        let endpoint = endpoint(account, secrets)?;
        if !is_loopback(&endpoint) {
            return Ok(None);
        }
        let own = catalog.channels.iter().filter(|(_, channel)| channel.account == name);
        let channels: Vec<String> = own.map(|(name, _)| name.clone()).collect();
        let templates = catalog.templates.values().flat_map(|template| {
            let mapped = template.channels.iter().filter(|(channel, _)| channels.contains(channel));
            mapped.map(|(channel, at_vendor)| Approved {
                id: at_vendor.id.clone(),
                channel: channel.clone(),
                signature: template.signature.clone(),
                body: template.body.clone(),
            })
        });
        let secret = secrets.read(&account.webhook_secret)?;
        let mut receipts_url = webhooks.cloned();
        if let Some(Ok(mut path)) = receipts_url.as_mut().map(Url::path_segments_mut) {
            path.pop_if_empty().extend(["v1", "vendors", name, secret.expose_secret(), "receipts"]);
        }
        Ok(Some(Self {
            name: name.to_owned(),
            endpoint,
            key_id: credential(account, "access_key_id", secrets)?,
            key_secret: credential(account, "access_key_secret", secrets)?,
            receipts_url,
            templates: templates.collect(),
            channels,
        }))
    }
}
