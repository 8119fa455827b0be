//! Codes that Hongyan makes and checks.

use std::ops::RangeInclusive;
use std::time::Duration;

use unicode_normalization::UnicodeNormalization;

use crate::{Moment, Refusal, RefusalKind};

pub const GUESSES: i32 = 5;
pub const DIGITS: RangeInclusive<u32> = 4..=10;
pub const USUAL_DIGITS: u32 = 6;
pub const LONGEST_LIFE: Duration = Duration::from_secs(3600);
/// The template's parameter that takes the code.
pub const PARAMETER: &str = "code";

/// With 128 random bits, the remainder's bias is too small ever to be seen.
pub fn code_from(random: u128, digits: u32) -> String {
    format!("{:0width$}", random % 10_u128.pow(digits), width = digits as usize)
}

/// A code as a user typed or pasted it, with only its letters and digits, in normal width.
pub fn as_typed(text: &str) -> String {
    text.nfkc().filter(|c| c.is_alphanumeric()).collect()
}

/// A guess at a live code.
pub struct Guess {
    pub passed: bool,
    /// Counted from 1.
    pub nth: i32,
    pub expires_at: Moment,
}

pub fn verdict(guess: Option<Guess>, now: Moment) -> Result<(), Refusal> {
    let Some(Guess { passed, nth, expires_at }) = guess else {
        let message =
            "this number has no code for this purpose, or it has been used or has expired";
        return Err(Refusal::new(RefusalKind::NotFound, "NO_LIVE_CODE", message));
    };
    match GUESSES - nth {
        _ if passed => Ok(()),
        ..0 => Err(out_of_guesses(expires_at, now)),
        left => {
            Err(Refusal::invalid("WRONG_CODE", format!("the code is wrong; guesses left: {left}"))
                .with("guesses_left", left.to_string()))
        }
    }
}

/// A new code would bring new guesses, so there is none until this one has expired.
pub fn out_of_guesses(expires_at: Moment, now: Moment) -> Refusal {
    let wait = expires_at.since(now);
    let seconds = wait.as_secs() + 1;
    let message = format!("the code has had its {GUESSES} guesses; ask for another in {seconds} s");
    Refusal::new(RefusalKind::Limited, "TOO_MANY_GUESSES", message).retry_after(wait)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_keeps_its_leading_zeros_and_is_read_as_people_type_it() {
        assert_eq!([code_from(7_000_042, 6), code_from(u128::MAX, 10)], ["000042", "1768211455"]);
        for typed in ["000042", " 000 042\n", "000-042", "００００４２", "000042。"] {
            assert_eq!(as_typed(typed), "000042");
        }
        assert_eq!(as_typed("00004x2"), "00004x2");
    }

    #[test]
    fn the_fifth_guess_is_the_last() {
        let now = Moment::default();
        let of = |passed, nth| verdict(Some(Guess { passed, nth, expires_at: now }), now);
        assert_eq!(of(true, 5), Ok(()));
        assert_eq!(of(false, 5).unwrap_err().metadata["guesses_left"], "0");
        assert_eq!(of(false, 6).unwrap_err().reason, "TOO_MANY_GUESSES");
        assert_eq!(verdict(None, now).unwrap_err().reason, "NO_LIVE_CODE");
    }
}
