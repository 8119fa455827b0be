use hongyan_proto::v1::{MessageState, SendMessageRequest};
use hongyan_tests::{code, eventually, http, laid_over, notice, unique_number};
use serde_json::json;

use super::{Vendor, texts, under, wide};

const CATALOG: &str = r#"
    channels.tested.sender = "10690001"

    [accounts.tested]
    vendor = "smpp"
    credentials = { system_id = "env:TESTED_ID", password = "env:TESTED_SECRET" }
    options = { binds = 2, ids = "hex_then_decimal", query_sm = true }

    [templates]
    login_code.channels.tested = {}
    order_shipped.channels.tested = {}
    wide.channels.tested = {}

    [templates.plain]
    apps = ["demo"]
    category = "notification"
    signature = "Hongyan"
    body = "Hi ${text}"
    params.text.max_length = 400
    channels.tested = {}"#;

/// `changes` are keys under the account's options.
fn smpp(changes: &str) -> Vendor {
    let catalog = laid_over(CATALOG, &format!("[accounts.tested.options]\n{changes}"));
    Vendor {
        scheme: "smpp",
        // An SMSC that fails says so with a status, which means that it did not take the message.
        exceptions: &[("error_5xx", "NOT_SENT")],
        settles_lost_answers: false,
        finds_missing_receipts: true,
        ..Vendor::new(catalog.leak())
    }
}

#[tokio::test]
async fn conforms() {
    let statuses = r#"
        statuses.0x401 = "channel_fault"
        statuses.0x402 = "vendor_phone_limit"
        statuses.0x403 = "number_not_served"
        statuses.0x404 = "template_fault""#;
    smpp(statuses).conforms().await;
}

#[tokio::test]
async fn long_texts_go_both_ways_over_a_transmitter_and_a_receiver() {
    let sms = smpp("transceiver = false\nids = 'decimal_then_hex'\nquery_sm = false").start().await;
    // Its 306 septets would fill two parts, if the escape could be parted from its character.
    let (to, text) = ("+447400123456", format!("{}€{}", "é".repeat(149), "@".repeat(152)));
    let params = [("text".into(), text.clone())].into();
    let request = SendMessageRequest { template: "plain".into(), params, ..notice(to) };
    let message = sms.api.deliver(request).await;
    assert_eq!(message.segments, 3);
    assert_eq!(message.attempts[0].vendor_message_id.split(',').count(), 3);
    assert_eq!(texts(&sms, to).await, [format!("Hi {text}")]);

    let (from, reply) = (unique_number(), format!("{}😀{}", "退".repeat(66), "订".repeat(80)));
    sms.vendors.reply("tested", &from, &reply).await;
    let replies =
        eventually(async || sms.admin.replies_from(&from).await, |it| !it.is_empty()).await;
    assert_eq!(Vec::from_iter(replies.iter().map(|it| &it.text)), [&reply]);
}

#[tokio::test]
async fn long_texts_arrive_once_though_parts_are_throttled() {
    let sms = smpp("ids = 'same'\nquery_sm = false").start().await;
    sms.vendors.fault("tested", json!({ "submit": "throttle", "rate": 0.2 })).await;
    let numbers = Vec::from_iter((0..20).map(|_| unique_number()));
    sms.api.batch(numbers.iter().map(|to| wide(to)).collect()).await;
    let messages = sms.api.drain().await;
    assert_eq!(messages.len(), numbers.len());
    for message in messages {
        let channels = sms.vendors.channels_to(&message.to).await;
        if message.state() == MessageState::Delivered {
            assert_eq!(channels, ["tested"]);
        } else {
            // One part was refused until time ran out, which is rare. No other channel was tried.
            assert_eq!(crate::attempts(&message), ["tested IN_DOUBT"]);
            assert!(message.attempts[0].vendor_code.starts_with("PARTLY_SENT:"), "{message:?}");
        }
    }
    assert!(sms.vendors.ledger().await.len() >= 18);
}

#[tokio::test]
async fn a_code_that_the_smsc_sits_on_goes_elsewhere_and_no_webhook_speaks_for_it() {
    let sms = smpp("").start().await;
    let (message, to) = under(&sms, json!({ "submit": "hang_before_accept" }), code).await;
    let message = sms.api.wait_until(&message, MessageState::Delivered).await;
    assert_eq!(crate::attempts(&message), ["tested IN_DOUBT", "primary ACCEPTED"]);
    assert_eq!(message.attempts[0].vendor_code, "TIMEOUT");
    assert_eq!(sms.vendors.channels_to(&to).await, ["primary"]);

    let push = http().post(sms.receipts_url("tested")).body("id:1 stat:DELIVRD");
    assert!(push.send().await.unwrap().status().is_client_error());
}
