use hongyan_core::{Moment, PhoneNumber};
use serde_json::Value;

use crate::{About, Report, Reports, carrier, storable};

/// Reads an SmsReport push: a JSON array that mixes any of the account's sends.
pub(crate) fn read_receipts(body: &[u8], received_at: Moment) -> Reports {
    let Ok(entries) = serde_json::from_slice::<Vec<Value>>(body) else {
        return Reports { reports: Vec::new(), some_unreadable: true };
    };
    let reports: Vec<_> = entries.iter().filter_map(|entry| report(entry, received_at)).collect();
    Reports { some_unreadable: reports.len() < entries.len(), reports }
}

fn report(entry: &Value, received_at: Moment) -> Option<Report> {
    let text = |name| entry.get(name).and_then(Value::as_str);
    let about = match text("out_id").and_then(|id| id.parse().ok()) {
        Some(attempt) => About::Attempt(attempt),
        None => About::VendorId {
            vendor_id: storable(text("biz_id")?),
            to: number(text("phone_number")?)?,
        },
    };
    let (delivered, code) =
        (entry.get("success")?.as_bool()?, text("err_code").unwrap_or_default());
    let segments = text("sms_size").and_then(|size| size.parse().ok());
    // The vendor's own times have no zone, so ours is kept.
    Some(Report { about, receipt: carrier::receipt(delivered, code, segments, received_at) })
}

/// A number as the vendor writes it: abroad, with its country code and no plus.
pub fn number(digits: &str) -> Option<PhoneNumber> {
    digits.parse().or_else(|_| format!("+{digits}").parse()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_entry_does_not_spoil_the_others() {
        let body = r#"[
            {"phone_number":"13800000001","success":true,"sms_size":"2","biz_id":"1^0",
             "out_id":"msg_019b5a3c000070008000000000000001_0000002a"},
            {"phone_number":"13800000001","success":"perhaps","biz_id":"2^0"},
            {"phone_number":"447400123456","success":false,"err_code":"MK:0001","biz_id":"3^0"}]"#;
        let Reports { reports, some_unreadable } =
            read_receipts(body.as_bytes(), Moment::default());
        let [ours, by_vendor_id] = &reports[..] else { panic!("{reports:?}") };
        assert!(some_unreadable);
        assert!(matches!(ours.about, About::Attempt(id) if id.claim == 42));
        assert_eq!((ours.receipt.delivered, ours.receipt.segments), (true, Some(2)));
        let to = "+447400123456".parse().unwrap();
        assert_eq!(by_vendor_id.about, About::VendorId { vendor_id: "3^0".into(), to });
        assert!(by_vendor_id.receipt.number_at_fault);
    }
}
