use hongyan_core::lifecycle::Outcome;
use reqwest::StatusCode;

use crate::http;

pub(super) const SUCCESS: &str = "000000";

pub(super) fn outcome(code: &str, status: StatusCode) -> Outcome {
    match code.parse::<u32>() {
        _ if code == SUCCESS => Outcome::Accepted,
        // The `reqId` has been used, and only an earlier call for this attempt can have used it.
        Ok(160054) => Outcome::Accepted,
        Ok(160013 | 160034 | 160042 | 160051 | 160068 | 160072..=160074) => Outcome::NumberRejected,
        // Abroad, or not one of a trial account's test numbers.
        Ok(113302 | 160058..=160062 | 160070) => Outcome::NumberNotServed,
        Ok(160030 | 160031 | 160033 | 160035 | 160037 | 160044..=160049 | 160052 | 160055)
        | Ok(160065 | 160069 | 160071) => Outcome::ContentRejected,
        Ok(160015 | 160021 | 160022 | 160038..=160041 | 160056) => Outcome::VendorCap,
        Ok(111100..=111110 | 111113 | 111128..=111133 | 111138..=111143)
        | Ok(111169..=111171 | 111176..=111182 | 160012 | 160014 | 160019 | 160053) => {
            Outcome::ChannelFault
        }
        Ok(160032 | 160036 | 160043 | 160057) => Outcome::TemplateFault,
        Ok(111111 | 160016) => Outcome::Throttled,
        // A busy channel, or "sending failed".
        Ok(160003..=160010 | 160050 | 160063 | 160064) => Outcome::NotSent,
        Ok(111000..=111099 | 160000) => Outcome::InDoubt,
        _ => http::outcome_of(status),
    }
}

#[cfg(test)]
mod tests {
    use hongyan_core::lifecycle::Outcome::*;

    use super::*;

    #[test]
    fn each_code_has_its_class_and_an_unknown_one_is_in_doubt() {
        for (expected, codes) in [
            (Accepted, "000000 160054"),
            (NumberRejected, "160013 160034 160042 160051 160068 160072 160073 160074"),
            (NumberNotServed, "113302 160058 160062 160070"),
            (ContentRejected, "160030 160031 160033 160035 160037 160044 160045 160046 160048"),
            (ContentRejected, "160049 160052 160055 160065 160069 160071"),
            (VendorCap, "160015 160021 160022 160038 160039 160040 160041 160056"),
            (ChannelFault, "111100 111106 111109 111113 111128 111133 111138 111142 111143"),
            (ChannelFault, "111169 111171 111176 111182 160012 160014 160019 160053"),
            (TemplateFault, "160032 160036 160043 160057"),
            (Throttled, "111111 160016"),
            (NotSent, "160003 160010 160050 160063 160064"),
            (InDoubt, "111000 111099 160000 169999 0 new"),
        ] {
            for code in codes.split(' ') {
                assert_eq!(outcome(code, StatusCode::OK), expected, "{code}");
            }
        }
    }
}
