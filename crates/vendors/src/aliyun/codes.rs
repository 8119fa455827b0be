use hongyan_core::lifecycle::Outcome;
use reqwest::StatusCode;

use crate::http;

pub(super) fn outcome(code: &str, status: StatusCode) -> Outcome {
    match code {
        "OK" => Outcome::Accepted,
        "isv.MOBILE_NUMBER_ILLEGAL" | "isv.CUSTOMER_REFUSED" => Outcome::NumberRejected,
        "isv.SMS_CONTENT_ILLEGAL"
        | "isv.BLACK_KEY_CONTROL_LIMIT"
        | "isv.TEMPLATE_MISSING_PARAMETERS"
        | "isv.TEMPLATE_PARAMS_ILLEGAL"
        | "isv.INVALID_JSON_PARAM"
        | "isv.PARAM_LENGTH_LIMIT"
        | "isv.PARAM_NOT_SUPPORT_URL"
        | "isv.INVALID_PARAMETERS"
        | "isv.MOBILE_COUNT_OVER_LIMIT" => Outcome::ContentRejected,
        "isv.BUSINESS_LIMIT_CONTROL" => Outcome::VendorCap,
        // The first two are the account's totals, though their names resemble the cap above.
        "isv.DAY_LIMIT_CONTROL"
        | "isv.MONTH_LIMIT_CONTROL"
        | "isv.AMOUNT_NOT_ENOUGH"
        | "isv.OUT_OF_SERVICE"
        | "isv.ACCOUNT_NOT_EXISTS"
        | "isv.ACCOUNT_ABNORMAL"
        | "isv.SECURITY_FROZEN_ACCOUNT"
        | "isv.PRODUCT_UN_SUBSCRIPT"
        | "isv.PRODUCT_UNSUBSCRIBE"
        | "isv.DENY_IP_RANGE"
        | "isp.RAM_PERMISSION_DENY"
        | "InvalidAccessKeyId.NotFound"
        | "InvalidTimeStamp.Expired"
        | "SignatureDoesNotMatch" => Outcome::ChannelFault,
        "isv.SMS_SIGNATURE_ILLEGAL"
        | "isv.SMS_SIGN_ILLEGAL"
        | "isv.SIGN_STATE_ILLEGAL"
        | "isv.SMS_SIGNATURE_SCENE_ILLEGAL"
        | "isv.EXTEND_CODE_ERROR"
        | "isv.SMS_TEMPLATE_ILLEGAL" => Outcome::TemplateFault,
        "isv.DOMESTIC_NUMBER_NOT_SUPPORTED" => Outcome::NumberNotServed,
        // An earlier copy of this request arrived.
        "SignatureNonceUsed" => Outcome::InDoubt,
        _ if code.starts_with("Throttling") => Outcome::Throttled,
        // `isv` blames the caller, so nothing was sent. `isp` blames the vendor, so something may be.
        _ if code.starts_with("isv.") => Outcome::NotSent,
        _ if code.starts_with("isp.") => Outcome::InDoubt,
        _ => http::outcome_of(status),
    }
}
