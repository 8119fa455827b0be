//! Alibaba Cloud SMS: SendSms, SendBatchSms and QuerySendDetails.

mod gateway;
mod query;
mod send;

use std::collections::BTreeMap;

use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use jiff::Timestamp;
use jiff::tz::Offset;
use serde_json::{Value, json};

use crate::Simulator;

type Fields = BTreeMap<String, String>;

/// A status, a code and a message.
struct Refusal(StatusCode, &'static str, &'static str);

impl Refusal {
    /// The service's own refusals come with HTTP 200. Those of the gateway before it do not.
    fn business(code: &'static str, message: &'static str) -> Self {
        Self(StatusCode::OK, code, message)
    }
}

pub(crate) fn routes() -> Router<Simulator> {
    Router::new().route("/", post(call).get(call))
}

async fn call(
    State(simulator): State<Simulator>,
    method: Method,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> Response {
    let request = gateway::Request::new(method, headers, &query.unwrap_or_default(), body);
    let outcome = match request.admit(&simulator) {
        Err(refusal) => Err(refusal),
        Ok((account, "SendSms")) => send::one(&simulator, &account, &request.fields).await,
        Ok((account, "SendBatchSms")) => send::batch(&simulator, &account, &request.fields).await,
        Ok((account, "QuerySendDetails")) => query::details(&simulator, &account, &request.fields),
        Ok(_) => Err(Refusal(StatusCode::NOT_FOUND, "InvalidAction.NotFound", "No such action")),
    };
    let (status, code, message, mut answer) = match outcome {
        Ok(answer) => (StatusCode::OK, "OK", "OK", answer),
        Err(Refusal(status, code, message)) => (status, code, message, json!({})),
    };
    answer["Code"] = Value::from(code);
    answer["Message"] = Value::from(message);
    answer["RequestId"] = Value::from(format!("{:032X}", fastrand::u128(..)));
    (status, Json(answer)).into_response()
}

fn required<'a>(fields: &'a Fields, name: &str) -> Result<&'a str, Refusal> {
    let missing =
        Refusal(StatusCode::BAD_REQUEST, "MissingParameter", "A required field is absent");
    fields.get(name).map(String::as_str).ok_or(missing)
}

fn beijing_time(at: Timestamp, format: &str) -> String {
    Offset::constant(8).to_datetime(at).strftime(format).to_string()
}

/// The number as the vendor writes it.
fn dialled(e164: &str) -> &str {
    e164.strip_prefix("+86").unwrap_or(e164.trim_start_matches('+'))
}
