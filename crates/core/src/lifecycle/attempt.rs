use serde::{Deserialize, Serialize};

use crate::Moment;

/// What came of a vendor call, classed by what must happen next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Accepted,
    /// Refused for this number. No other channel would do better.
    NumberRejected,
    /// This channel does not reach the number, say for its country. Another may.
    NumberNotServed,
    ContentRejected,
    /// Refused by the vendor's own cap for this number.
    VendorCap,
    /// The account needs an operator: balance, keys or permissions.
    ChannelFault,
    /// The channel cannot send this template or its signature.
    TemplateFault,
    Throttled,
    /// The request certainly did not take effect.
    NotSent,
    /// The vendor may or may not have the message.
    InDoubt,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Accepted => "ACCEPTED",
            Self::NumberRejected => "NUMBER_REJECTED",
            Self::NumberNotServed => "NUMBER_NOT_SERVED",
            Self::ContentRejected => "CONTENT_REJECTED",
            Self::VendorCap => "VENDOR_PHONE_LIMIT",
            Self::ChannelFault => "CHANNEL_FAULT",
            Self::TemplateFault => "TEMPLATE_FAULT",
            Self::Throttled => "THROTTLED",
            Self::NotSent => "NOT_SENT",
            Self::InDoubt => "IN_DOUBT",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub outcome: Outcome,
    pub at: Moment,
    /// The vendor's code, or ours where it gave none. Its prose may quote the number, so is dropped.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub code: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub vendor_id: String,
}

impl Answer {
    pub fn new(outcome: Outcome, code: impl Into<String>, at: Moment) -> Self {
        Self { outcome, at, code: code.into(), vendor_id: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub delivered: bool,
    pub at: Moment,
    pub code: String,
    /// The failure lies with the number or handset, so another channel would fail too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub number_at_fault: bool,
    /// How many segments the vendor counted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub segments: Option<u32>,
}

/// What a vendor said when asked about an attempt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It has the message, and perhaps knows how it ended.
    Found(Option<Receipt>),
    Absent,
    Inconclusive,
}

/// One vendor call and all that has been learnt about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub claim: u32,
    pub channel: String,
    pub account: String,
    pub started_at: Moment,
    pub lease_until: Moment,
    /// It tested a channel whose breaker was open, so it uses none of the message's retries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub probe: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer: Option<Answer>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub receipt: Option<Receipt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub queried_at: Option<Moment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub found: bool,
    /// The first and the latest time that the vendor said it had no such message.
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent: Option<(Moment, Moment)>,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Where an attempt stands, all facts considered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    InFlight,
    InDoubt,
    Submitted,
    Delivered,
    Undelivered,
    Rejected(Outcome),
    NotSent,
}

impl Attempt {
    pub(super) fn standing(&self) -> Standing {
        use Outcome::*;
        match (&self.receipt, self.answer.as_ref().map(|answer| answer.outcome)) {
            (Some(receipt), _) if receipt.delivered => Standing::Delivered,
            (Some(_), _) => Standing::Undelivered,
            _ if self.found => Standing::Submitted,
            (None, None) => Standing::InFlight,
            (None, Some(Accepted)) => Standing::Submitted,
            (None, Some(InDoubt)) => Standing::InDoubt,
            (None, Some(outcome @ (NumberRejected | ContentRejected | VendorCap))) => {
                Standing::Rejected(outcome)
            }
            (None, Some(NumberNotServed | ChannelFault | TemplateFault | Throttled | NotSent)) => {
                Standing::NotSent
            }
        }
    }

    pub(super) fn vendor_may_have_it(&self) -> bool {
        !matches!(self.standing(), Standing::NotSent | Standing::Rejected(_))
    }

    pub(super) fn answered_at(&self) -> Moment {
        self.answer.as_ref().map_or(self.started_at, |answer| answer.at)
    }

    pub(super) fn record_answer(&mut self, answer: Answer) {
        // A worker that outlived its lease still knows better than the doubt that replaced it.
        if self.answer.as_ref().is_none_or(|known| known.outcome == Outcome::InDoubt) {
            self.answer = Some(answer);
        }
    }

    pub(super) fn record_receipt(&mut self, receipt: Receipt) {
        if self.receipt.as_ref().is_none_or(|known| receipt.delivered && !known.delivered) {
            self.receipt = Some(receipt);
        }
    }

    pub(super) fn record_finding(&mut self, finding: Finding, now: Moment) {
        match finding {
            Finding::Found(receipt) => {
                self.found = true;
                receipt.into_iter().for_each(|receipt| self.record_receipt(receipt));
            }
            Finding::Absent => self.absent = Some((self.absent.map_or(now, |span| span.0), now)),
            Finding::Inconclusive => {}
        }
    }
}
