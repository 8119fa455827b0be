//! The hashes and encodings that vendors' signatures are made of.

use aws_lc_rs::{constant_time, digest, hmac};
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes.as_ref()))
}

pub fn md5_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Md5::digest(bytes))
}

pub fn hmac_sha256(key: impl AsRef<[u8]>, text: impl AsRef<[u8]>) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_ref()), text.as_ref())
}

pub fn hmac_sha256_hex(key: impl AsRef<[u8]>, text: impl AsRef<[u8]>) -> String {
    hex::encode(hmac_sha256(key, text))
}

pub fn hmac_sha1(key: impl AsRef<[u8]>, text: impl AsRef<[u8]>) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key.as_ref()), text.as_ref())
}

/// Compares signatures in a time that says nothing about where they differ.
pub fn same(a: &str, b: &str) -> bool {
    constant_time::verify_slices_are_equal(a.as_bytes(), b.as_bytes()).is_ok()
}

/// Leaves only the characters that RFC 3986 calls unreserved.
pub fn percent_encode(bytes: impl AsRef<[u8]>) -> String {
    percent_encoding::percent_encode(bytes.as_ref(), RESERVED).to_string()
}
