use serde::{Deserialize, Serialize};

use super::Day;
use crate::Moment;
use crate::catalog::{Catalog, Vendor};
use crate::lifecycle::is_default;
use crate::routing::{Price, Traffic};

/// Which messages a vendor charges for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Billing {
    /// Every one that it accepts.
    #[default]
    OnSubmission,
    /// Only those that arrive.
    OnDelivery,
}

impl Billing {
    /// Where a vendor's rule is not known, the dearer one is assumed.
    fn usual(vendor: Vendor, is_mainland: bool) -> Self {
        match vendor {
            Vendor::Aliyun | Vendor::Huawei if is_mainland => Self::OnDelivery,
            _ => Self::OnSubmission,
        }
    }
}

/// The terms that an attempt was claimed on. They stay with it, so a later catalog changes no
/// history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tariff {
    pub day: Day,
    #[serde(default, skip_serializing_if = "is_default")]
    pub price: Option<Price>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub billing: Billing,
    /// A budget covers it, so it counts from its claim and not only from the vendor's answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub budgeted: bool,
}

impl Tariff {
    /// In millionths.
    pub fn cost_of(&self, segments: i64) -> i64 {
        self.price.map_or(0, |price| price.signed_millionths().saturating_mul(segments))
    }
}

impl Catalog {
    pub fn tariff(&self, channel: &str, traffic: Traffic<'_>, now: Moment) -> Option<Tariff> {
        let account = self.accounts.get(&self.channels.get(channel)?.account)?;
        let is_mainland = traffic.to.is_some_and(|to| to.mainland_digits().is_some());
        Some(Tariff {
            day: self.day_at(now),
            price: self.price(channel, traffic),
            billing: account.billing.unwrap_or(Billing::usual(account.vendor, is_mainland)),
            budgeted: self.budgets.values().any(|budget| budget.covers(traffic.app)),
        })
    }
}
