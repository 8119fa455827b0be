//! Picking values out of what a vendor says.

use hongyan_core::PhoneNumber;
use serde::Deserialize;
use serde_json::Value;

const LONGEST_CODE: usize = 64;
/// So many final digits tell a number in any spelling.
const TELLING_DIGITS: usize = 8;

/// A JSON pointer (RFC 6901).
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pointer(String);

impl TryFrom<String> for Pointer {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_pointer = text.is_empty() || text.starts_with('/');
        is_pointer.then_some(Self(text)).ok_or("give a JSON pointer, such as \"/data/id\"")
    }
}

impl Pointer {
    pub fn value<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        document.pointer(&self.0)
    }

    /// Vendors write one field now as a number and now as a string, so both are read as text.
    pub fn text(&self, document: &Value) -> Option<String> {
        as_text(self.value(document)?)
    }
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A value that a description lists.
#[derive(PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Code(pub String);

impl TryFrom<Value> for Code {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let code = as_text(&value).and_then(filled).map(Self);
        code.ok_or("a code is a number, true, false or a string that is not empty")
    }
}

pub(super) fn is_among(code: &str, list: &[Code]) -> bool {
    list.iter().any(|listed| listed.0 == code)
}

/// Trimmed, and None if that leaves nothing.
pub(super) fn filled(text: String) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A code that no description lists may be prose, which may quote the number or the message.
pub(super) fn showable<'a>(code: &'a str, private: &[&str]) -> &'a str {
    let is_word = code.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c));
    let quotes = private.iter().any(|value| code.contains(value));
    if is_word && code.len() <= LONGEST_CODE && !quotes { code } else { "UNLISTED_CODE" }
}

pub(super) fn telling_digits(number: &PhoneNumber) -> &str {
    let digits = number.e164().trim_start_matches('+');
    digits.get(digits.len().saturating_sub(TELLING_DIGITS)..).unwrap_or(digits)
}

/// Some vendors build their ids from the number, and ids are stored in the clear.
pub(super) fn veiled(vendor_id: &str, number: &PhoneNumber) -> String {
    vendor_id.replace(telling_digits(number), "*")
}
