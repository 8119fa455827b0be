use hongyan_tests::{Platform, http};
use reqwest::{Method, Response};
use serde_json::{Value, json};

use crate::verification::code_on_handset;

async fn call(sms: &Platform, key: &str, path: &str, body: Option<String>) -> Response {
    let url = format!("http://{}/v1/{path}", sms.process("serve").http_address());
    let request = http().request(if body.is_some() { Method::POST } else { Method::GET }, url);
    request.bearer_auth(key).body(body.unwrap_or_default()).send().await.unwrap()
}

async fn post(sms: &Platform, path: &str, body: &Value) -> Response {
    call(sms, sms.setting("api_key"), path, Some(body.to_string())).await
}

async fn read(response: Response) -> (u16, Value) {
    (response.status().as_u16(), response.json().await.unwrap())
}

async fn refusal(response: Response) -> String {
    let (status, body) = read(response).await;
    format!("{status} {}", body["error"]["reason"].as_str().unwrap())
}

fn send(id: &str, code: &str) -> Value {
    json!({"request_id": id, "to": "138 0013 8000", "template": "login_code", "params": {"code": code}})
}

#[tokio::test]
async fn a_send_is_accepted_repeated_read_and_limited_as_over_grpc() {
    let sms = Platform::single().start().await;
    let (status, first) = read(post(&sms, "messages", &send("a", "1")).await).await;
    assert_eq!((status, &first["message"]["state"]), (202, &json!("MESSAGE_STATE_QUEUED")));
    let (status, again) = read(post(&sms, "messages", &send("a", "1")).await).await;
    assert_eq!((status, &again["message"]["id"]), (202, &first["message"]["id"]));
    assert_eq!(
        refusal(post(&sms, "messages", &send("a", "2")).await).await,
        "409 REQUEST_ID_REUSED"
    );

    let limited = post(&sms, "messages", &send("b", "1")).await;
    let wait: u32 = limited.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((1..=60).contains(&wait));
    assert_eq!(refusal(limited).await, "429 PHONE_COOLDOWN");

    let path = format!("messages/{}", sms.api.drain().await[0].id);
    let (status, got) = read(call(&sms, sms.setting("api_key"), &path, None).await).await;
    assert_eq!((status, &got["message"]["state"]), (200, &json!("MESSAGE_STATE_DELIVERED")));
    assert_eq!(got["message"]["request_id"], "a");
}

#[tokio::test]
async fn a_code_is_sent_and_checked() {
    let (sms, to) = (Platform::single().start().await, "13800138000");
    let start = json!({"request_id": "a", "to": to, "template": "login_code", "ttl": "120s"});
    let (status, started) = read(post(&sms, "verifications", &start).await).await;
    assert_eq!((status, &started["guesses_left"]), (202, &json!(5)));
    sms.api.drain().await;
    let check = async |code: &str| {
        post(&sms, "verifications/check", &json!({"to": to, "code": code})).await
    };
    let code = code_on_handset(&sms, to).await;
    assert_eq!(refusal(check("1").await).await, "400 WRONG_CODE");
    assert_eq!(read(check(&code).await).await, (200, json!({"to": "+8613800138000"})));
    assert_eq!(refusal(check(&code).await).await, "404 NO_LIVE_CODE");
}

#[tokio::test]
async fn whatever_is_wrong_with_a_request_is_said_in_json() {
    let sms = Platform::single().start().await;
    let (key, admin) = (sms.setting("api_key"), sms.setting("admin_key"));
    let good = send("a", "1").to_string();
    let promo = r#"{"request_id": "a", "to": "13800138000", "template": "promo", "params": {"offer": "x"}}"#;
    for (key, path, body, expected) in [
        ("wrong", "messages", Some(good.clone()), "401 INVALID_KEY"),
        (admin, "messages", Some(good.clone()), "403 APP_KEY_REQUIRED"),
        (key, "messages", Some(promo.into()), "422 NO_CONSENT"),
        (key, "messages", Some(good.replace("138 ", "")), "400 INVALID_NUMBER"),
        (key, "messages", Some(good.replace("template", "templte")), "400 INVALID_BODY"),
        (key, "messages", Some("to=13800138000".into()), "400 INVALID_BODY"),
        (key, "messages", Some("[".repeat(60_000)), "400 INVALID_BODY"),
        (key, "messages", Some(good.clone() + &" ".repeat(66_000)), "400 INVALID_BODY"),
        (key, "messages/msg_01a2ae4e33ff77a89550c59229d69f46", None, "404 MESSAGE_NOT_FOUND"),
        (key, "message", None, "404 ROUTE_NOT_FOUND"),
        (key, "messages", None, "404 ROUTE_NOT_FOUND"),
    ] {
        assert_eq!(refusal(call(&sms, key, path, body).await).await, expected);
    }
    let (_, said) = read(post(&sms, "messages", &json!({"params": {"code": 482913}})).await).await;
    let said = said["error"]["message"].as_str().unwrap();
    assert!(said.starts_with("params.code: ") && !said.contains("482913"), "{said}");
    assert_eq!(sms.api.all().await, []);
}
