//! Receipts and replies. They have one set of field names when pushed, and another when pulled.

use hongyan_core::{Moment, PhoneNumber, PushKind};
use serde_json::Value;

use crate::adapter::storable;
use crate::inbound::{Entry, receipt};
use crate::{About, Contents, Reply, Report};

pub(super) fn read(kind: PushKind, payload: &[u8], at: Moment) -> Contents {
    let Ok(payload) = serde_json::from_slice::<Value>(payload) else {
        return Contents::unreadable();
    };
    if let Some(code) = payload["Response"]["Error"]["Code"].as_str() {
        return Contents { refusal: Some(storable(code)), ..Contents::default() };
    }
    let entries = match (payload.get("Response"), kind) {
        (Some(pulled), PushKind::Receipts) => pulled.get("PullSmsSendStatusSet"),
        (Some(pulled), PushKind::Replies) => pulled.get("PullSmsReplyStatusSet"),
        (None, _) => Some(&payload),
    };
    let entries = match entries {
        None => return Contents::unreadable(),
        Some(Value::Null) => &[],
        Some(Value::Array(entries)) => entries.as_slice(),
        // A reply is pushed alone.
        Some(entry) => std::slice::from_ref(entry),
    };
    Contents::of(entries.iter().map(|entry| match kind {
        PushKind::Receipts => report(entry, at).map(Entry::Report),
        PushKind::Replies => reply(entry).map(Entry::Reply),
    }))
}

fn field<'a>(entry: &'a Value, pushed: &str, pulled: &str) -> Option<&'a Value> {
    entry.get(pushed).or(entry.get(pulled))
}

fn number(entry: &Value) -> Option<PhoneNumber> {
    match entry["PhoneNumber"].as_str() {
        Some(whole) => PhoneNumber::from_international(whole),
        None => {
            let (country, rest) = (entry["nationcode"].as_str()?, entry["mobile"].as_str()?);
            PhoneNumber::from_international(&format!("{country}{rest}"))
        }
    }
}

fn report(entry: &Value, at: Moment) -> Option<Report> {
    let text = |pushed, pulled| field(entry, pushed, pulled)?.as_str();
    // Our id comes back only on an account where the vendor's support has switched that on.
    let ours = text("ext", "SessionContext");
    let about = About::either(ours, text("sid", "SerialNo"), || number(entry))?;
    let delivered = match text("report_status", "ReportStatus")? {
        "SUCCESS" => true,
        "FAIL" => false,
        _ => return None,
    };
    // A push has a `description` too, but that one is prose.
    let code = text("errmsg", "Description").unwrap_or_default();
    Some(Report { about, receipt: receipt(delivered, code, None, at) })
}

fn reply(entry: &Value) -> Option<Reply> {
    let time = field(entry, "time", "ReplyTime").filter(|time| !time.is_null());
    let text = field(entry, "text", "ReplyContent")?.as_str()?;
    Some(Reply::new(number(entry)?, text, &time.map(Value::to_string).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(kind: PushKind, payload: &str) -> Contents {
        read(kind, payload.as_bytes(), Moment::default())
    }

    #[test]
    fn a_receipt_reads_alike_pushed_and_pulled_and_a_bad_one_spoils_no_other() {
        let pushed = r#"[
            {"nationcode":"86","mobile":"13800000001","report_status":"PERHAPS","sid":"5000:1"},
            {"nationcode":"44","mobile":"7400123456","report_status":"FAIL","errmsg":"MK:0001",
             "description":"空号","sid":"5000:2"}]"#;
        let pulled = r#"{"Response":{"RequestId":"r","PullSmsSendStatusSet":[7,
            {"PhoneNumber":"+447400123456","ReportStatus":"FAIL","Description":"MK:0001",
             "SerialNo":"5000:2","SessionContext":""}]}}"#;
        for payload in [pushed, pulled] {
            let to = "+447400123456".parse().unwrap();
            let about = About::VendorId { vendor_id: "5000:2".into(), to };
            let receipt = receipt(false, "MK:0001", None, Moment::default());
            let contents = contents(PushKind::Receipts, payload);
            assert_eq!(contents.reports, [Report { about, receipt }]);
            assert!(contents.some_unreadable);
        }
    }

    #[test]
    fn a_reply_reads_alike_pushed_and_pulled() {
        let pushed = r#"{"mobile":"13800000001","nationcode":"86","text":"R","time":1767323400}"#;
        let pulled = r#"{"Response":{"PullSmsReplyStatusSet":[
            {"PhoneNumber":"+8613800000001","ReplyContent":"R","ReplyTime":1767323400}]}}"#;
        for payload in [pushed, pulled] {
            let expected = Reply::new("13800000001".parse().unwrap(), "R", "1767323400");
            assert_eq!(contents(PushKind::Replies, payload).replies, [expected]);
        }
    }

    #[test]
    fn an_empty_queue_a_refusal_and_nonsense_are_told_apart() {
        for (payload, refusal, unreadable) in [
            (r#"{"Response":{"PullSmsSendStatusSet":[]}}"#, None, false),
            (r#"{"Response":{"PullSmsSendStatusSet":null}}"#, None, false),
            (r#"{"Response":{"Error":{"Code":"AuthFailure"}}}"#, Some("AuthFailure"), false),
            (r#"{"Response":{"Renamed":[{}]}}"#, None, true),
            ("{}", None, true),
            ("<html>", None, true),
        ] {
            let contents = contents(PushKind::Receipts, payload);
            assert!(contents.is_empty());
            let told = (contents.refusal.as_deref(), contents.some_unreadable);
            assert_eq!(told, (refusal, unreadable), "{payload}");
        }
    }
}
