//! An attempt's id as a `reqId`, which has room for 32 letters and digits.
//!
//! The message's 128 bits and the claim's 32 fill exactly 32 digits of base 32.

use hongyan_core::{AttemptId, MessageId};
use uuid::{Uuid, Variant};

const DIGITS: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";
const HALF_DIGITS: usize = 16;
/// How many of the message's bits go in the second half, above the claim.
const SPILLED: u32 = 48;

pub(super) fn of(attempt: AttemptId) -> String {
    let message = attempt.message.uuid().as_u128();
    let halves = [message >> SPILLED, (message << u32::BITS) | u128::from(attempt.claim)];
    let digit = |half: u128, place: usize| char::from(DIGITS[(half >> (5 * place)) as usize % 32]);
    let digits = |half| (0..HALF_DIGITS).rev().map(move |place| digit(half, place));
    halves.into_iter().flat_map(digits).collect()
}

/// None for another system's id. The version bits rule out the commonest kind, 32 hex digits.
pub(super) fn attempt(request_id: &str) -> Option<AttemptId> {
    if request_id.len() != 2 * HALF_DIGITS || !request_id.chars().all(|c| c.is_digit(32)) {
        return None;
    }
    let (high, low) = request_id.split_at(HALF_DIGITS);
    let (high, low) = (u128::from_str_radix(high, 32).ok()?, u128::from_str_radix(low, 32).ok()?);
    let uuid = Uuid::from_u128((high << SPILLED) | (low >> u32::BITS));
    (uuid.get_version_num() == 7 && uuid.get_variant() == Variant::RFC4122)
        .then_some(AttemptId { message: MessageId::from_uuid(uuid), claim: low as u32 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempt_comes_back_from_its_32_characters() {
        for claim in [0, u32::MAX].into_iter().chain((0..1000).map(|_| fastrand::u32(..))) {
            let id = AttemptId { message: MessageId::from_uuid(Uuid::now_v7()), claim };
            let written = of(id);
            assert!(written.len() == 32 && written.bytes().all(|it| it.is_ascii_alphanumeric()));
            assert_eq!(attempt(&written), Some(id));
            assert_eq!(attempt(&written.to_uppercase()), Some(id));
        }
    }

    #[test]
    fn another_systems_id_is_not_taken_for_ours() {
        let uuid = Uuid::now_v7().simple().to_string();
        for id in ["", "msg0001try1", &uuid, &"z".repeat(32), &format!("{}ab", "雁".repeat(10))] {
            assert_eq!(attempt(id), None, "{id}");
        }
    }
}
