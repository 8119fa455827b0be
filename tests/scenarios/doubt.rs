use hongyan_proto::v1::MessageState;
use hongyan_tests::{Platform, code, eventually, notice, promo, unique_number};
use serde_json::json;

use crate::attempts;

pub const QUICK: &str = r#"policy = { lease = "5s", settling_time = "2s", doubt_timeout = "10s" }
                           accounts = { primary.timeout = "2s", backup.timeout = "2s" }"#;

#[tokio::test]
async fn a_notice_that_the_vendor_took_without_answering_arrives_exactly_once() {
    let sms = Platform::single().catalog(QUICK).start().await;
    for fault in [
        json!({"submit": "hang_after_accept"}),
        json!({"submit": "hang_after_accept", "receipts": "none"}),
    ] {
        sms.vendors.fault("primary", fault).await;
        let sent = sms.api.deliver(notice(&unique_number())).await;
        let settled = sms.api.wait_for(&sent, |it| attempts(it) == ["primary IN_DOUBT"]).await;
        assert_eq!((settled.state(), settled.possible_duplicate), (MessageState::Delivered, false));
        assert_eq!(sms.vendors.channels_to(&sent.to).await, ["primary"]);
    }
}

#[tokio::test]
async fn a_notice_that_the_vendor_never_got_arrives_exactly_once_and_a_promotion_not_at_all() {
    let sms = Platform::single().catalog(QUICK).start().await;
    for fault in ["hang_before_accept", "error_5xx"] {
        sms.vendors.fault("primary", json!({"submit": fault})).await;
        let (resent, dropped) = tokio::join!(
            sms.api.deliver(notice(&unique_number())),
            sms.api.send_until(promo(&unique_number()), MessageState::Unknown)
        );
        assert!(resent.possible_duplicate && dropped.reason == "IN_DOUBT");
        assert_eq!(sms.vendors.channels_to(&resent.to).await, ["backup"]);
        assert!(sms.vendors.sent_to(&dropped.to).await.is_empty());
    }
}

#[tokio::test]
async fn a_login_code_in_doubt_goes_to_the_backup_without_waiting_for_the_vendor_to_be_asked() {
    let catalog = r#"policy = { settling_time = "1h", doubt_timeout = "2h", retries = ["1h"] }
                     accounts.primary.timeout = "1s""#;
    let sms = Platform::single().catalog(catalog).start().await;
    sms.vendors.fault("primary", json!({"submit": "hang_after_accept", "receipts": "never"})).await;
    let message = sms.api.deliver(code(&unique_number())).await;
    let ledger = sms.vendors.sent_to(&message.to).await;
    assert!(message.possible_duplicate && ledger[0].text == ledger[1].text);
    assert_eq!(sms.vendors.channels_to(&message.to).await, ["primary", "backup"]);
}

#[tokio::test]
async fn what_a_killed_worker_had_claimed_is_settled_by_each_templates_policy() {
    let sms = Platform::single().catalog(QUICK).start().await;
    sms.vendors.fault("primary", json!({"submit": "hang_after_accept", "receipts": "none"})).await;
    let sent =
        sms.api.batch([code, notice, promo].map(|request| request(&unique_number())).into()).await;
    eventually(async || sms.vendors.ledger().await.len(), |count| *count >= 3).await;
    sms.process("serve").kill();
    sms.process("serve").start().await;

    for (message, channels) in
        sent.iter().zip([&["primary", "backup"][..], &["primary"], &["primary"]])
    {
        let message = sms.api.wait_until(message.as_ref().unwrap(), MessageState::Delivered).await;
        assert_eq!(sms.vendors.channels_to(&message.to).await, channels);
        assert_eq!(message.possible_duplicate, channels.len() > 1);
    }
}

#[tokio::test]
async fn a_worker_that_thaws_after_its_lease_does_not_undo_what_another_has_done() {
    let sms = Platform::cluster().catalog(QUICK).start().await;
    let (sleeper, other) = (sms.process("worker-1"), sms.process("worker-2"));
    other.stop().await;
    sms.vendors.fault("primary", json!({"submit": "hang_after_accept", "receipts": "none"})).await;
    let message = sms.api.send(notice(&unique_number())).await;
    eventually(async || sms.vendors.ledger().await.len(), |count| *count == 1).await;
    sleeper.freeze();
    other.start().await;
    sms.api.wait_until(&message, MessageState::Delivered).await;

    sleeper.thaw();
    assert!(sleeper.stop().await.success());
    assert_eq!(sms.api.try_get(&message.id).await.unwrap().state(), MessageState::Delivered);
    assert_eq!(sms.vendors.ledger().await.len(), 1);
}
