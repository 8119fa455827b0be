//! `X-Twilio-Signature`, which covers the public URL and the form.

use std::collections::BTreeSet;

use aws_lc_rs::hmac::Tag;
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use url::{Position, Url};

use super::webhook;
use crate::digest::{hmac_sha1, hmac_sha256, same};
use crate::{Hook, Login, Refused};

pub(super) fn verify(login: &Login, hook: &Hook<'_>) -> Result<(), Refused> {
    let settings = hook.header("x-twilio-webhooks-signature-settings");
    let setting = |name| settings.split(',').find_map(|part| part.trim().strip_prefix(name));
    let key = match setting("key=") {
        Some(_) => login.credential("shared_key")?,
        None => login.credential("auth_token")?,
    };
    let signed = Signed {
        // From the catalog, because a proxy changes the scheme, the host and perhaps the path.
        url: &webhook(login, hook.kind)?,
        query: hook.query,
        form: hook.body,
        algorithm: setting("algorithm=").unwrap_or("HMAC_SHA1"),
    };
    let genuine = signed.matches(key.expose_secret(), hook.header("x-twilio-signature"));
    genuine.then_some(()).ok_or(Refused::Forged)
}

pub(super) struct Signed<'a> {
    /// Its own query does not count.
    pub url: &'a Url,
    pub query: &'a str,
    pub form: &'a [u8],
    pub algorithm: &'a str,
}

impl Signed<'_> {
    /// Twilio signs the URL sometimes with its port and sometimes without.
    pub fn matches(&self, key: &str, signature: &str) -> bool {
        let (origin, path) = (&self.url[..Position::AfterHost], self.url.path());
        let mark = if self.query.is_empty() { "" } else { "?" };
        let fields: BTreeSet<_> = form_urlencoded::parse(self.form).collect();
        let fields: String = fields.iter().flat_map(|(name, value)| [&**name, &**value]).collect();
        let port = self.url.port_or_known_default().map(|port| format!(":{port}"));
        ["", &port.unwrap_or_default()].iter().any(|port| {
            let tag = self.tag(key, &format!("{origin}{port}{path}{mark}{}{fields}", self.query));
            tag.is_some_and(|tag| same(&BASE64_STANDARD.encode(tag), signature))
        })
    }

    fn tag(&self, key: &str, text: &str) -> Option<Tag> {
        match self.algorithm.to_ascii_uppercase().as_str() {
            "HMAC_SHA1" => Some(hmac_sha1(key, text)),
            "HMAC_SHA256" => Some(hmac_sha256(key, text)),
            _ => None,
        }
    }
}
