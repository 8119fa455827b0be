use hongyan_core::lifecycle::Outcome;
use reqwest::StatusCode;

use crate::http;

/// The manual writes codes both with and without their minus.
pub(super) fn outcome(result: i64, status: StatusCode) -> Outcome {
    match result.unsigned_abs() {
        0 => Outcome::Accepted,
        100012 => Outcome::NumberRejected,
        100004 | 100011 | 100014 | 100059 | 100060 | 100106 | 100252 => Outcome::ContentRejected,
        // The body could not be parsed.
        100091..=100096 | 100098 | 100100 => Outcome::ContentRejected,
        100001..=100003 | 100029 | 100057 | 100070 | 100101 | 100267 => Outcome::ChannelFault,
        100058 | 100502 => Outcome::TemplateFault,
        100056 => Outcome::Throttled,
        100999 => Outcome::InDoubt,
        _ => http::outcome_of(status),
    }
}

#[cfg(test)]
mod tests {
    use hongyan_core::lifecycle::Outcome::*;

    use super::*;

    #[test]
    fn each_code_has_its_class_with_either_sign_and_an_unknown_one_is_in_doubt() {
        for (expected, codes) in [
            (Accepted, &[0][..]),
            (NumberRejected, &[100012]),
            (ContentRejected, &[100004, 100011, 100014, 100059, 100060, 100106, 100252]),
            (ContentRejected, &[100091, 100096, 100098, 100100]),
            (ChannelFault, &[100001, 100002, 100003, 100029, 100057, 100070, 100101, 100267]),
            (TemplateFault, &[100058, 100502]),
            (Throttled, &[100056]),
            (InDoubt, &[100999, 100097, 1]),
        ] {
            for code in codes.iter().flat_map(|code: &i64| [*code, -code]) {
                assert_eq!(outcome(code, StatusCode::OK), expected, "{code}");
            }
        }
    }
}
