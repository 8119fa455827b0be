//! Limits on who asks for messages: an end user's address or device, or a range of numbers.
//!
//! The catalog's [`AbuseRule`]s say which counter a send goes in, and [`Seen`] is that counter. The
//! in-memory limiter uses it; the Lua script mirrors it.

mod seen;

use std::net::IpAddr;
use std::time::Duration;

pub use seen::Seen;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::limits::{Dimension, Exceeded, Subject};
use crate::{Category, Period, PhoneNumber, Refusal, RefusalKind};

/// A counter holds one entry for each thing that it counts.
const LARGEST_COUNT: u32 = 10_000;
/// In mainland China, the digits before the last four name a carrier and a city.
const USUAL_RANGE_DIGITS: u8 = 4;
const MOST_RANGE_DIGITS: u8 = 8;

/// What the caller says about the end user. It has no `Debug`, to keep it out of logs.
#[derive(Clone, Default)]
pub struct Origin {
    pub ip: Option<IpAddr>,
    /// Empty if it is not known.
    pub device: String,
    pub challenge_passed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Per {
    Ip,
    Device,
    Range,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Refuse,
    Challenge,
    Report,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Refuse => "refuse",
            Self::Challenge => "challenge",
            Self::Report => "report",
        }
    }
}

/// At most `count` sends, or so many different `numbers`, in a rolling `window`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AbuseRule {
    pub per: Per,
    pub count: Option<u32>,
    pub numbers: Option<u32>,
    pub window: Period,
    /// Numbers that differ only in this many last digits are one range.
    pub range_digits: Option<u8>,
    #[serde(default)]
    pub action: Action,
    /// The rule covers only these, where any are listed.
    #[serde(default)]
    pub categories: Vec<Category>,
    #[serde(default)]
    pub apps: Vec<String>,
    #[serde(default)]
    pub templates: Vec<String>,
    /// Counts separately for each of these.
    #[serde(default = "each_app")]
    pub by: Vec<Dimension>,
}

fn each_app() -> Vec<Dimension> {
    vec![Dimension::App]
}

impl Catalog {
    /// The abuse rules, in the order that a send meets them.
    ///
    /// A send that one rule stops counts in none after it. So one address cannot use up a range, a
    /// bot that fails its captchas cannot lock its neighbours out, and a burst cannot spend a day.
    pub fn abuse_rules(&self) -> Vec<(&str, &AbuseRule)> {
        let mut rules: Vec<_> = self.abuse.iter().map(|(name, it)| (name.as_str(), it)).collect();
        rules.sort_by_key(|(_, it)| (it.per, it.action != Action::Challenge, it.window));
        rules
    }
}

impl AbuseRule {
    pub(crate) fn problem(&self) -> Option<String> {
        if self.count.is_some() == self.numbers.is_some() {
            return Some("give `count` for sends or `numbers` for different numbers".into());
        }
        // Sends are counted before the number's own limits, so one number could use up its range.
        if self.per == Per::Range && self.count.is_some() {
            return Some("a range counts different numbers: give `numbers`, not `count`".into());
        }
        if !(1..=LARGEST_COUNT).contains(&self.limit()) {
            return Some(format!("the limit must be from 1 to {LARGEST_COUNT}"));
        }
        if self.window < Period::secs(1) {
            return Some("`window` must be at least 1s".into());
        }
        match self.range_digits? {
            _ if self.per != Per::Range => Some("`range_digits` needs `per = \"range\"`".into()),
            1..=MOST_RANGE_DIGITS => None,
            _ => Some(format!("`range_digits` must be from 1 to {MOST_RANGE_DIGITS}")),
        }
    }

    pub fn limit(&self) -> u32 {
        self.count.or(self.numbers).unwrap_or(LARGEST_COUNT)
    }

    pub fn counts_numbers(&self) -> bool {
        self.numbers.is_some()
    }

    /// Which of this rule's counters a send goes in, if any. It is readable, so hash it before use.
    pub fn counter(
        &self,
        subject: Subject<'_>,
        to: &PhoneNumber,
        origin: &Origin,
    ) -> Option<String> {
        let excused = self.action == Action::Challenge && origin.challenge_passed;
        if excused || !subject.is_among(&self.categories, &self.apps, &self.templates) {
            return None;
        }
        let source = match self.per {
            Per::Ip => network(origin.ip?),
            Per::Device => Some(origin.device.trim()).filter(|it| !it.is_empty())?.to_owned(),
            Per::Range => range(to, self.range_digits.unwrap_or(USUAL_RANGE_DIGITS)),
        };
        let [category, app, template] = [
            (Dimension::Category, subject.category.as_str()),
            (Dimension::App, subject.app),
            (Dimension::Template, subject.template),
        ]
        .map(|(dimension, value)| if self.by.contains(&dimension) { value } else { "" });
        Some(format!("{}/{category}/{app}/{template}/{source}", self.reason()))
    }

    fn reason(&self) -> &'static str {
        match (self.per, self.counts_numbers()) {
            (Per::Ip, false) => "IP_LIMIT",
            (Per::Ip, true) => "IP_NUMBERS_LIMIT",
            (Per::Device, false) => "DEVICE_LIMIT",
            (Per::Device, true) => "DEVICE_NUMBERS_LIMIT",
            (Per::Range, _) => "NUMBER_RANGE_LIMIT",
        }
    }

    /// The answer to a send that is over the limit for `wait`. None if the rule only reports.
    pub fn refusal(&self, name: &str, wait: Duration) -> Option<Refusal> {
        match self.action {
            Action::Refuse => {
                Some(Exceeded { reason: self.reason(), rule: name.to_owned(), wait }.into())
            }
            Action::Challenge => {
                let message = format!(
                    "the limit {name:?} is reached; have the user pass a captcha, then repeat the \
                     send with challenge_passed"
                );
                let kind = RefusalKind::Precondition;
                Some(Refusal::new(kind, "CHALLENGE_REQUIRED", message).with("rule", name))
            }
            Action::Report => None,
        }
    }
}

/// One subscriber has a whole /64 of IPv6 addresses to choose from.
fn network(ip: IpAddr) -> String {
    match ip.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("{:016x}", address.to_bits() >> 64),
    }
}

fn range(number: &PhoneNumber, digits: u8) -> String {
    let e164 = number.e164();
    e164.chars().take(e164.len().saturating_sub(digits.into())).collect()
}

#[cfg(test)]
mod tests;
