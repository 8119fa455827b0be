//! What each stable reason means in plain words, and what to do about it.

use crate::carrier_codes::Cause;

const TABLE: &str = include_str!("reasons.txt");

const UNLISTED: Advice = Advice {
    meaning: "This release has no explanation for the reason.",
    next_step: "Look it up in docs/api.md of the newest release that is running.",
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Advice {
    pub meaning: &'static str,
    /// Empty where there is nothing to do.
    pub next_step: &'static str,
}

fn rows() -> impl Iterator<Item = (&'static str, Advice)> {
    TABLE.lines().filter_map(|line| {
        let mut cells = line.split('|').map(str::trim);
        Some((cells.next()?, Advice { meaning: cells.next()?, next_step: cells.next()? }))
    })
}

pub(super) fn advice(reason: &str) -> Advice {
    let row = rows().find(|(reasons, _)| reasons.split(' ').any(|listed| listed == reason));
    row.map_or(UNLISTED, |(_, advice)| advice)
}

/// What to do about a failed receipt.
pub(super) fn next_step_after(cause: Cause) -> &'static str {
    match cause {
        Cause::NoSuchNumber => "Check the number with the customer.",
        Cause::CarrierBlacklist => "The customer must ask their carrier to lift the block.",
        Cause::VendorBlacklist => "If the customer wants messages, ask the vendor to lift it.",
        Cause::Suspended => "The customer must top up, or ask their carrier to restore the line.",
        Cause::Unreachable => "Have the customer restart the handset, find a signal and try again.",
        Cause::NumberCap => "Try again tomorrow, or ask the vendor to raise the cap.",
        Cause::ContentFiltered => "Ask the vendor which words were filtered, and reword the text.",
        Cause::OutsideHours => "Send it again by day.",
        Cause::SenderRefused => "Have the vendor register the signature with this carrier.",
        Cause::NotServed => "Route the number's country to a channel that serves it.",
        Cause::AccountFault => "Top up or restore the account at the vendor.",
        Cause::Congestion => "Send it again.",
        Cause::NoReport | Cause::Other => "Give the code and the vendor's id to its support.",
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The names in each column of docs/api.md that is headed "reason".
    fn documented() -> Vec<&'static str> {
        let (mut column, mut reasons) = (None, Vec::new());
        for line in include_str!("../../../../docs/api.md").lines() {
            let mut cells = line.split('|').map(str::trim);
            match column {
                _ if !line.starts_with('|') => column = None,
                None => column = cells.position(|it| matches!(it, "Reason" | "`reason`")),
                Some(index) => reasons.extend(cells.nth(index).unwrap().split('`')),
            }
        }
        let is_name = |it: &str| it.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        reasons.into_iter().filter(|it| !it.is_empty() && is_name(it)).collect()
    }

    #[test]
    fn every_documented_reason_is_explained() {
        let mut reasons = documented();
        assert!(reasons.contains(&"TTL_EXPIRED") && reasons.contains(&"PHONE_COOLDOWN"));
        reasons.retain(|reason| advice(reason) == UNLISTED);
        assert!(reasons.is_empty(), "add {reasons:?} to reasons.txt");
    }

    #[test]
    fn every_line_is_a_whole_row_and_no_reason_has_two() {
        let lines = TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        assert_eq!(lines.count(), rows().count());
        let mut seen = BTreeSet::new();
        for reason in rows().flat_map(|(reasons, _)| reasons.split(' ')) {
            assert!(seen.insert(reason), "{reason}");
        }
    }
}
