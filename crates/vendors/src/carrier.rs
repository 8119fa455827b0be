//! The codes that mainland carriers put in receipts.

use hongyan_core::Moment;
use hongyan_core::lifecycle::Receipt;

use crate::storable;

/// Families of codes about the subscriber: no such number, suspended, switched off, blacklisted or
/// over a cap. They come from vendors' tables, since no carrier publishes its own.
const ABOUT_THE_NUMBER: &[&str] = &[
    "MK",
    "MN",
    "MI",
    "LT:",
    "UNDELIV",
    "EXPIRED",
    "PHONEERR",
    "CB:0001",
    "CB:0053",
    "DB:010",
    "ID:010",
    "DB:014",
    "ID:014",
    "DB:0164",
    "ID:0069",
    "ID:0097",
    "MB:104",
    "MB:1077",
    "BLACK",
    "BLOCKED",
    "PUBLOKD",
    "BWLIST",
    "MOBILE",
    "MBBLACK",
    "SC:0016",
    "LIMIT",
    "BEYOND",
    "ISV.MOBILE",
    "ISV.CUSTOMER_REFUSED",
    "ISV.BUSINESS_LIMIT_CONTROL",
];

pub(crate) fn receipt(delivered: bool, code: &str, segments: Option<u32>, at: Moment) -> Receipt {
    let code = storable(code);
    let upper = code.to_ascii_uppercase();
    let number_at_fault = !delivered && ABOUT_THE_NUMBER.iter().any(|it| upper.starts_with(it));
    Receipt { delivered, at, code, number_at_fault, segments }
}
