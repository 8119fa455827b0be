//! Checking a push and answering it.

use hongyan_core::PushKind;
use serde_json::Value;

use super::content;
use super::signing::Signer;
use crate::digest::same;
use crate::fields::Fields;
use crate::{Admitted, Refused};

const JSON: &str = "application/json";

pub(super) fn admit(signer: &Signer, kind: PushKind, body: &[u8]) -> Result<Admitted, Refused> {
    if body.is_empty() {
        return Ok(Admitted::new(body, JSON, "{}"));
    }
    let push = Fields::parse(body).unwrap_or_else(|| form(body));
    let [pwd, timestamp, command, sequence] =
        ["pwd", "timestamp", "cmd", "seqid"].map(|name| push.text(name).unwrap_or_default());
    if !same(&pwd.to_lowercase(), &signer.pwd(&timestamp)) {
        return Err(Refused::Forged);
    }
    // Both kinds may be pushed to one URL.
    let command = match (command.as_str(), kind) {
        ("RPT_REQ", _) => "RPT_RESP",
        ("MO_REQ", _) | (_, PushKind::Replies) => "MO_RESP",
        (_, PushKind::Receipts) => "RPT_RESP",
    };
    let sequence = match sequence.parse::<i128>() {
        Ok(number) => number.to_string(),
        Err(_) => Value::from(sequence).to_string(),
    };
    let answer = format!(r#"{{"cmd":"{command}","seqid":{sequence},"result":0}}"#);
    // The same `pwd` would authorise a send, so it is not stored.
    Ok(Admitted::new(push.into_json_without("pwd"), JSON, answer))
}

fn form(body: &[u8]) -> Fields {
    let field = |(name, value): (&str, &str)| {
        // A bare quote shows JSON that was not escaped for the form. The escapes in it are its own.
        let is_bare = value.contains('"');
        (name.to_owned(), if is_bare { value.to_owned() } else { content::decode(value) })
    };
    let body = String::from_utf8_lossy(body);
    Fields::from_pairs(body.trim().split('&').filter_map(|pair| pair.split_once('=')).map(field))
}

#[cfg(test)]
mod tests {
    use hongyan_core::Moment;

    use super::super::pushes;
    use super::*;
    use crate::digest::percent_encode;

    /// From the manual's worked example.
    const PWD: &str = "26dad7f364507df18f3841cc9c4ff94d";
    const MOS: &str =
        r#"[{"msgid":92233720368547758081,"mobile":"13800000001","content":"%22a%2Bb%26%2541"}]"#;

    fn push(body: &str) -> Result<Admitted, Refused> {
        let signer = Signer { user_id: "j10003".into(), password: "111111".into() };
        admit(&signer, PushKind::Receipts, body.as_bytes())
    }

    fn as_form(pwd: &str, mos: &str) -> String {
        format!("userid=J10003&pwd={pwd}&timestamp=0803192020&cmd=MO_REQ&seqid=1003&mos={mos}")
    }

    #[test]
    fn a_push_in_any_form_is_answered_and_stored_without_its_pwd() {
        let json = format!(
            r#"{{"pwd":"{PWD}","timestamp":"0803192020","cmd":"MO_REQ","seqid":1003,"mos":{MOS}}}"#
        );
        for body in [json, as_form(PWD, MOS), as_form(PWD, &percent_encode(MOS))] {
            let Admitted { payload, acknowledgement } = push(&body).unwrap();
            assert_eq!(acknowledgement.body, r#"{"cmd":"MO_RESP","seqid":1003,"result":0}"#);
            assert!(!String::from_utf8_lossy(&payload).contains(PWD));
            let replies = pushes::read(&payload, Moment::default()).replies;
            let read = Vec::from_iter(replies.iter().map(|it| (&*it.text, &*it.reference)));
            assert_eq!(read, [("\"a+b&%41", "92233720368547758081")], "{body}");
        }
    }

    #[test]
    fn a_push_without_the_right_pwd_is_refused() {
        let later = as_form(PWD, MOS).replace("0803192020", "0803192021");
        for body in [&as_form("", MOS), &as_form("111111", MOS), &later, "{}", "<xml/>"] {
            assert!(matches!(push(body), Err(Refused::Forged)), "{body}");
        }
        assert!(push("").unwrap().payload.is_empty());
    }

    #[test]
    fn a_genuine_push_that_cannot_be_read_is_kept() {
        let payload = push(&as_form(PWD, "[{")).unwrap().payload;
        assert!(pushes::read(&payload, Moment::default()).some_unreadable);
    }
}
