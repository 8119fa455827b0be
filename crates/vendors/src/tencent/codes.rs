use hongyan_core::lifecycle::Outcome::{self, *};

/// Classes a code from either level of an answer: the request's, or the number's.
pub(super) fn outcome(code: &str) -> Outcome {
    match code.split_once('.').unwrap_or((code, "")) {
        ("Ok", "") => Accepted,
        ("InvalidParameterValue", "IncorrectPhoneNumber")
        | ("FailedOperation", "PhoneNumberParseFail" | "PhoneNumberInBlacklist") => NumberRejected,
        ("UnsupportedOperation", "UnsupportedRegion")
        | ("LimitExceeded", "AppCountryOrRegionInBlacklist") => NumberNotServed,
        (
            "FailedOperation",
            "ContainSensitiveWord"
            | "TemplateParamSetNotMatchApprovedTemplate"
            | "MarketingSendTimeConstraint",
        )
        | (
            "InvalidParameterValue",
            "TemplateParameterFormatError"
            | "TemplateParameterLengthLimit"
            | "ProhibitedUseUrlInTemplateParameter"
            | "ContentLengthLimit",
        )
        | ("LimitExceeded", "PhoneNumberCountLimit")
        | ("MissingParameter", "EmptyPhoneNumberSet")
        | ("UnsupportedOperation", "ContainDomesticAndInternationalPhoneNumber") => ContentRejected,
        (
            "LimitExceeded",
            "PhoneNumberThirtySecondLimit"
            | "PhoneNumberOneHourLimit"
            | "PhoneNumberDailyLimit"
            | "PhoneNumberSameContentDailyLimit"
            | "DeliveryFrequencyLimit",
        ) => VendorCap,
        // These limits are the application's totals, though their names resemble the caps above.
        (
            "LimitExceeded",
            "AppDailyLimit"
            | "AppMainlandChinaDailyLimit"
            | "AppGlobalDailyLimit"
            | "AppCountryOrRegionDailyLimit"
            | "DailyLimit",
        )
        | ("FailedOperation", "InsufficientBalanceInSmsPackage")
        | ("InvalidParameterValue", "SdkAppIdNotExist")
        | ("InternalError", "RequestTimeException")
        | ("AuthFailure" | "UnauthorizedOperation", _) => ChannelFault,
        (
            "FailedOperation",
            "SignatureIncorrectOrUnapproved"
            | "TemplateIncorrectOrUnapproved"
            | "TemplateUnapprovedOrNotExist",
        ) => TemplateFault,
        // These depend on the number, so must not close the template to every other.
        (
            "UnsupportedOperation",
            "ChineseMainlandTemplateToGlobalPhone" | "GlobalTemplateToChineseMainlandPhone",
        ) => NumberNotServed,
        ("RequestLimitExceeded", _) | ("LimitExceeded", "GlobalSmsSendingRateLimit") => Throttled,
        // These families blame the request, so nothing was sent. After any other, something may be.
        (
            "InvalidParameter"
            | "InvalidParameterValue"
            | "MissingParameter"
            | "UnknownParameter"
            | "UnsupportedOperation"
            | "UnsupportedRegion"
            | "LimitExceeded",
            _,
        ) => NotSent,
        _ => InDoubt,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_classed_by_its_name_and_else_by_its_family() {
        for (code, expected) in [
            ("Ok", Accepted),
            ("OK", InDoubt),
            ("FailedOperation.PhoneNumberInBlacklist", NumberRejected),
            ("LimitExceeded.AppCountryOrRegionInBlacklist", NumberNotServed),
            ("LimitExceeded.PhoneNumberCountLimit", ContentRejected),
            ("LimitExceeded.PhoneNumberDailyLimit", VendorCap),
            ("LimitExceeded.DailyLimit", ChannelFault),
            ("LimitExceeded.GlobalSmsSendingRateLimit", Throttled),
            ("LimitExceeded.NewlyInvented", NotSent),
            ("AuthFailure.SignatureFailure", ChannelFault),
            ("UnauthorizedOperation.ServiceSuspendDueToArrears", ChannelFault),
            ("FailedOperation.SignatureIncorrectOrUnapproved", TemplateFault),
            ("FailedOperation.NewlyInvented", InDoubt),
            ("RequestLimitExceeded", Throttled),
            ("RequestLimitExceeded.UinLimitExceeded", Throttled),
            ("InternalError.RequestTimeException", ChannelFault),
            ("InternalError.Timeout", InDoubt),
            ("InternalError", InDoubt),
            ("", InDoubt),
        ] {
            assert_eq!(outcome(code), expected, "{code}");
        }
    }
}
