use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hongyan_proto::v1::{ListMessagesRequest, Message, MessageState, SendMessageRequest};
use hongyan_tests::{Platform, notice, unique_number};
use serde_json::json;
use tonic::Code;

use crate::in_seconds;

#[tokio::test]
async fn messages_are_listed_by_number_state_and_time_newest_first_and_in_pages() {
    let sms = Platform::single().start().await;
    let mut sent = Vec::new();
    for _ in 0..5 {
        sent.push(sms.api.deliver(notice(&unique_number())).await);
    }
    sms.vendors.fault("primary", json!({"submit": "bad_number"})).await;
    sent.push(sms.api.send_until(notice(&unique_number()), MessageState::Failed).await);
    sent.push(
        sms.api
            .send(SendMessageRequest { send_time: in_seconds(3600), ..notice(&sent[0].to) })
            .await,
    );

    let all = || ListMessagesRequest { page_size: 2, ..Default::default() };
    let in_state = |state: MessageState| ListMessagesRequest { state: state.into(), ..all() };
    let (start_time, end_time) = (sent[1].create_time, sent[4].create_time);
    let end_of_time = Some(prost_types::Timestamp { seconds: i64::MAX, nanos: 0 });
    for (request, expected) in [
        (all(), &[6, 5, 4, 3, 2, 1, 0][..]),
        (ListMessagesRequest { to: sent[0].to[3..].into(), ..all() }, &[6, 0]),
        (ListMessagesRequest { to: sent[0].to.clone(), ..in_state(MessageState::Delivered) }, &[0]),
        (in_state(MessageState::Delivered), &[4, 3, 2, 1, 0]),
        (in_state(MessageState::Failed), &[5]),
        (in_state(MessageState::Queued), &[6]),
        (in_state(MessageState::Expired), &[]),
        (ListMessagesRequest { start_time, end_time, ..all() }, &[3, 2, 1]),
        (ListMessagesRequest { start_time: end_of_time, ..all() }, &[]),
    ] {
        let position = |found: Message| sent.iter().position(|it| it.id == found.id).unwrap();
        assert_eq!(
            Vec::from_iter(sms.api.list(request.clone()).await.into_iter().map(position)),
            expected,
            "{request:?}"
        );
    }

    for bad in [
        ListMessagesRequest { page_token: "next".into(), ..all() },
        ListMessagesRequest { page_size: -1, ..all() },
        ListMessagesRequest { state: 99, ..all() },
    ] {
        assert_eq!(
            sms.api.messages().list_messages(bad).await.unwrap_err().code(),
            Code::InvalidArgument
        );
    }
}

#[tokio::test]
async fn reads_take_only_their_share_of_the_calls_in_flight() {
    let sms = Platform::single().setting("max_in_flight", "8").start().await;
    let known = sms.api.deliver(notice(&unique_number())).await;
    let mut blocker = crate::database(&sms).await;
    sqlx::raw_sql("BEGIN; LOCK results").execute(&mut blocker).await.unwrap();
    let mut reads: FuturesUnordered<_> = (0..6).map(|_| sms.api.try_get(&known.id)).collect();
    for _ in 0..4 {
        assert_eq!(reads.next().await.unwrap().unwrap_err().reason, "OVERLOADED");
    }
}
