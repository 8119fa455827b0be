//! Checking the signature on a push.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use url::Position;

use super::PUSH_KEYS;
use super::signing::{ALGORITHM, Signed};
use crate::digest::same;
use crate::{Hook, Login, Refused};

/// An account with no push keys takes any push. The date is not judged: a push that comes again
/// changes nothing, while one refused over a wrong clock is lost for good.
pub(super) fn push(login: &Login, hook: &Hook<'_>) -> Result<(), Refused> {
    let mut verdict = Ok(());
    for [key, secret] in PUSH_KEYS {
        let Some(key) = login.optional_credential(key)? else { continue };
        if same(part(hook, "Access="), key.expose_secret())
            && is_signed(login, hook, login.credential(secret)?.expose_secret())?
        {
            return Ok(());
        }
        verdict = Err(Refused::Forged);
    }
    verdict
}

/// What follows `label` in the `Authorization` header, which may have no spaces after its commas.
fn part<'a>(hook: &'a Hook<'_>, label: &str) -> &'a str {
    let parts = hook.header("authorization").strip_prefix(ALGORITHM).unwrap_or_default();
    parts.split(',').find_map(|part| part.trim().strip_prefix(label)).unwrap_or_default()
}

fn is_signed(login: &Login, hook: &Hook<'_>, secret: &str) -> Result<bool, Refused> {
    let names = part(hook, "SignedHeaders=").split(';');
    let headers: BTreeMap<_, _> = names.map(|name| (name, hook.header(name))).collect();
    let matches = |path: &str, headers: &BTreeMap<&str, &str>| {
        let (method, query, body) = (hook.method.as_str(), hook.query, hook.body);
        let signed = Signed { method, path, query, headers, body };
        same(&signed.signature(secret), part(hook, "Signature="))
    };
    if matches(hook.path, &headers) {
        return Ok(true);
    }
    // A proxy may have changed the host or the path from those that the vendor called.
    let Some(public) = login.webhook(hook.kind)? else { return Ok(false) };
    let mut headers = headers;
    let host = &public[Position::BeforeHost..Position::AfterPort];
    headers.entry("host").and_modify(|value| *value = host);
    Ok(matches(public.path(), &headers))
}

#[cfg(test)]
mod tests {
    use hongyan_core::PushKind;
    use hongyan_runtime::Secrets;
    use reqwest::Method;
    use reqwest::header::HeaderMap;

    use super::*;

    const PATH: &str = "/v1/vendors/huawei/hook/receipts";
    const BODY: &[u8] = b"status=DELIVRD";
    const KEYS: &str = "push_key = 'env:NEW', push_secret = 'env:NEW_SECRET', \
        previous_push_key = 'env:OLD', previous_push_secret = 'env:OLD_SECRET'";

    /// As the vendor signs a call to the public URL.
    fn authorization(key: &str, secret: &str) -> String {
        let headers = &[("host", "sms.example.test"), ("x-sdk-date", "20260102T030405Z")].into();
        let path = &format!("/sms{PATH}");
        let signed = Signed { method: "POST", path, query: "", headers, body: BODY };
        signed.authorization(key, secret).replace(", ", ",")
    }

    /// The call arrives through a proxy that changes both host and path.
    fn is_taken(keys: &str, authorization: &str, body: &[u8]) -> bool {
        let account = format!(
            "vendor = 'huawei'
             webhook_url = 'https://sms.example.test/sms'
             webhook_secret = 'env:HOOK'
             credentials = {{ {keys} }}"
        );
        let names = ["HOOK", "NEW", "NEW_SECRET", "OLD", "OLD_SECRET"];
        let secrets = Secrets::with_variables(
            names.map(|name| (name.to_owned(), name.to_lowercase())).into(),
        );
        let login = Login::new("huawei", &toml::from_str(&account).unwrap(), &secrets);
        let mut headers = HeaderMap::new();
        headers.insert("host", "127.0.0.1:8080".parse().unwrap());
        headers.insert("x-sdk-date", "20260102T030405Z".parse().unwrap());
        headers.insert("authorization", authorization.parse().unwrap());
        let (kind, method) = (PushKind::Receipts, &Method::POST);
        match push(&login, &Hook { kind, method, path: PATH, query: "", headers: &headers, body }) {
            Err(Refused::Setup(error)) => panic!("{error}"),
            verdict => verdict.is_ok(),
        }
    }

    #[test]
    fn a_push_needs_a_signature_by_either_pair_once_the_account_has_one() {
        assert!(is_taken("", "", BODY));
        assert!(is_taken(KEYS, &authorization("new", "new_secret"), BODY));
        assert!(is_taken(KEYS, &authorization("old", "old_secret"), BODY));
        assert!(!is_taken(KEYS, "", BODY));
        assert!(!is_taken(KEYS, &authorization("new", "old_secret"), BODY));
        assert!(!is_taken(KEYS, &authorization("other", "new_secret"), BODY));
        assert!(!is_taken(KEYS, &authorization("new", "new_secret"), b"status=UNDELIV"));
    }
}
