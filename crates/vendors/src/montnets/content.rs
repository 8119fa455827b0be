//! A text on the wire, where it is percent-encoded even inside JSON.

use encoding_rs::GBK;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::digest::percent_encode;

#[derive(Clone, Copy, Deserialize)]
pub(super) enum Encoding {
    #[serde(rename = "utf-8")]
    Utf8,
    #[serde(rename = "gbk")]
    Gbk,
}

impl Encoding {
    /// Nothing in a request names its encoding: each has a path of its own.
    pub fn send_action(self) -> &'static str {
        match self {
            Self::Utf8 => "send_single",
            Self::Gbk => "single_send",
        }
    }

    /// None if the encoding lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<String> {
        match self {
            Self::Utf8 => Some(percent_encode(text)),
            Self::Gbk => {
                let (bytes, _, substituted) = GBK.encode(text);
                (!substituted).then(|| percent_encode(bytes))
            }
        }
    }
}

/// The manual promises UTF-8, but an older account may be sent GBK.
pub(super) fn decode(content: &str) -> String {
    let bytes: Vec<u8> = percent_decode_str(&content.replace('+', " ")).collect();
    String::from_utf8(bytes)
        .unwrap_or_else(|error| GBK.decode_without_bom_handling(error.as_bytes()).0.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gbk_refuses_what_it_cannot_hold() {
        assert_eq!(Encoding::Gbk.encode("好😀"), None);
        assert_eq!(decode(&Encoding::Utf8.encode("好😀").unwrap()), "好😀");
    }

    #[test]
    fn a_reply_is_read_in_either_encoding() {
        for content in ["%e9%80%80%E8%AE%A2+%2b", "%cd%cb%b6%a9%20%2B"] {
            assert_eq!(decode(content), "退订 +");
        }
    }
}
