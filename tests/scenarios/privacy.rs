use hongyan_proto::v1::{MessageState, SendMessageRequest};
use hongyan_tests::servers::{Server, redis_command};
use hongyan_tests::{Platform, code, eventually, notice};
use serde_json::json;
use tokio::process::Command;

use crate::receipts::push;
use crate::{in_seconds, kafka};

/// Long enough that no id or time holds one by chance.
const NUMBERS: [&str; 6] =
    ["15907314268", "15962840173", "15948207561", "15973195046", "15920468137", "15986031724"];
const CODE: &str = "7391846205";

#[tokio::test]
async fn no_number_code_or_key_is_readable_in_any_store_log_or_metric() {
    let redis = Server::start("redis", &[]).await;
    let sms = Platform::cluster().setting("redis_url", &redis.address).start().await;
    sms.gateways_degraded("kafka", false).await;
    let secret = |request: SendMessageRequest| SendMessageRequest {
        request_id: format!("login-{}-{CODE}", request.to),
        params: request.params.keys().map(|name| (name.clone(), CODE.into())).collect(),
        ..request
    };
    sms.api.deliver(secret(code(NUMBERS[0]))).await;
    sms.api.refusal(code(NUMBERS[0])).await;
    sms.api
        .send(SendMessageRequest { send_time: in_seconds(3600), ..secret(code(NUMBERS[1])) })
        .await;
    sms.vendors.fault("primary", json!({"submit": "refuse_connection"})).await;
    sms.api.deliver(secret(notice(NUMBERS[2]))).await;
    sms.vendors.fault("primary", json!({"submit": "bad_number"})).await;
    sms.api.send_until(secret(code(NUMBERS[3])), MessageState::Failed).await;
    push(&sms, "primary", json!({"unreadable": [NUMBERS[0], CODE]})).await;
    eventually(async || crate::dead_letters::open(&sms).await.len(), |count| *count == 1).await;
    sms.vendors.fault("primary", json!({})).await;
    let (_, made) =
        crate::verification::start_with(&sms, NUMBERS[4], |it| it.code_length = 10).await;
    let list = format!("phone,order_id\n{0},{CODE}\n{0},{CODE}\n{0}9,{CODE}", NUMBERS[5]);
    crate::campaigns::create(&sms, &list, "order_shipped").await;

    let dump = Command::new("pg_dump").arg(sms.setting("database_url")).output().await.unwrap();
    let mut places = vec![("the database".to_owned(), crate::cli::succeeds(dump).into_bytes())];
    let keys: Vec<String> = redis_command(&redis.address, "KEYS *").await.unwrap();
    assert!(!keys.is_empty());
    for key in keys {
        let value: Option<Vec<u8>> =
            redis_command(&redis.address, &format!("GET {key}")).await.unwrap();
        places.push(("Redis".into(), [key.into_bytes(), value.unwrap_or_default()].concat()));
    }
    let records = eventually(async || kafka::records(&sms), |records| records.len() == 4).await;
    let events = eventually(async || kafka::events(&sms), |events| events.len() == 4).await;
    let records = records.into_iter().chain(events);
    places.extend(records.map(|(topic, key, payload)| (topic, [key, payload].concat())));
    for process in &sms.processes {
        let metrics = process.get("metrics").await.unwrap_or_default();
        places.push((process.name.clone(), (process.log() + &metrics).into_bytes()));
    }

    let keys = ["api_key", "admin_key", "master_key"].map(|name| sms.setting(name));
    for (place, bytes) in places {
        let text = String::from_utf8_lossy(&bytes);
        for secret in NUMBERS.into_iter().chain(keys).chain([CODE, &made, "primary-key_secret"]) {
            assert!(
                !text.contains(secret) && !text.contains(&hex::encode(secret)),
                "{secret} is in {place}"
            );
        }
    }
}
