//! What a vendor would have on file for each account.

use std::collections::BTreeMap;

use anyhow::Context;
use hongyan_core::PushKind;
use hongyan_core::catalog::Catalog;
use hongyan_core::mapping::Mapping;
use hongyan_core::template::{Body, Params};
use hongyan_runtime::Secrets;
use hongyan_vendors::{Login, is_loopback};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::vendor::{Played, played};

pub(crate) struct Account {
    pub login: Login,
    pub vendor: &'static dyn Played,
    pub endpoint: Url,
    credentials: BTreeMap<String, SecretString>,
    /// The URLs set in the vendor's console, in the order of [`PushKind::ALL`].
    webhooks: [Option<Url>; 2],
    pub channels: Vec<String>,
    pub templates: Vec<Approved>,
}

/// A template on one channel.
#[derive(Clone)]
pub(crate) struct Approved {
    /// Empty at a vendor that takes text.
    pub id: String,
    pub channel: String,
    pub signature: String,
    pub sender: String,
    body: Body,
    mapping: Mapping,
}

impl Approved {
    /// The filled body, or None if a name is missing.
    pub fn fill_named(&self, values: &Params) -> Option<String> {
        let value =
            |name: &str| Some((name.into(), values.get(self.mapping.vendor_name(name))?.clone()));
        let params: Option<Params> = self.body.param_names().into_iter().map(value).collect();
        Some(self.body.fill(&params?))
    }

    /// The filled body, or None if the count is wrong.
    pub fn fill_positional(&self, values: &[String]) -> Option<String> {
        let names = self.mapping.positions(&self.body);
        let params = names.iter().map(|name| name.to_string()).zip(values.iter().cloned());
        (names.len() == values.len()).then(|| self.body.fill(&params.collect()))
    }
}

impl Account {
    /// None for an account that is at a real vendor.
    pub fn read(
        catalog: &Catalog,
        name: &str,
        secrets: &Secrets,
        webhooks: Option<&Url>,
    ) -> anyhow::Result<Option<Self>> {
        let login = Login::new(name, &catalog.accounts[name], secrets);
        let endpoint = login.endpoint()?;
        if !is_loopback(&endpoint) {
            return Ok(None);
        }
        let own = catalog.channels.iter().filter(|(_, channel)| channel.account == name);
        let templates = own.clone().flat_map(|(channel_name, channel)| {
            catalog.templates.values().filter_map(move |template| {
                let mapping = template.channels.get(channel_name)?;
                Some(Approved {
                    id: mapping.id.clone().unwrap_or_default(),
                    channel: channel_name.clone(),
                    signature: mapping.signature_for(template).into(),
                    sender: mapping.sender_on(channel).unwrap_or_default().into(),
                    body: template.body.clone(),
                    mapping: mapping.clone(),
                })
            })
        });
        let webhook = |kind| match (login.webhook(kind)?, webhooks) {
            (None, Some(base)) => login.webhook_under(base.clone(), kind),
            (own, _) => Ok(own),
        };
        let credential = |name: &String| anyhow::Ok((name.clone(), login.credential(name)?));
        Ok(Some(Self {
            vendor: played(login.account.vendor).context("its vendor is not simulated")?,
            endpoint,
            credentials: login
                .account
                .credentials
                .keys()
                .map(credential)
                .collect::<Result<_, _>>()?,
            webhooks: [webhook(PushKind::Receipts)?, webhook(PushKind::Replies)?],
            templates: templates.collect(),
            channels: own.map(|(name, _)| name.clone()).collect(),
            login,
        }))
    }

    /// Empty if the account has none of this name.
    pub fn credential(&self, name: &str) -> &str {
        self.credentials.get(name).map_or("", ExposeSecret::expose_secret)
    }

    pub fn webhook(&self, kind: PushKind) -> Option<&Url> {
        self.webhooks[kind as usize].as_ref()
    }

    pub fn template(&self, id: &str) -> Option<&Approved> {
        self.templates.iter().find(|template| template.id == id)
    }

    /// The channel that sends from `sender`, for a vendor that is given no template to go by.
    pub fn channel_of(&self, sender: &str) -> Option<&str> {
        self.templates.iter().find(|it| it.sender == sender).map(|it| it.channel.as_str())
    }
}
