use hongyan_core::{Moment, PhoneNumber, PushKind};

use super::{codes, request_id, xml};
use crate::adapter::storable;
use crate::fields::Fields;
use crate::inbound::{Entry, receipt};
use crate::{About, Contents, Reply, Report};

pub(super) fn sms_type(kind: PushKind) -> &'static str {
    match kind {
        PushKind::Receipts => "1",
        PushKind::Replies => "0",
    }
}

/// Reads a push, which has one entry, or the answer to a pull.
pub(super) fn read(kind: PushKind, body: &[u8], at: Moment) -> Contents {
    let entries = match Fields::parse(body) {
        None => vec![xml::request(body)],
        Some(json) => match json.text("statusCode") {
            None => vec![json.object("Request")],
            Some(code) if code == codes::SUCCESS => json.objects("reports"),
            Some(code) => {
                return Contents { refusal: Some(storable(&code)), ..Contents::default() };
            }
        },
    };
    Contents::of(entries.into_iter().map(|fields| entry(kind, &fields?, at)))
}

/// Both kinds may be pushed to one URL, so an entry's own type comes first.
fn entry(usual: PushKind, fields: &Fields, at: Moment) -> Option<Entry> {
    let kind = match fields.text("smsType") {
        Some(given) => PushKind::ALL.into_iter().find(|kind| sms_type(*kind) == given)?,
        None => usual,
    };
    match kind {
        PushKind::Receipts => report(fields, at).map(Entry::Report),
        PushKind::Replies => reply(fields).map(Entry::Reply),
    }
}

fn number(fields: &Fields) -> Option<PhoneNumber> {
    PhoneNumber::from_vendor(&fields.text("fromNum")?)
}

fn report(fields: &Fields, at: Moment) -> Option<Report> {
    let about = match fields.text("reqId").and_then(|id| request_id::attempt(&id)) {
        Some(attempt) => About::Attempt(attempt),
        // In a receipt, `content` is the vendor's id for the message.
        None => About::either(None, fields.text("content").as_deref(), || number(fields))?,
    };
    let status = fields.text("status").filter(|status| !status.is_empty())?;
    let code = fields.text("deliverCode").filter(|code| !code.is_empty());
    let code = code.as_ref().unwrap_or(&status);
    Some(Report { about, receipt: receipt(status == "0", code, fields.number("smsCount"), at) })
}

fn reply(fields: &Fields) -> Option<Reply> {
    // A reply has no id, so its time has to tell it from another with the same words.
    let time = fields.text("recvTime").or_else(|| fields.text("dateSent")).unwrap_or_default();
    Some(Reply::new(number(fields)?, &fields.text("content")?, &time))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn receipts(body: impl ToString) -> Contents {
        read(PushKind::Receipts, body.to_string().as_bytes(), Moment::default())
    }

    #[test]
    fn a_pushed_receipt_is_matched_by_our_id_in_json_or_xml() {
        let attempt = "msg_019b5a3c000070008000000000000001_0000002a".parse().unwrap();
        let id = request_id::of(attempt);
        let json = json!({ "Request": {
            "smsType": "1", "status": "0", "deliverCode": "DELIVRD", "reqId": id, "smsCount": "2",
        }});
        let xml = format!(
            "<Request><smsType>1</smsType><status>0</status><deliverCode>DELIVRD</deliverCode>
             <reqId>{id}</reqId><smsCount>2</smsCount></Request>"
        );
        let receipt = receipt(true, "DELIVRD", Some(2), Moment::default());
        let expected = [Report { about: About::Attempt(attempt), receipt }];
        assert_eq!(receipts(json).reports, expected);
        assert_eq!(receipts(xml).reports, expected);
    }

    #[test]
    fn a_reply_at_the_receipts_url_is_still_a_reply() {
        let contents = receipts(json!({ "Request": {
            "smsType": "0", "fromNum": "13800000001", "content": "退订", "recvTime": "20260102110500",
        }}));
        let from = "13800000001".parse().unwrap();
        assert_eq!(contents.replies, [Reply::new(from, "退订", "20260102110500")]);
    }

    #[test]
    fn a_bad_entry_in_a_pull_does_not_spoil_the_others() {
        let contents = receipts(json!({ "statusCode": "000000", "reports": [
            { "content": "c001", "fromNum": "13800000001" },
            { "content": "c002", "fromNum": "13800000001", "status": 1, "reqId": "msg0001try1" },
        ]}));
        let about =
            About::VendorId { vendor_id: "c002".into(), to: "13800000001".parse().unwrap() };
        let receipt = receipt(false, "1", None, Moment::default());
        assert_eq!(contents.reports, [Report { about, receipt }]);
        assert!(contents.some_unreadable);
    }

    #[test]
    fn an_empty_pull_a_refused_one_and_nonsense_are_told_apart() {
        for (body, refusal, unreadable) in [
            (r#"{"statusCode":"000000"}"#, None, false),
            (r#"{"statusCode":"111109"}"#, Some("111109"), false),
            ("{}", None, true),
            ("<html>", None, true),
        ] {
            let contents = receipts(body);
            assert!(contents.is_empty());
            assert_eq!(contents.refusal.as_deref(), refusal, "{body}");
            assert_eq!(contents.some_unreadable, unreadable, "{body}");
        }
    }
}
