use jiff::Timestamp;

use crate::digest::{hmac_sha256, hmac_sha256_hex, sha256_hex};

const ALGORITHM: &str = "TC3-HMAC-SHA256";
const SIGNED_HEADERS: &str = "content-type;host";

/// The parts of a POST that a TC3-HMAC-SHA256 signature covers.
pub(super) struct Tc3<'a> {
    pub host: &'a str,
    pub content_type: &'a str,
    pub body: &'a str,
    pub at: Timestamp,
}

impl Tc3<'_> {
    /// The value of the `Authorization` header.
    pub fn authorization(&self, secret_id: &str, secret_key: &str) -> String {
        // The date is UTC's, which is a day behind China's until 08:00.
        let date = self.at.strftime("%Y-%m-%d").to_string();
        let scope = format!("{date}/sms/tc3_request");
        let headers = format!("content-type:{}\nhost:{}\n", self.content_type, self.host);
        let canonical = ["POST", "/", "", &headers, SIGNED_HEADERS, &sha256_hex(self.body)];
        let digest = sha256_hex(canonical.join("\n"));
        let to_sign = format!("{ALGORITHM}\n{}\n{scope}\n{digest}", self.at.as_second());
        let key = hmac_sha256(format!("TC3{secret_key}"), date);
        let key = hmac_sha256(hmac_sha256(key, "sms"), "tc3_request");
        let signature = hmac_sha256_hex(key, to_sign);
        format!(
            "{ALGORITHM} Credential={secret_id}/{scope}, SignedHeaders={SIGNED_HEADERS}, \
             Signature={signature}"
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn every_request_from_the_official_sdk_is_signed_alike() {
        let fixture: Value =
            serde_json::from_str(include_str!("../../fixtures/tencent.json")).unwrap();
        let vectors = fixture["vectors"].as_array().unwrap();
        assert_eq!(vectors.len(), 5);
        for vector in vectors {
            let header = |name: &str| vector["request"]["headers"][name].as_str().unwrap();
            let signed = Tc3 {
                host: header("Host"),
                content_type: header("Content-Type"),
                body: vector["request"]["body"].as_str().unwrap(),
                at: Timestamp::from_second(header("X-TC-Timestamp").parse().unwrap()).unwrap(),
            };
            assert_eq!(signed.authorization("test-key-id", "test-secret"), header("Authorization"));
        }
    }
}
