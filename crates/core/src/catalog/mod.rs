//! The catalog: apps, vendor accounts, channels, templates, routes and limit rules.

mod account;
mod diff;
mod policy;
mod validate;

use std::collections::BTreeMap;
use std::fmt;

pub use account::{Account, Channel, Endpoint, SecretRef, Vendor};
pub use diff::Difference;
pub use policy::{LimiterDown, Policy};
use serde::{Deserialize, Serialize};

use crate::abuse::AbuseRule;
use crate::content::Content;
use crate::cost::Budget;
use crate::limits::{Allowance, Quota, Rate, Rule, Rules, Zone};
use crate::routing::{Carriers, Countries, Route};
use crate::template::Template;
use crate::webhook::Webhook;

pub const LARGEST_CATALOG: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    pub policy: Policy,
    pub apps: BTreeMap<String, App>,
    pub accounts: BTreeMap<String, Account>,
    pub channels: BTreeMap<String, Channel>,
    pub templates: BTreeMap<String, Template>,
    pub content: Content,
    pub routes: Vec<Route>,
    pub carriers: Carriers,
    pub budgets: BTreeMap<String, Budget>,
    pub limits: BTreeMap<String, Rule>,
    pub abuse: BTreeMap<String, AbuseRule>,
}

/// A calling service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    /// The channels that it may use. Where no route says otherwise, the best comes first.
    pub channels: Vec<String>,
    #[serde(default)]
    pub countries: Countries,
    /// Messages a second.
    pub rate: Option<u32>,
    pub burst: Option<u32>,
    pub daily_quota: Option<u32>,
    /// Where its events are posted.
    pub webhook: Option<Webhook>,
}

/// One thing wrong with a catalog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The dotted path of the key. It is empty where the file is not TOML.
    pub key: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        if !self.key.is_empty() {
            write!(f, "{}: ", self.key)?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Problem {}

impl Problem {
    pub fn at(key: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { key: key.into(), line: None, cause: cause.into() }
    }
}

impl Catalog {
    /// What would keep it from being applied, apart from what depends on its vendors.
    pub fn problems(&self) -> Vec<Problem> {
        validate::problems(self)
    }

    /// Reads a catalog without judging it, since a stricter release must still open a stored one.
    pub fn parse(source: &str) -> Result<Self, Problem> {
        if source.len() > LARGEST_CATALOG {
            let cause = format!("a catalog has at most {LARGEST_CATALOG} bytes");
            return Err(Problem { key: String::new(), line: None, cause });
        }
        // Only the message is kept: the library's own display quotes the line, secrets and all.
        let problem = |key: String, error: &toml::de::Error| Problem {
            key: key.trim_matches('.').to_owned(),
            line: error.span().and_then(|span| source.get(..span.start)).map(line_number),
            cause: error.message().trim().to_owned(),
        };
        let document =
            toml::Deserializer::parse(source).map_err(|error| problem(String::new(), &error))?;
        let mut catalog: Self = serde_path_to_error::deserialize(document)
            .map_err(|error| problem(error.path().to_string(), error.inner()))?;
        for (name, rule) in Rules::defaults() {
            catalog.limits.entry(name.to_owned()).or_insert(rule);
        }
        Ok(catalog)
    }

    pub fn rules(&self) -> Rules {
        Rules::new(&self.limits, self.policy.separate_code_allowance)
    }

    pub fn allowance_of(&self, app_name: &str) -> Allowance {
        let app = self.apps.get(app_name);
        let rate = app.and_then(|app| {
            app.rate.map(|per_second| Rate { per_second, burst: app.burst.unwrap_or(per_second) })
        });
        let quota = app.and_then(|app| app.daily_quota).map(|per_day| Quota {
            per_day,
            zone: self.policy.quota_zone.clone().unwrap_or_else(Zone::shanghai),
        });
        Allowance { name: format!("app:{app_name}"), rate, quota }
    }
}

fn line_number(text_before: &str) -> usize {
    text_before.matches('\n').count() + 1
}

#[cfg(test)]
mod tests;
