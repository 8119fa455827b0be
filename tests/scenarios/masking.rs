use hongyan_proto::v1::SendMessageRequest;
use hongyan_tests::{Platform, code, eventually, notice};

use crate::cli::succeeds;

#[tokio::test]
async fn a_number_in_someones_text_is_masked_and_a_reply_cannot_give_a_code_back() {
    let sms = Platform::single().start().await;
    let (with_code, without) = ("13800138000", "13900139000");
    let request = SendMessageRequest { request_id: format!("u{with_code}"), ..code(with_code) };
    let message = sms.api.deliver(request).await;
    sms.vendors.reply("primary", with_code, "验证码４８２ ９１３是什么").await;
    sms.vendors.reply("primary", without, "order 482913, call 138 0013 8000").await;
    let replies = eventually(async || sms.admin.replies_from("").await, |it| it.len() == 2).await;
    let mut texts = Vec::from_iter(replies.iter().map(|reply| reply.text.as_str()));
    texts.sort_unstable();
    assert_eq!(texts, ["order 482913, call 138 0013 8000", "验证码*** ***是什么"]);

    let listed = succeeds(sms.cli(&["replies"]).await);
    assert!(listed.contains("139****9000") && listed.contains("call 138 **** 8000"), "{listed}");
    let shown = succeeds(sms.cli(&["get", &message.id]).await);
    assert!(shown.contains("u138****8000"), "{shown}");
    let misplaced = SendMessageRequest { template: with_code.into(), ..notice(without) };
    let error = sms.api.refusal(misplaced).await;
    assert!(error.message.contains("no template \"138****8000\""), "{error:?}");
}
